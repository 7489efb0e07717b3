//! The real sender and receiver, through seeded losses, partitions and crashes.
//!
//! QUIC hides loss and reordering within a connection, so here they are what a lane can see of them: links that stall,
//! lose their tail, close at one end only, or deliver late, after a newer link has overtaken them.
//!
//! `PENSTOCK_SEEDS` is how many seeds to run, and `PENSTOCK_FIRST_SEED` where to start.

mod network;
mod stores;

use std::cell::Cell;
use std::convert::Infallible;
use std::rc::Rc;
use std::task::{Context, Waker};

use fastrand::Rng;

use self::network::End;
use self::stores::{Inbox, Outbox};
use super::claims::Claims;
use super::link::Link;
use super::receiver::{Arriving, Receiver};
use super::sender::Sender;
use super::turns::Turns;
use crate::runtime::Task;
use crate::{BatchLimit, Error, Limits, NodeId, Peer, Sink};

#[test]
fn each_flowfile_arrives_exactly_once() {
    let setting = |name, default: u64| std::env::var(name).map_or(default, |value| value.parse().expect(name));
    let first = setting("PENSTOCK_FIRST_SEED", 0);
    for seed in first..first + setting("PENSTOCK_SEEDS", 300) {
        let outcome = std::panic::catch_unwind(|| World::new(seed).run());
        assert!(outcome.is_ok(), "replay with PENSTOCK_FIRST_SEED={seed} PENSTOCK_SEEDS=1");
    }
}

const FLOWFILES: usize = 60;
const FAULTY_STEPS: usize = 6000;
const ALL_STEPS: usize = 200_000;

struct World {
    random: Rng,
    outbox: Outbox,
    sending: Process<Infallible>,
    inboxes: Vec<Inbox>,
    receiving: Vec<Process<Arriving<<Inbox as Sink>::Delivery>>>,
    /// Each with the receiver that it leads to.
    links: Vec<(usize, End, End)>,
}

/// What a crash wipes out.
struct Process<T> {
    tasks: Vec<Task<()>>,
    claims: Rc<Claims<T>>,
}

impl<T> Process<T> {
    fn new() -> Process<T> {
        Process { tasks: Vec::new(), claims: Rc::new(Claims::new()) }
    }

    fn step(&mut self, random: &mut Rng) {
        let task = &mut Context::from_waker(Waker::noop());
        self.tasks.retain_mut(|running| random.bool() || running.as_mut().poll(task).is_pending());
    }
}

impl World {
    fn new(seed: u64) -> World {
        // The stores draw their pauses from the thread's generator.
        fastrand::seed(seed);
        let mut random = Rng::with_seed(!seed);
        let inboxes: Vec<_> = (0..random.usize(1..=2)).map(|_| Inbox::default()).collect();
        let size = |_| match random.u8(..30) {
            0 => random.usize(60_000..200_000),
            1..5 => 0,
            _ => random.usize(..2000),
        };
        let outbox = Outbox::new((0..FLOWFILES).map(size).collect(), inboxes.clone());
        let receiving = inboxes.iter().map(|_| Process::new()).collect();
        World { random, outbox, sending: Process::new(), inboxes, receiving, links: Vec::new() }
    }

    fn run(mut self) {
        let calm = self.random.usize(20..300);
        for step in 0..ALL_STEPS {
            if step < FAULTY_STEPS && self.random.usize(..calm) == 0 {
                self.fault();
            }
            self.advance(step >= FAULTY_STEPS);
            if self.outbox.is_empty() {
                return self.check();
            }
        }
        panic!("the transfer did not finish once the faults had stopped");
    }

    fn advance(&mut self, healed: bool) {
        let random = &mut self.random;
        self.sending.step(random);
        self.receiving.iter_mut().for_each(|process| process.step(random));
        for (_, near, far) in &self.links {
            near.carry(random, healed);
            far.carry(random, healed);
        }
        self.links.retain(|(_, near, far)| near.is_open() || far.is_open());
        self.outbox.step(random);
        self.inboxes.iter().for_each(|inbox| inbox.step(random));
        let to = random.usize(..self.inboxes.len());
        if random.u8(..10) == 0 && !self.links.iter().any(|link| link.0 == to && link.1.is_open()) {
            self.connect(to);
        }
    }

    fn fault(&mut self) {
        let to = self.random.usize(..self.inboxes.len());
        match (self.random.u8(..8), self.random.choice(&self.links).cloned()) {
            (0, _) => self.crash_sender(),
            (1, _) => self.crash_receiver(to),
            (2, _) => self.connect(to),
            (3, Some((_, near, _))) => near.close(Error::TimedOut),
            (4, Some((_, _, far))) => far.close(Error::TimedOut),
            (5, Some((_, near, _))) => near.stall(),
            (6, Some((_, _, far))) => far.stall(),
            (_, Some((_, near, _))) => near.close(Error::Ended),
            (_, None) => {}
        }
    }

    fn crash_sender(&mut self) {
        self.sending = Process::new();
        self.outbox.crash(&mut self.random);
        self.links.iter().for_each(|link| link.1.close(Error::TimedOut));
    }

    fn crash_receiver(&mut self, index: usize) {
        self.receiving[index] = Process::new();
        self.inboxes[index].crash(&mut self.random);
        self.links.iter().filter(|link| link.0 == index).for_each(|link| link.2.close(Error::TimedOut));
    }

    fn connect(&mut self, to: usize) {
        let (near, far) = End::pair();
        self.links.push((to, near.clone(), far.clone()));
        let peer = || Peer { scheme: "quic", address: ([127, 0, 0, 1], 1).into(), identity: None };
        let finish = |link: &End, outcome: Result<(), Error>| {
            let reason = outcome.expect_err("no lane here is another shard's");
            assert!(!reason.needs_operator(), "{reason}");
            link.close(reason);
        };

        let (source, claims) = (self.outbox.clone(), self.sending.claims.clone());
        let (batch, compress) =
            (BatchLimit { count: self.random.usize(1..6), bytes: 1 << 20 }, self.random.u8(..8) == 0);
        self.sending.tasks.push(Box::pin(async move {
            let sender = Sender {
                link: &near,
                source: &source,
                port: "",
                peer: &peer(),
                receiver: NodeId(to as u128),
                claims: &claims,
                turns: &Turns::new(1),
                seat: 0,
                batch,
                compress,
                healthy: &Cell::new(false),
            };
            finish(&near, sender.run().await.map(drop));
        }));

        let (sink, claims) = (self.inboxes[to].clone(), self.receiving[to].claims.clone());
        self.receiving[to].tasks.push(Box::pin(async move {
            let (peer, limits, healthy) = (&peer(), &Limits::default(), &Cell::new(false));
            let receiver = Receiver { link: &far, sink: &sink, port: "", peer, claims: &claims, limits, healthy };
            finish(&far, receiver.run().await);
        }));
    }

    fn check(mut self) {
        (0..self.inboxes.len()).for_each(|index| self.crash_receiver(index));
        let mut arrived: Vec<_> = self.inboxes.iter().flat_map(Inbox::durable_ids).collect();
        // Order is promised only towards a single peer.
        if self.inboxes.len() > 1 {
            arrived.sort();
        }
        assert_eq!(arrived, Vec::from_iter(0..FLOWFILES));
    }
}
