//! A sender and a receiver, stepped together.

use crate::ends::{Checker, Numbers, STREAMS};
use penstock_api::{Context, Driver, Event, Relationship};
use penstock_engine::{Behaviour, ComponentPlan, Engine, Instance, Orphans, Plan, Uuids};
use penstock_remote::site_to_site::runtime::{Readiness, Task};
use penstock_remote::site_to_site::{Access, Direction, Tls, certs};
use penstock_remote::{PublicPort, RemotePort, Settings, Transport, attach};
use penstock_storage::provenance::{self, Filter};
use penstock_storage::sim::{Machine, SimDisk};
use penstock_storage::{Config, Limits};
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::task::{self, Poll};
use std::time::Duration;

pub const MAX_SHARDS: usize = 3;

/// Its connection 0 is the queue before the sending port, or after the receiving one.
pub struct Node {
    pub plan: Plan,
    pub settings: Settings,
    pub disk: SimDisk,
    running: Option<(Machine, Arc<Engine>)>,
}

pub struct Pair {
    pub sender: Node,
    pub receiver: Node,
    numbers: Numbers,
}

impl Pair {
    /// With `pull` the sender listens, and otherwise the receiver.
    pub fn new(seed: u64, pull: bool) -> Pair {
        let (address, numbers) = (free_ports(), Numbers { rounds: Arc::default() });
        let direction = if pull { Direction::Output } else { Direction::Input };
        let node = |sends: bool| {
            let mut plan = Plan::default();
            let place = plan.add(ComponentPlan::new("port", &[""], None));
            let end = plan.add(ComponentPlan::new("end", &[""], sends.then(|| behaviour(numbers.clone()))));
            let (from, to) = if sends { (end, place) } else { (place, end) };
            plan.connect(from, Relationship(0), to).max_count = u64::MAX;
            let (name, listens) = ("port".to_owned(), sends == pull);
            plan.declarations.push(match listens {
                true => Arc::new(PublicPort { place, name, direction, access: Access::Anyone, runs: true }),
                false => Arc::new(RemotePort {
                    place,
                    runs: true,
                    direction,
                    transport: Transport::Quic { bytes_per_second: None },
                    urls: vec![address.to_string()],
                    name,
                    target_id: None,
                    timeout: Duration::from_secs(2),
                    compress: seed % 4 == 3,
                    batch_count: Some(5.try_into().unwrap()),
                    batch_bytes: None,
                }),
            });
            let settings =
                Settings { quic: listens.then_some(address), tls: Some(tls()), watch, ..Settings::default() };
            Node { plan, settings, disk: SimDisk::new(2 * seed + u64::from(sends)), running: None }
        };
        Pair { sender: node(true), receiver: node(false), numbers }
    }

    /// Lets the sender make FlowFiles until it has made that many rounds, and gives how many FlowFiles that is.
    pub fn make(&self, rounds: u32) -> u32 {
        self.numbers.rounds.store(rounds, Relaxed);
        rounds * STREAMS
    }

    /// A millisecond.
    pub fn step(&self) {
        self.sender.step();
        self.receiver.step();
    }

    #[track_caller]
    pub fn run_until(&self, condition: impl Fn(&Pair) -> bool) {
        for _ in 0..200_000 {
            if condition(self) {
                return;
            }
            self.step();
        }
        panic!("it never came about: {:?}, {:?}", self.sender.bulletins(), self.receiver.bulletins());
    }

    pub fn deliver(&self, count: u32) {
        let is_empty = |pair: &Pair| [pair.sender.queued(0), pair.in_flight()] == [Some(0); 2];
        self.run_until(|pair| pair.receiver.queued(0) >= Some(count.into()) && is_empty(pair));
    }

    pub fn in_flight(&self) -> Option<u64> {
        self.sender.queued(1)
    }

    /// Cuts the receiver's power, and takes the numbers that it then has.
    pub fn arrived(mut self) -> Vec<u32> {
        let checker = Checker::default();
        self.sender.kill();
        self.receiver.plan.components[1].behaviour = Some(behaviour(checker.clone()));
        self.receiver.cut_power(1);
        self.run_until(|pair| pair.receiver.queued(0) == Some(0));
        std::mem::take(&mut checker.0.lock().unwrap())
    }
}

impl Node {
    pub fn start(&mut self, shards: usize) {
        self.kill();
        let machine = Machine::boot(&self.disk, fastrand::u64(..));
        let (host, config) = (machine.host(), Config { limits: Some(Limits::TINY), ..Config::new(["/data"], shards) });
        let node = machine.run(async move { penstock_storage::Node::open(&*host, config).await }).unwrap().unwrap();
        let mut plan = self.plan.clone();
        attach(&mut plan, self.settings.clone()).unwrap();
        let engine = Engine::new(node, plan, Orphans::Refuse);
        for shard in 0..shards {
            let run = engine.clone().run_shard(machine.host(), shard, Duration::from_secs(10));
            machine.host().spawn(Box::pin(async { run.await.unwrap() }));
        }
        self.running = Some((machine, engine));
    }

    pub fn kill(&mut self) {
        self.running = None;
    }

    pub fn cut_power(&mut self, shards: usize) {
        self.kill();
        self.disk.cut_power();
        self.start(shards);
    }

    pub fn engine(&self) -> &Engine {
        &self.running.as_ref().unwrap().1
    }

    /// `None` while it recovers.
    pub fn queued(&self, connection: usize) -> Option<u64> {
        self.engine().health().is_ready.then(|| self.engine().queue(connection).count)
    }

    pub fn bulletins(&self) -> Vec<String> {
        let reports =
            self.running.iter().flat_map(|(_, it)| (0..it.plan().components.len()).map(|at| it.component(at)));
        reports.flat_map(|report| report.bulletins).map(|bulletin| bulletin.message).collect()
    }

    /// Each event's FlowFile and transit URI.
    pub fn events(&self, kind: Event) -> Vec<(String, String)> {
        let (machine, engine) = self.running.as_ref().unwrap();
        let (host, node) = (machine.host(), engine.node().clone());
        let scan = async move {
            let (uuids, mut events) = (Uuids::of(&node), vec![]);
            let visit = |event: &provenance::Event<'_>| {
                events.extend((event.kind == kind).then(|| (uuids.format(event.flowfile), event.detail.into())));
            };
            provenance::scan(host, node, &Filter::default(), visit).await.map(|()| events)
        };
        machine.run(scan).unwrap().unwrap()
    }

    fn step(&self) {
        let Some((machine, engine)) = &self.running else { return };
        machine.run_for(Duration::from_millis(1));
        assert!(machine.is_running() && engine.health().failing.is_empty(), "{:?}", engine.health().failing);
    }
}

fn behaviour(driver: impl Driver + Clone + Send + Sync) -> Behaviour {
    Behaviour::new(move || Ok(Instance::driver(driver.clone())))
}

fn tls() -> Tls {
    static TLS: LazyLock<Tls> = LazyLock::new(|| {
        let ca = certs::Authority::generate(certs::days_from_now(1)).unwrap();
        let node = certs::Node { name: "node".into(), hosts: vec!["127.0.0.1".into()] };
        let pem = ca.issue(&node, certs::days_from_now(1)).unwrap();
        Tls::from_pem(pem.certificate.as_bytes(), pem.key.as_bytes(), ca.0.certificate.as_bytes()).unwrap()
    });
    TLS.clone()
}

/// Below the ephemeral range, so that no dialler takes one while its listener is down.
fn free_ports() -> SocketAddr {
    let address = |port| SocketAddr::from(([127, 0, 0, 1], port));
    let is_free = |first: &u16| (0..MAX_SHARDS as u16).all(|shard| UdpSocket::bind(address(first + shard)).is_ok());
    address(std::iter::repeat_with(|| fastrand::u16(20_000..32_000)).find(is_free).unwrap())
}

/// Looks at the socket once in each virtual millisecond.
fn watch(cx: &Context, _: Rc<UdpSocket>) -> io::Result<Box<dyn Readiness>> {
    struct Timed(Context, Option<Task<()>>);
    impl Readiness for Timed {
        fn poll_readable(&mut self, task: &mut task::Context<'_>) -> Poll<io::Result<()>> {
            task::ready!(
                self.1.get_or_insert_with(|| Box::pin(self.0.sleep(Duration::from_millis(1)))).as_mut().poll(task)
            );
            self.1 = None;
            Poll::Ready(Ok(()))
        }

        fn poll_writable(&mut self, task: &mut task::Context<'_>) -> Poll<io::Result<()>> {
            self.poll_readable(task)
        }
    }
    Ok(Box::new(Timed(cx.clone(), None)))
}
