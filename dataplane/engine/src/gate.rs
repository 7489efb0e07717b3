//! The ports of a group that takes one FlowFile or one batch at a time, or lets its output go only all at once.

use crate::engine::lock;
use crate::{Context, Driver, Relationship, Result};
use std::sync::Arc;
use std::time::Duration;

/// A port that opens only while certain connections are empty. It needs `Placement::OneShard`.
#[derive(Clone)]
pub struct Gate {
    /// The ports that share this take turns.
    turn: String,
    watched: Vec<String>,
    is_batch: bool,
}

impl Gate {
    /// `inside` is the id of every connection in the group. A batch is all that is queued before the port.
    pub fn entrance(group: &str, inside: Vec<String>, is_batch: bool) -> Gate {
        Gate { turn: format!("into {group}"), watched: inside, is_batch }
    }

    /// `at_work` is the id of every connection in the group, but for those that lead to its output ports.
    pub fn exit(group: &str, at_work: Vec<String>) -> Gate {
        Gate { turn: format!("out of {group}"), watched: at_work, is_batch: true }
    }
}

impl Driver for Gate {
    async fn run(&self, cx: &Context) -> Result<()> {
        const LOOK_AGAIN: Duration = Duration::from_millis(1);
        let (station, engine) = (cx.station(), &cx.station().shard.engine);
        let turn: Arc<async_lock::Mutex<()>> = lock(&engine.gates).entry(self.turn.clone()).or_default().clone();
        let connections = engine.plan.connections.iter().enumerate();
        let watched: Vec<usize> =
            connections.filter(|(_, plan)| self.watched.contains(&plan.id)).map(|(place, _)| place).collect();
        let levels =
            || watched.iter().flat_map(|place| (0..cx.shards()).map(|shard| engine.gauges[*place].level(shard)));
        // A FlowFile enters its next queue before it leaves the last, so counting in this order cannot miss one.
        let is_clear = || {
            let left: u64 = levels().map(|level| level.left.get()).sum();
            levels().map(|level| level.entered.get()).sum::<u64>() == left
        };
        while cx.has_input().await {
            let Some(_turn) = cx.unless_stopped(turn.lock()).await else { break };
            let mut wait = LOOK_AGAIN;
            while !is_clear() && cx.pause(wait).await {
                wait = (wait * 5 / 4).min(50 * LOOK_AGAIN);
            }
            let queued = || station.inputs.iter().map(|queue| queue.gauge.total().count).sum::<u64>();
            let mut remaining = if self.is_batch { queued() } else { 1 };
            while remaining.min(queued()) > 0 {
                let Some(mut session) = cx.input(Some(cx.now() + 50 * LOOK_AGAIN)).await else { break };
                while let Some(file) = (remaining > 0).then(|| session.take()).flatten() {
                    session.route(file, Relationship(0));
                    remaining -= 1;
                }
                session.commit().await?;
            }
        }
        Ok(())
    }
}
