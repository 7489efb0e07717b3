//! Whether there is room for a request.

use super::refusal::Refusal;
use penstock_api::{Context, Error, Session};
use std::cell::Cell;
use std::time::Duration;

#[derive(Clone, Default)]
pub struct Admission {
    /// A request has waited in vain, and none has found room since.
    is_refusing: Cell<bool>,
}

impl Admission {
    /// A shortage that passes in a moment only delays a request. One that lasts refuses the next ones at once.
    #[inline]
    pub async fn begin(&self, cx: &Context) -> Result<Session, Refusal> {
        const PATIENCE: Duration = Duration::from_millis(250);
        let mut session = cx.try_begin();
        if session.is_none() && !self.is_refusing.get() {
            session = Box::pin(cx.within(PATIENCE, cx.begin())).await.and_then(Result::ok);
        }
        self.is_refusing.set(session.is_none());
        session.ok_or_else(|| {
            Refusal::unavailable(if cx.is_stopping() { "the listener is stopping" } else { "the flow has no room now" })
        })
    }
}

/// Storage has failed a request. The operator is told why, and the client only to try again.
#[cold]
pub fn unstored(cx: &Context, error: impl Into<Error>) -> Refusal {
    cx.error(error.into().context("a request could not be stored"));
    Refusal::unavailable("the request could not be stored")
}
