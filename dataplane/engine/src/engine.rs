//! What the shards of a running flow share, and the life of each.

use crate::crew::{Crew, Errand};
use crate::layout::Layout;
use crate::shard::{Delivery, Shard};
use crate::stateless::Pins;
use crate::status::ShardStatus;
use crate::{Catalog, Plan, Result, storage_key};
use async_channel::{Receiver, Sender};
use penstock_storage::{Error as StorageError, Host, Node, QUARANTINE, Store, within};
use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

pub struct Engine {
    pub(crate) node: Arc<Node>,
    layout: Mutex<Arc<Layout>>,
    pub(crate) changing: async_lock::Mutex<()>,
    /// By shard. They are closed to stop.
    pub(crate) errands: Vec<(Sender<Errand>, Receiver<Errand>)>,
    /// How many have been raised.
    pub(crate) bulletins: AtomicU64,
    pub(crate) shards: Vec<ShardStatus>,
    pub(crate) inboxes: Vec<(Sender<Delivery>, Receiver<Delivery>)>,
    /// Shards that are recovering, and instances of components that have yet to get going.
    pub(crate) starting: AtomicUsize,
    pub(crate) quarantined: AtomicU64,
    /// The node's uptime, as a shard last saw it.
    pub(crate) uptime_ms: AtomicU64,
    pub(crate) orphans: Orphans,
    pub(crate) gates: Mutex<HashMap<String, Arc<async_lock::Mutex<crate::gate::Batch>>>>,
    pub(crate) observer: async_lock::OnceCell<Box<dyn Any + Send + Sync>>,
    orphaned: Mutex<BTreeMap<u64, u64>>,
    pub(crate) barrier: async_lock::Barrier,
    pub(crate) moving_state: Mutex<Vec<MovingKey>>,
}

/// The shard that it goes to, its scope, its slot, its name and its value.
type MovingKey = (usize, u64, u8, String, Vec<u8>);

/// What to do with queued FlowFiles whose connection is no longer in the flow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Orphans {
    #[default]
    Refuse,
    Discard,
}

impl Engine {
    pub fn new(node: Arc<Node>, plan: Plan, orphans: Orphans) -> Arc<Engine> {
        let shards = node.shards();
        Arc::new(Engine {
            layout: Mutex::new(Arc::new(Layout::default().followed_by(plan, shards))),
            changing: async_lock::Mutex::new(()),
            errands: (0..shards).map(|_| async_channel::unbounded()).collect(),
            bulletins: 0.into(),
            shards: (0..shards).map(|_| ShardStatus::default()).collect(),
            inboxes: (0..shards).map(|_| async_channel::unbounded()).collect(),
            starting: shards.into(),
            quarantined: 0.into(),
            uptime_ms: 0.into(),
            gates: Mutex::default(),
            moving_state: Mutex::default(),
            observer: async_lock::OnceCell::new(),
            orphaned: Mutex::default(),
            barrier: async_lock::Barrier::new(shards),
            node,
            orphans,
        })
    }

    pub fn node(&self) -> &Arc<Node> {
        &self.node
    }

    pub fn plan(&self) -> Arc<Plan> {
        self.layout().plan.clone()
    }

    pub fn layout(&self) -> Arc<Layout> {
        lock(&self.layout).clone()
    }

    pub(crate) fn set_layout(&self, layout: Arc<Layout>) {
        *lock(&self.layout) = layout;
    }

    /// Sets what [`Context::observer`](crate::Context::observer) gives, once.
    pub async fn set_observer(&self, observer: impl Any + Send + Sync) {
        let _ = self.observer.set(Box::new(observer)).await;
    }

    /// Asks every shard to stop.
    pub fn stop(&self) {
        self.errands.iter().for_each(|errands| _ = errands.0.close());
    }

    pub fn is_stopping(&self) -> bool {
        self.errands[0].0.is_closed()
    }

    /// Recovers a shard and runs it until it is stopped, when its components get `grace` to finish what they do.
    /// Every shard must be run at once. If one fails, the others may never return.
    pub async fn run_shard(self: Arc<Self>, host: Rc<dyn Host>, index: usize, grace: Duration) -> Result<()> {
        let store = Store::start(host.clone(), self.node.clone(), index).await?;
        let (shard, layout) = (Shard::new(self.clone(), host.clone(), store.clone(), index), self.layout());
        let crew = Crew::new(shard.clone(), grace);
        crew.wire(&layout);
        let strays = shard.fill_queues();
        for (queue, waiting) in &strays {
            match *queue {
                QUARANTINE => drop(self.quarantined.fetch_add(crate::queue::count(waiting), Relaxed)),
                queue => *lock(&self.orphaned).entry(queue).or_default() += crate::queue::count(waiting),
            }
        }
        self.barrier.wait().await;
        if index == 0 {
            let catalog = Catalog::load(&self.node, &*host).await;
            self.check_orphans(&catalog)?;
            catalog.adopt(&layout.plan, &self.node, &*host).await?;
        }
        self.barrier.wait().await;
        shard.discard_orphans(strays).await?;
        Pins::of(&layout.plan).settle(&Pins::default(), &shard).await;

        shard.start();
        crew.start(&layout, true);
        drop(layout);
        self.starting.fetch_sub(1, Relaxed);
        while let Ok(errand) = self.errands[index].1.recv().await {
            host.spawn(errand(crew.clone()));
        }
        crew.stop_all_but(&Layout::default()).await;
        // Everything acknowledged is durable already, so a journal with no room need not keep the node up.
        within(&*host, grace, store.seal()).await.transpose()?;
        Ok(())
    }

    fn check_orphans(&self, catalog: &Catalog) -> Result<(), StorageError> {
        let describe = |(queue, count): (&u64, &u64)| match (catalog.name(*queue), catalog.id(*queue)) {
            (name, Some(id)) if id != name => format!("\n  {count} in {name} (id: {id})"),
            (name, _) => format!("\n  {count} in {name}"),
        };
        let list: String = lock(&self.orphaned).iter().map(describe).collect();
        match self.orphans {
            _ if list.is_empty() => {}
            Orphans::Discard => tracing::warn!("discarding the FlowFiles of connections that are gone:{list}"),
            Orphans::Refuse => {
                return Err(StorageError::Refused(format!(
                    "the flow no longer has these connections, which hold FlowFiles:{list}\n\
                     Put each back, give its id to the route that should take over (`id:`), \
                     or drop the FlowFiles with --discard-orphans"
                )));
            }
        }
        Ok(())
    }

    /// The slot that a key's state and FlowFiles belong to. It is part of the disk format.
    pub(crate) fn slot_of(key: &str) -> u8 {
        storage_key(key) as u8
    }

    pub(crate) fn owner_of(&self, slot: u8) -> usize {
        usize::from(slot) % self.node.shards()
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    // What these locks guard is whole between statements, and a component's panic must not spread.
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
