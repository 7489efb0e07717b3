//! Reporting tasks: components that tell the outside about the node, and touch no FlowFile.

mod escort;
mod view;

pub(crate) use escort::Escort;
pub use view::{Answer, Bulletin, Events, Observed, Part, PartKind, Recorded, Selection, Status, Version};

use crate::{Component, Error, Result};
use async_channel::Sender;
use escort::Request;
use std::fmt::Display;
use std::sync::Arc;

/// Each has a thread of its own, of low priority, with a tokio runtime and a `LocalSet`.
#[allow(async_fn_in_trait, reason = "a task stays on its thread, so its futures need not be Send")]
pub trait ReportingTask: Component {
    /// One run, by the task's schedule. An error becomes a bulletin. A stop drops the future where it waits.
    async fn report(&mut self, cx: &Reporter) -> Result<()>;
}

/// What a reporting task is given. Clones are cheap.
#[derive(Clone)]
pub struct Reporter {
    id: Arc<str>,
    node: Arc<dyn Observed>,
    requests: Sender<Request>,
}

impl Reporter {
    pub fn node(&self) -> &dyn Observed {
        &*self.node
    }

    /// The task itself.
    pub fn part(&self) -> Part {
        self.node.part(&self.id).unwrap_or_default()
    }

    pub async fn state(&self, key: &str) -> Result<Option<String>> {
        self.ask(|reply| Request::Get(key.into(), reply)).await
    }

    /// It is durable when this returns.
    pub async fn set_state(&self, key: &str, value: &str) -> Result<()> {
        self.ask(|reply| Request::Set(key.into(), value.into(), reply)).await?
    }

    /// Raises a bulletin.
    pub fn warn(&self, message: impl Display) {
        let _ = self.requests.try_send(Request::Warn(message.to_string()));
    }

    async fn ask<T>(&self, request: impl FnOnce(Sender<T>) -> Request) -> Result<T> {
        let (reply, answer) = async_channel::bounded(1);
        let _ = self.requests.try_send(request(reply));
        answer.recv().await.map_err(|_| Error::retry("the task is stopping"))
    }
}
