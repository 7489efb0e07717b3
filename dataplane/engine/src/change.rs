//! Changing the plan of a running node.
//!
//! Only the components whose settings or connections differ restart. Queues and state stay where they are. The new plan
//! is durable before any of it runs, and after every commit that emptied a connection which it removes.

use crate::layout::Layout;
use crate::stateless::Pins;
use crate::{Catalog, Engine, Error, Plan, Result};
use penstock_storage::yield_now;
use std::collections::HashSet;
use std::sync::Arc;

impl Engine {
    /// Waits until every shard has recovered, by when the first plan is durable.
    pub async fn recovered(&self) -> Result<()> {
        self.ask_all(async |_| {}).await.map(drop)
    }

    /// If it fails, the plan that ran before still runs. Do not drop the future, which would leave components stopped.
    pub async fn apply(&self, plan: Plan) -> Result<()> {
        let _one_at_a_time = self.changing.lock().await;
        let present = self.layout();
        let next = Arc::new(present.followed_by(plan, self.node.shards()));
        let outcome = self.prepare(&present, &next).await;
        let before = Pins::of(&present.plan);
        let chosen = if outcome.is_ok() { next } else { present };

        // Every shard has the queues before any hands a FlowFile of theirs to another.
        let (layout, pins) = (chosen.clone(), Pins::of(&chosen.plan));
        self.ask_all(async move |crew| crew.wire(&layout)).await?;
        self.ask_all(async move |crew| pins.settle(&before, &crew.shard).await).await?;
        self.set_layout(chosen.clone());
        self.ask_all(async move |crew| {
            if !crew.shard.engine.is_stopping() {
                crew.start(&chosen, false);
                // By their first wait, listeners have their sockets.
                yield_now().await;
            }
        })
        .await?;
        outcome
    }

    async fn prepare(&self, present: &Layout, next: &Arc<Layout>) -> Result<()> {
        // Where this is enough to refuse, nothing has to restart.
        check_removals(present, next)?;
        let layout = next.clone();
        self.ask_all(async move |crew| crew.stop_all_but(&layout).await).await?;
        check_removals(present, next)?;
        self.ask_all(async |crew| crew.shard.store.durable(crew.shard.store.last()).await).await?;
        let plan = next.plan.clone();
        let saved = self.ask(0, async move |crew| {
            let (node, host) = (&crew.shard.engine.node, &*crew.shard.host);
            Catalog::load(node, host).await.adopt(&plan, node, host).await
        });
        saved.await?.map_err(|error| Error::from(error).context("the flow could not be saved"))
    }
}

fn check_removals(present: &Layout, next: &Layout) -> Result<()> {
    let kept: HashSet<&str> = next.plan.connections.iter().map(|connection| connection.id.as_str()).collect();
    let connections = present.plan.connections.iter().zip(&present.gauges);
    let holding = connections.filter(|(connection, gauge)| !kept.contains(connection.id.as_str()) && !gauge.is_empty());
    let list: Vec<_> = holding.map(|(it, gauge)| format!("{} in {}", gauge.total().count.max(1), it.name)).collect();
    match list.is_empty() {
        true => Ok(()),
        false => Err(Error::data(format_args!(
            "the change would remove connections that hold FlowFiles: {}; let them drain, or empty them",
            list.join(", ")
        ))),
    }
}
