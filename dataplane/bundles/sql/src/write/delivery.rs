//! Writes many FlowFiles in one transaction, and halves it after a failure until the one at fault is alone.

use crate::database::{Cause, Failure, Outcome};
use crate::turns::put_back;
use penstock_api::{Context, Event, FlowFile, Permit, Relationship, Result, Session};

/// FlowFiles that succeed or fail together.
pub type Unit = Vec<FlowFile>;

pub struct Batch {
    pub session: Session,
    pub units: Vec<Unit>,
    pub permit: Permit,
}

pub struct Routes<'a> {
    pub success: Relationship,
    pub retry: Relationship,
    pub failure: Relationship,
    /// Rollback On Failure: what fails stays at the head of the queue.
    pub holds: bool,
    pub uri: &'a str,
}

pub trait Sink {
    fn routes(&self) -> Routes<'_>;

    /// Commits all of them or none. If there are several and a rollback might not undo one, it gives [`apart`].
    async fn send(&self, units: &mut [Unit], cx: &Context) -> Outcome<()>;

    /// Sets the attributes that say why it failed.
    fn explain(&self, file: &mut FlowFile, failure: &Failure);

    async fn deliver(&self, Batch { mut session, units, permit: _permit }: Batch, cx: &Context) -> Result<()> {
        session.flushed().await;
        let (routes, mut parts) = (self.routes(), vec![units]);
        while let Some(mut part) = parts.pop_if(|part| !part.is_empty() && !cx.is_stopping()) {
            match self.send(&mut part, cx).await {
                Ok(()) => part.into_iter().flatten().for_each(|mut file| {
                    file.report(Event::Send, routes.uri);
                    session.route(file, routes.success);
                }),
                Err(failure) if part.len() > 1 && failure.cause != Cause::Unavailable => {
                    let later = part.split_off(part.len() / 2);
                    parts.extend([later, part]);
                }
                Err(failure) => {
                    self.reject(&mut session, part.into_iter().flatten().collect(), &failure, cx);
                    // The others would fail in the same way, and perhaps as slowly.
                    if failure.cause != Cause::Refused || routes.holds {
                        break;
                    }
                }
            }
        }
        put_back(&mut session, parts.into_iter().flatten().flatten());
        session.commit().await.map(drop)
    }

    fn reject(&self, session: &mut Session, files: Unit, failure: &Failure, cx: &Context) {
        let routes = self.routes();
        cx.error(format_args!("FlowFile {}: {}", files.first().map_or("", FlowFile::uuid), failure.error));
        if failure.cause == Cause::Unavailable || routes.holds {
            cx.back_off();
            return put_back(session, files);
        }
        let to = if failure.cause == Cause::Refused { routes.failure } else { routes.retry };
        for mut file in files {
            self.explain(&mut file, failure);
            // A loop would otherwise try it again at once, for ever.
            if to == routes.retry || cx.looped() > 0 {
                file.penalize();
            }
            session.route(file, to);
        }
    }
}

pub fn apart() -> Failure {
    Failure::refused("these cannot share a transaction")
}
