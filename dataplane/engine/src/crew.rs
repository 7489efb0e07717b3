//! The stations of one shard, and the errands that other threads send to it.

use crate::layout::{Common, Layout};
use crate::queue::{Post, Queue};
use crate::shard::Shard;
use crate::station::Station;
use crate::{Engine, Error, Result};
use penstock_storage::{Task, within};
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

pub(crate) struct Crew {
    pub shard: Rc<Shard>,
    grace: Duration,
    /// Both by the component's key.
    posts: RefCell<HashMap<u64, Rc<Post>>>,
    stations: RefCell<BTreeMap<u64, Rc<Station>>>,
}

pub(crate) type Errand = Box<dyn FnOnce(Rc<Crew>) -> Task<'static> + Send>;

impl Engine {
    /// Runs a task on a shard, once that has recovered. It is sent at once, and runs even if no one waits for it.
    pub(crate) fn ask<T: Send + 'static, F: AsyncFnOnce(Rc<Crew>) -> T + Send + 'static>(
        &self,
        shard: usize,
        task: F,
    ) -> impl Future<Output = Result<T>> + Send + use<T, F> {
        let (reply, answer) = async_channel::bounded(1);
        let errand: Errand = Box::new(|crew| Box::pin(async move { drop(reply.try_send(task(crew).await)) }));
        let _ = self.errands[shard].0.try_send(errand);
        async move { answer.recv().await.map_err(|_| Error::retry("the node is stopping")) }
    }

    /// Runs it on all shards at once.
    pub(crate) async fn ask_all<T: Send + 'static>(
        &self,
        task: impl AsyncFnOnce(Rc<Crew>) -> T + Clone + Send + 'static,
    ) -> Result<Vec<T>> {
        let asked: Vec<_> = (0..self.node.shards()).map(|shard| self.ask(shard, task.clone())).collect();
        let mut answers = vec![];
        for answer in asked {
            answers.push(answer.await?);
        }
        Ok(answers)
    }
}

impl Crew {
    pub fn new(shard: Rc<Shard>, grace: Duration) -> Rc<Crew> {
        Rc::new(Crew { shard, grace, posts: RefCell::default(), stations: RefCell::default() })
    }

    /// Gives the shard the layout's queues. Those that it lacks must be empty, and their components stopped.
    pub fn wire(&self, layout: &Layout) {
        let known = self.posts.take();
        let post = |common: &Arc<Common>| (common.key, known.get(&common.key).cloned().unwrap_or_default());
        let posts: Vec<(u64, Rc<Post>)> = layout.components.iter().map(post).collect();
        let queues = layout.plan.connections.iter().zip(&layout.gauges).map(|(plan, gauge)| {
            let ends = [plan.source, plan.destination].map(|end| posts[layout.plan.runner_of(end)].1.clone());
            match self.shard.queue(crate::storage_key(&plan.id)) {
                Some(queue) => {
                    queue.rewire(plan, ends, &self.shard.store);
                    queue
                }
                None => Rc::new(Queue::new(plan, gauge.clone(), self.shard.index, ends)),
            }
        });
        self.shard.set_queues(queues.collect());
        self.posts.replace(posts.into_iter().collect());
    }

    /// Starts the components that do not run yet. The node's readiness waits only for those of its first layout.
    pub fn start(&self, layout: &Layout, is_first: bool) {
        let mut queues = vec![(vec![], vec![]); layout.components.len()];
        for (plan, queue) in layout.plan.connections.iter().zip(self.shard.queues().iter()) {
            // Even what was queued inside a group before it was stateless is its input.
            queues[layout.plan.runner_of(plan.destination)].0.push(queue.clone());
            if layout.plan.leads_out(plan.source) {
                queues[layout.plan.runner_of(plan.source)].1.push(queue.clone());
            }
        }
        let (mut stations, posts) = (self.stations.borrow_mut(), self.posts.borrow());
        for ((common, plan), (inputs, mut outputs)) in layout.components.iter().zip(&layout.plan.components).zip(queues)
        {
            if layout.plan.runs(plan) && !stations.contains_key(&common.key) {
                outputs.extend(plan.feeds.iter().map(|place| self.shard.queues()[*place].clone()));
                let station = Station::new(&self.shard, common, posts[&common.key].clone(), inputs, outputs);
                station.start(is_first);
                stations.insert(common.key, station);
            }
        }
    }

    /// Stops the components that `next` does not keep as they are. One that outlasts the grace is cut off.
    pub async fn stop_all_but(&self, next: &Layout) {
        let kept: HashSet<*const Common> = next.components.iter().map(Arc::as_ptr).collect();
        let is_leaving = |station: &&Rc<Station>| !kept.contains(&std::ptr::from_ref(station.common()));
        let leaving: Vec<_> = self.stations.borrow().values().filter(is_leaving).cloned().collect();
        leaving.iter().for_each(|station| station.stop());
        let finished = async || {
            for station in &leaving {
                station.finished().await;
            }
        };
        if within(&*self.shard.host, self.grace, finished()).await.is_none() {
            for station in leaving.iter().filter(|station| station.is_running()) {
                station.bulletin(false, "did not stop in time; what it had taken stays queued");
                station.cut_off();
            }
            finished().await;
        }
        for station in &leaving {
            self.stations.borrow_mut().remove(&station.key);
            station.retire();
            // Its successor may go by other keys.
            station.inputs.iter().for_each(|queue| queue.lanes.borrow_mut().forget_placements());
        }
    }
}
