//! The ports of a group that takes one FlowFile or one batch at a time, or lets its output go only all at once.

use crate::engine::lock;
use crate::{Context, Driver, Engine, Relationship, Result};
use std::sync::Arc;
use std::time::Duration;

/// A port that opens only while certain connections are empty. It needs `Placement::OneShard`.
#[derive(Clone, Debug)]
pub struct Gate {
    /// The ports that share this take turns.
    turn: String,
    watched: Vec<String>,
    is_batch: bool,
    /// For an exit, the id and the name of each of the group's output ports.
    outlets: Vec<(String, String)>,
}

/// The batch that is leaving a group.
#[derive(Default)]
pub(crate) struct Batch {
    /// The attributes that tell how many FlowFiles each port had when the first of them opened.
    counts: Vec<(String, u64)>,
    /// The ids of the ports that have yet to let their part go.
    waiting: Vec<String>,
}

impl Gate {
    /// `inside` is the id of every connection in the group. A batch is all that is queued before the port.
    pub fn entrance(group: &str, inside: Vec<String>, is_batch: bool) -> Gate {
        Gate { turn: format!("into {group}"), watched: inside, is_batch, outlets: vec![] }
    }

    /// `at_work` is the id of every connection in the group, but for those that lead to its output ports.
    pub fn exit(group: &str, at_work: Vec<String>, outlets: Vec<(String, String)>) -> Gate {
        Gate { turn: format!("out of {group}"), watched: at_work, is_batch: true, outlets }
    }

    /// Whether all output is on the shard of its port. While it is handed over, it counts on both sides.
    fn has_gathered(&self, engine: &Engine) -> bool {
        let layout = engine.layout();
        let (plan, shards) = (&layout.plan, engine.node.shards());
        plan.connections.iter().zip(&layout.gauges).all(|(connection, gauge)| {
            let port = &plan.components[connection.destination];
            let gathers = port.behaviour.is_some() && self.outlets.iter().any(|(id, _)| *id == port.id);
            let home = engine.owner_of(Engine::slot_of(&port.id));
            let mut others = (0..shards).filter(|shard| *shard != home).map(|shard| gauge.level(shard));
            !gathers || others.all(|level| level.count() == 0)
        })
    }

    fn count(&self, engine: &Engine) -> Batch {
        let layout = engine.layout();
        let (plan, mut batch) = (&layout.plan, Batch::default());
        for (id, name) in &self.outlets {
            let queues = plan.connections.iter().zip(&layout.gauges);
            let inputs = queues.filter(|(connection, _)| plan.components[connection.destination].id == *id);
            let count = inputs.map(|(_, gauge)| gauge.total().count).sum();
            batch.counts.push((format!("batch.output.{name}"), count));
            batch.waiting.extend((count > 0).then(|| id.clone()));
        }
        batch
    }
}

impl Driver for Gate {
    async fn run(&self, cx: &Context) -> Result<()> {
        const LOOK_AGAIN: Duration = Duration::from_millis(1);
        let (station, engine) = (cx.station(), &cx.station().shard.engine);
        let turn: Arc<async_lock::Mutex<Batch>> = lock(&engine.gates).entry(self.turn.clone()).or_default().clone();
        let watched: Vec<_> = {
            let layout = engine.layout();
            let connections = layout.plan.connections.iter().zip(&layout.gauges);
            connections.filter(|(plan, _)| self.watched.contains(&plan.id)).map(|(_, gauge)| gauge.clone()).collect()
        };
        let levels = || watched.iter().flat_map(|gauge| (0..cx.shards()).map(|shard| gauge.level(shard)));
        // A FlowFile enters its next queue before it leaves the last, so counting in this order cannot miss one.
        let is_clear = || {
            let left: u64 = levels().map(|level| level.left.get()).sum();
            levels().map(|level| level.entered.get()).sum::<u64>() == left
        };
        while cx.has_input().await {
            let Some(mut batch) = cx.unless_stopped(turn.lock()).await else { break };
            let mut wait = LOOK_AGAIN;
            while !(is_clear() && self.has_gathered(engine)) && cx.pause(wait).await {
                wait = (wait * 5 / 4).min(50 * LOOK_AGAIN);
            }
            if !batch.waiting.iter().any(|id| id == cx.id()) {
                *batch = self.count(engine);
            }
            batch.waiting.retain(|id| id != cx.id());
            let queued = || station.inputs.iter().map(|queue| queue.gauge.total().count).sum::<u64>();
            let mut remaining = if self.is_batch { queued() } else { 1 };
            while remaining.min(queued()) > 0 {
                let Some(mut session) = cx.input(Some(cx.now() + 50 * LOOK_AGAIN)).await else { break };
                while let Some(mut file) = (remaining > 0).then(|| session.take()).flatten() {
                    batch.counts.iter().for_each(|(name, count)| _ = file.set_number(name, *count));
                    session.route(file, Relationship(0));
                    remaining -= 1;
                }
                session.commit().await?;
            }
        }
        Ok(())
    }
}
