use crate::batch;
use penstock_api::{Component, Context, Driver, Expr, FlowFile, Relationship, Result};
use std::collections::HashMap;

/// Adds to a counter for each FlowFile. Counters show in the node's metrics, and start from zero with it.
///
/// A processor has at most a thousand. Further names share the counter `other`.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.UpdateCounter")]
pub struct UpdateCounter {
    /// The counter.
    #[property("Counter Name", was = "counter-name")]
    name: Expr,
    /// What to add. A FlowFile for which it is no number is penalized, and stays queued.
    #[property("Delta", was = "delta", default = "1")]
    delta: Expr<i64>,
    /// Every FlowFile that was counted.
    success: Relationship,
}

impl Driver for UpdateCounter {
    async fn run(&self, cx: &Context) -> Result<()> {
        let mut sums = HashMap::new();
        while let Some(mut session) = cx.input(None).await {
            for _ in 0..batch::size(cx, 1) {
                let Some(file) = session.take() else { break };
                let outcome = self.count(&file, &mut sums);
                session.conclude(file, outcome);
                cx.breathe().await;
            }
            session.commit().await?;
            sums.drain().for_each(|(name, sum)| cx.counter(&name).add(sum));
        }
        Ok(())
    }
}

impl UpdateCounter {
    fn count(&self, file: &FlowFile, sums: &mut HashMap<String, i64>) -> Result<Relationship> {
        let (name, delta) = (self.name.text(file)?, self.delta.eval(file)?);
        match sums.get_mut(&*name) {
            Some(sum) => *sum = sum.wrapping_add(delta),
            None => _ = sums.insert(name.into(), delta),
        }
        Ok(self.success)
    }
}
