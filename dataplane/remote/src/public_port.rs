//! A public port, which lends its queues to the listeners of its shard.

use crate::Settings;
use crate::cluster::SharedRoster;
use crate::inbox::Inbox;
use crate::outbox::Outbox;
use penstock_api::{Context, Driver, Result};
use penstock_engine::storage_key;
use penstock_site_to_site::{Access, Direction, Port, Ports, Sibling};
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicPort {
    /// Its place in the plan.
    pub place: usize,
    pub name: String,
    pub direction: Direction,
    pub access: Access,
    /// Peers see one that does not run as stopped.
    pub runs: bool,
}

impl PublicPort {
    pub(crate) fn describe(&self, id: &str) -> Port {
        Port { id: public_id(id), name: self.name.clone(), direction: self.direction, access: self.access.clone() }
    }

    pub(crate) fn driver(&self, settings: Arc<Settings>) -> impl Driver + Clone + Send + Sync + use<> {
        Lender { direction: self.direction, settings }
    }
}

/// NiFi puts ids into URLs as they are, so one that is a path of names is shown as a uuid that is made from it.
pub(crate) fn public_id(id: &str) -> String {
    if id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
        return id.into();
    }
    as_uuid(id)
}

/// The id itself if it is a uuid, and otherwise one that is made from it. Peers, scripts and policies keep these.
pub fn as_uuid(id: &str) -> String {
    if id.len() == uuid::fmt::Hyphenated::LENGTH && uuid::Uuid::try_parse(id).is_ok() {
        return id.into();
    }
    let [high, low] = [id, &format!("{id}/")].map(storage_key);
    uuid::Builder::from_random_bytes((u128::from(high) << 64 | u128::from(low)).to_be_bytes()).into_uuid().to_string()
}

#[derive(Clone)]
struct Lender {
    direction: Direction,
    settings: Arc<Settings>,
}

impl Driver for Lender {
    async fn run(&self, cx: &Context) -> Result<()> {
        let (running, id) = (Running::on(cx), public_id(cx.id()));
        if self.direction == Direction::Input {
            let inbox = Rc::new(Inbox::new(cx, None));
            running.inputs.borrow_mut().insert(id, Rc::downgrade(&inbox));
            cx.stopped().await;
        } else {
            let outbox = Rc::new(Outbox::open(cx, &self.settings.release).await?);
            running.outputs.borrow_mut().insert(id, Rc::downgrade(&outbox));
            cx.unless_stopped(outbox.watch()).await;
        }
        Ok(())
    }
}

/// The public ports as one shard's listeners see them.
pub(crate) struct Directory {
    ports: Vec<Port>,
    running: Rc<Running>,
    roster: SharedRoster,
}

impl Directory {
    pub fn new(cx: &Context, ports: Vec<Port>, roster: SharedRoster) -> Directory {
        Directory { ports, running: Running::on(cx), roster }
    }
}

impl Ports for Directory {
    type Sink = Inbox;
    type Source = Outbox;

    fn list(&self) -> Vec<Port> {
        self.ports.clone()
    }

    fn sink(&self, id: &str) -> Option<Rc<Inbox>> {
        self.running.inputs.borrow().get(id)?.upgrade()
    }

    fn source(&self, id: &str) -> Option<Rc<Outbox>> {
        self.running.outputs.borrow().get(id)?.upgrade()
    }

    fn siblings(&self) -> Vec<Sibling> {
        self.roster.get().peers.iter().filter(|peer| peer.takes).map(|peer| peer.site.clone()).collect()
    }
}

/// By public id.
#[derive(Default)]
struct Running {
    inputs: RefCell<HashMap<String, Weak<Inbox>>>,
    outputs: RefCell<HashMap<String, Weak<Outbox>>>,
}

impl Running {
    fn on(cx: &Context) -> Rc<Running> {
        thread_local! {
            /// By node and shard, since a simulation runs them all on one thread.
            static SHARDS: RefCell<HashMap<(u64, usize), Rc<Running>>> = RefCell::default();
        }
        SHARDS.with_borrow_mut(|shards| shards.entry((cx.node_id(), cx.shard())).or_default().clone())
    }
}
