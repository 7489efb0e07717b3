//! NiFi's two-step upload: a POST is held uncommitted until a DELETE, which may come to any shard, confirms it.

use crate::http::refusal::Refusal;
use hyper::StatusCode;
use penstock_api::{Context, Durable, Session};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tokio::sync::oneshot;

#[derive(Default)]
pub struct Holds(Mutex<Waiting>);

/// A confirmation carries the way to answer it.
type Waiting = HashMap<String, oneshot::Sender<oneshot::Sender<Durable>>>;

impl Holds {
    /// Gives the hold's id.
    pub fn place(self: &Arc<Self>, cx: &Context, session: Session, patience: Duration) -> Result<String, Refusal> {
        const MAX_HOLDS: usize = 1000;
        let (id, (confirm, confirmed)) = (crate::token::unguessable(), oneshot::channel());
        if self.waiting().len() >= MAX_HOLDS {
            return Err(Refusal::unavailable(format_args!("{MAX_HOLDS} uploads wait to be confirmed")));
        }
        self.waiting().insert(id.clone(), confirm);
        let (holds, held, task_cx) = (self.clone(), id.clone(), cx.clone());
        cx.spawn(async move {
            let confirmation = task_cx.unless_stopped(task_cx.within(patience, confirmed)).await;
            holds.waiting().remove(&held);
            match confirmation {
                Some(Some(Ok(answer))) => _ = answer.send(session.commit().await?.durable().await),
                Some(_) => task_cx.warn("an upload was not confirmed in time, and is not stored"),
                None => {}
            }
            Ok(())
        });
        Ok(id)
    }

    pub async fn confirm(&self, id: &str) -> Result<Durable, Refusal> {
        let confirm = self.waiting().remove(id);
        let confirm = confirm.ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "no upload has that id"))?;
        let (answer, answered) = oneshot::channel();
        let _ = confirm.send(answer);
        answered.await.map_err(|_| Refusal::unavailable("the upload was not stored; send it again"))
    }

    fn waiting(&self) -> MutexGuard<'_, Waiting> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
