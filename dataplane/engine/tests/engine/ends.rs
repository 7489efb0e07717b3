//! A source that a test feeds and a sink that it reads, and the straight flow between them.

use crate::rig::{FIRST, Rig, Run, driver, ms};
use penstock_engine::{Behaviour, ComponentPlan, Context, Origin, Plan};
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

#[derive(Clone, Default)]
pub struct Ends(Arc<Mutex<State>>);

#[derive(Default)]
pub struct State {
    waiting: VecDeque<Item>,
    pub acknowledged: usize,
    pub delivered: Vec<Item>,
}

#[derive(Clone, Debug, Default)]
pub struct Item {
    pub content: Vec<u8>,
    pub attributes: BTreeMap<String, String>,
    pub shard: usize,
    pub at: Duration,
}

impl Ends {
    /// The source, the stages and the sink in a row, each led on by its first relationship.
    pub fn line(stages: impl IntoIterator<Item = ComponentPlan>) -> (Ends, Plan) {
        let (ends, mut plan) = (Ends::default(), Plan::default());
        let mut last = plan.add(stage("source", ends.source()));
        for component in stages.into_iter().chain([stage("sink", ends.sink())]) {
            let next = plan.add(component);
            plan.connect(std::mem::replace(&mut last, next), FIRST, next);
        }
        (ends, plan)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// For the first shard.
    pub fn send(&self, content: impl AsRef<[u8]>, attributes: &[(&str, &str)]) {
        self.send_to(0, content, attributes);
    }

    pub fn send_to(&self, shard: usize, content: impl AsRef<[u8]>, attributes: &[(&str, &str)]) {
        let attributes = attributes.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        self.state().waiting.push_back(Item { content: content.as_ref().into(), attributes, shard, at: ms(0) });
    }

    pub fn send_numbers(&self, numbers: std::ops::Range<usize>) {
        numbers.for_each(|number| self.send(number.to_string(), &[]));
    }

    /// Forgets what the source has not taken.
    pub fn hang_up(&self) {
        self.state().waiting.clear();
    }

    #[track_caller]
    pub fn await_acknowledged(&self, run: &Run, count: usize) {
        run.until(|| self.state().acknowledged >= count);
    }

    /// Runs until every queue is empty, and gives all that was ever delivered.
    #[track_caller]
    pub fn drain(&self, run: &Run) -> Vec<Item> {
        run.until(|| self.state().waiting.is_empty()).pass(ms(50)).until(|| run.all_queued() == 0).pass(ms(50));
        self.state().delivered.clone()
    }

    pub fn texts(&self) -> Vec<String> {
        self.state().delivered.iter().map(|item| String::from_utf8_lossy(&item.content).into()).collect()
    }

    pub fn numbers(&self) -> Vec<usize> {
        self.texts().iter().map(|text| text.trim().parse().unwrap()).collect()
    }

    /// Turns the sink, which is the last component, on or off for the next boot.
    pub fn set_sink(&self, rig: &mut Rig, is_on: bool) {
        rig.plan.components.last_mut().unwrap().behaviour = is_on.then(|| self.sink());
    }

    /// Commits one FlowFile at a time, and acknowledges it when it is durable.
    fn source(&self) -> Behaviour {
        let ends = self.clone();
        driver(async move |cx: &Context| {
            while !cx.is_stopping() {
                let mut session = cx.begin().await?;
                let Some(item) = ends.state().waiting.pop_front_if(|item| item.shard == cx.shard()) else {
                    cx.pause(ms(2)).await;
                    continue;
                };
                let mut file = session.receive(&Origin::new("test://"), cx.content(&item.content).await?);
                item.attributes.iter().for_each(|(name, value)| _ = file.set(name, value));
                session.route(file, FIRST);
                let (commit, ends) = (session.commit().await?, ends.clone());
                cx.spawn(async move {
                    commit.durable().await;
                    ends.state().acknowledged += 1;
                    Ok(())
                });
                cx.breathe().await;
            }
            Ok(())
        })
    }

    pub fn sink(&self) -> Behaviour {
        let ends = self.clone();
        driver(async move |cx: &Context| {
            while let Some(mut session) = cx.input(None).await {
                let mut items = vec![];
                while let Some(file) = session.take() {
                    let content = file.content().bytes().await.map(|bytes| bytes.to_vec());
                    let attributes = file.attributes().into_iter().map(|it| (it.0.into(), it.1.into())).collect();
                    let item = |content| Item { content, attributes, shard: cx.shard(), at: cx.now() };
                    let outcome = content.map(|content| items.push(item(content)));
                    session.conclude(file, outcome.map(|()| FIRST).map_err(Into::into));
                }
                session.commit().await?.durable().await;
                ends.state().delivered.extend(items);
            }
            Ok(())
        })
    }
}

pub fn stage(name: &str, behaviour: Behaviour) -> ComponentPlan {
    ComponentPlan::new(name, &["first", "second"], Some(behaviour))
}

/// A rig whose sink is off, with these contents acknowledged and queued before it.
pub fn backlog(contents: &[Vec<u8>], prepare: impl FnOnce(Rig) -> Rig) -> (Ends, Rig, Run) {
    let (ends, mut plan) = Ends::line([]);
    plan.connections[0].max_count = u64::MAX;
    let mut rig = prepare(Rig::new(plan, 1));
    ends.set_sink(&mut rig, false);
    let run = rig.boot();
    contents.iter().for_each(|content| ends.send(content, &[]));
    ends.await_acknowledged(&run, contents.len());
    ends.set_sink(&mut rig, true);
    (ends, rig, run)
}

/// Each is its number, filled up to a size with spaces.
pub fn numbered(count: usize, bytes: usize) -> Vec<Vec<u8>> {
    (0..count).map(|number| format!("{number:bytes$}").into()).collect()
}
