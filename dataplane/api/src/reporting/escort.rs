//! A reporting task's place on a shard, which keeps its schedule, its state and its bulletins, and does none of its work.

use super::{Observed, Reporter, ReportingTask};
use crate::{Context, Driver, Error, Result};
use async_channel::{Receiver, Sender};
use futures_lite::future::or;
use penstock_engine::runtime::offload;
use std::sync::Arc;
use std::time::Duration;

/// Makes the task, which is not `Send`, on its own thread.
pub(crate) struct Escort<T>(pub Arc<dyn Fn() -> Result<T> + Send + Sync>);

pub(super) enum Request {
    Get(String, Sender<Option<String>>),
    Set(String, String, Sender<Result<()>>),
    Warn(String),
}

impl<T: ReportingTask> Driver for Escort<T> {
    async fn run(&self, cx: &Context) -> Result<()> {
        cx.unless_stopped(self.accompany(cx)).await.unwrap_or(Ok(()))
    }
}

impl<T: ReportingTask> Escort<T> {
    async fn accompany(&self, cx: &Context) -> Result<()> {
        /// With no schedule, a task that has nothing to report would spin.
        const LEAST_PAUSE: Duration = Duration::from_millis(100);
        let ((requests, asked), (runs, due)) = (async_channel::unbounded(), async_channel::bounded(1));
        let reporter = Reporter { id: cx.id().into(), node: cx.observer::<Arc<dyn Observed>>().await, requests };
        let (make, (finished, outcomes)) = (self.0.clone(), async_channel::bounded(1));
        offload::spawn_lowly("reporting", async move || {
            let working = async {
                let mut task = match make() {
                    Ok(task) => task,
                    Err(error) => return drop(finished.try_send(Err(error))),
                };
                while due.recv().await.is_ok() && finished.send(task.report(&reporter).await).await.is_ok() {}
            };
            or(finished.closed(), working).await;
        })?;
        let scheduling = async {
            // Unlike a source, it runs when the disk is full, which is worth reporting.
            while cx.input(Some(Duration::ZERO)).await.is_some() {
                let _ = runs.try_send(());
                let outcome =
                    outcomes.recv().await.map_err(|_| Error::retry("the task panicked; the log says where"))?;
                outcome.unwrap_or_else(|error| cx.error(error));
                cx.sleep(LEAST_PAUSE).await;
            }
            Ok(())
        };
        or(scheduling, answer(cx, &asked)).await
    }
}

async fn answer(cx: &Context, asked: &Receiver<Request>) -> Result<()> {
    while let Ok(request) = asked.recv().await {
        match request {
            Request::Get(key, reply) => {
                let value = cx.session().state(cx.own_state(), &key);
                let _ = reply.try_send(value.map(|bytes| String::from_utf8_lossy(&bytes).into()));
            }
            Request::Set(key, value, reply) => drop(reply.try_send(keep(cx, &key, &value).await)),
            Request::Warn(message) => cx.warn(message),
        }
    }
    std::future::pending().await
}

async fn keep(cx: &Context, key: &str, value: &str) -> Result<()> {
    let mut session = cx.session();
    session.set_state(cx.own_state(), key, Some(value.as_bytes()))?;
    session.commit().await?.durable().await;
    Ok(())
}
