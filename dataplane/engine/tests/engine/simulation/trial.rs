//! One seed's life of a node: several boots with faults, then one without, in which everything must come out.

use super::audit::Audit;
use super::edits;
use super::flow::{self, Kind};
use super::ledger::{Ledger, Shared};
use crate::rig::{Rig, Run, ms};
use penstock_engine::{Plan, storage_key};
use penstock_storage::sim::Faults;
use penstock_storage::{Roles, VolumeConfig};

pub struct Trial {
    rig: Rig,
    /// With every component on.
    plan: Plan,
    ledger: Shared,
    random: fastrand::Rng,
    /// The disk has been short of space, so provenance may have been purged.
    was_full: bool,
    was_damaged: bool,
    has_named_damage: bool,
}

impl Trial {
    pub fn new(seed: u64) -> Trial {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut kinds = Kind::ALL.to_vec();
        random.shuffle(&mut kinds);
        kinds.truncate(random.usize(..6));
        let mut trial = Trial::of(&kinds, seed);
        trial.rig.config.archive.bytes = Some(*random.choice(&[0, 0, 64 << 10, 256 << 10, 1 << 30]).unwrap());
        edits::add_detour(&mut trial.plan, &mut random);
        trial.rig.disk.set_max_latency(ms(*random.choice(&[0, 1, 1, 5, 30]).unwrap()));
        trial
    }

    /// Every kind of stage, on two shards and two volumes.
    pub fn standard() -> Trial {
        Trial::standard_by(0)
    }

    /// The same, with other sizes and another order of events.
    pub fn standard_by(seed: u64) -> Trial {
        let mut trial = Trial::of(&Kind::ALL, seed);
        trial.rig.config.archive.bytes = Some(0);
        trial.add_volume();
        trial.rig.config.shards = 2;
        trial
    }

    pub fn run(mut self) {
        for _ in 0..self.random.usize(1..6) {
            let has_stopped = self.live_through_faults();
            self.ledger.get().note_crash();
            self.rig.disk.set_faults(Faults::default());
            self.rig.disk.set_capacity(1 << 40);
            if self.random.u8(..3) > 0 {
                println!("the power is cut");
                self.rig.disk.cut_power();
            }
            // An audit flushes the journal, which would hide the lack of that flush in recovery.
            if !self.was_damaged && self.random.bool() {
                self.audit();
            }
            if has_stopped && self.random.u8(..3) == 0 {
                self.decay();
            }
        }
        self.rig.config.shards = self.random.usize(1..4);
        self.drain();
    }

    /// Cuts the power at a step of one fixed life. Gives how many steps there were.
    pub fn crash_at(mut self, step: u64, faults: Faults) -> u64 {
        self.rig.disk.set_faults(faults);
        // With the sink off at first, the second boot has a backlog to recover and to reshard.
        for (shards, is_sink_on, budget) in [(2, false, 25), (1, true, 5)] {
            self.rig.config.shards = shards;
            self.rig.plan = self.plan.clone();
            self.rig.plan.components.last_mut().unwrap().behaviour.take_if(|_| !is_sink_on);
            self.supply(budget, 2);
            let run = self.rig.launch(step.saturating_sub(self.rig.disk.steps()));
            drop(run.inspect(|run| _ = run.pass(ms(500))));
            self.ledger.get().note_crash();
            if self.rig.disk.steps() >= step {
                break;
            }
        }
        let steps = self.rig.disk.steps();
        self.rig.disk.cut_power();
        self.rig.disk.set_faults(Faults::default());
        self.audit();
        self.drain();
        steps
    }

    fn of(kinds: &[Kind], seed: u64) -> Trial {
        let (ledger, mut random) = (Shared::default(), fastrand::Rng::with_seed(!seed));
        let plan = flow::build(kinds, &ledger, &mut random);
        let rig = Rig::seeded(plan.clone(), 1, seed);
        Trial { rig, plan, ledger, random, was_full: false, was_damaged: false, has_named_damage: false }
    }

    fn supply(&self, sent: u64, polled: u64) {
        let ledger = &mut *self.ledger.get();
        ledger.budget = sent;
        ledger.polled += polled;
    }

    fn add_volume(&mut self) {
        let volumes = &mut self.rig.config.volumes;
        let roles = Roles { journal: self.random.bool(), content: true, provenance: self.random.bool() };
        volumes.push(VolumeConfig { path: ["/a", "/b", "/c"][volumes.len()].into(), roles });
    }

    /// Says whether it ended with a clean stop.
    fn live_through_faults(&mut self) -> bool {
        let random = &mut self.random;
        self.rig.config.shards = random.usize(1..4);
        self.rig.plan = self.plan.clone();
        for component in &mut self.rig.plan.components[2..] {
            component.behaviour.take_if(|_| random.u8(..5) == 0);
        }
        let (sent, polled) = (random.u64(..80), random.u64(..8));
        self.supply(sent, polled);
        if self.rig.config.volumes.len() < 3 && self.random.u8(..4) == 0 {
            self.add_volume();
        }
        if self.random.u8(..8) == 0 {
            self.inflict_faults();
        }
        let crash_after = if self.random.bool() { u64::MAX } else { 1 << self.random.u8(5..12) };
        let Ok(run) = self.rig.launch(self.random.u64(crash_after / 2..crash_after)) else { return false };
        for _ in 0..self.random.usize(1..5) {
            run.machine.run_until(ms(1 << self.random.u8(4..10)), || run.failure().is_some());
            // Nothing waits for a change, so a fault, a stop or a crash can come at any step of it.
            for _ in 0..self.random.usize(..3) {
                run.begin_change(edits::vary(&self.plan, &mut self.random));
            }
            match self.random.u8(..6) {
                0 | 1 => self.inflict_faults(),
                2 => self.rig.disk.set_faults(Faults::default()),
                3 => run.machine.step_wall_clock(self.random.i64(-(1 << 40)..1 << 40)),
                _ => {}
            }
        }
        let has_stopped = self.random.u8(..3) == 0 && run.engine.health().is_ready && run.try_stop();
        println!(
            "{} shards; stopped: {has_stopped}; {:?} {:?}",
            self.rig.config.shards,
            run.failure(),
            run.machine.halted()
        );
        self.check_health(&run);
        has_stopped
    }

    fn inflict_faults(&mut self) {
        let random = &mut self.random;
        if random.u8(..5) == 0 {
            self.was_full = true;
            return self.rig.disk.set_capacity(random.u64(256 << 10..3 << 20));
        }
        let only = *random.choice(&["", "", ".content", ".swap", ".checkpoint", "provenance", "/b"]).unwrap();
        let mut share = || *random.choice(&[0.0, 0.0, 0.01, 0.2, 1.0]).unwrap();
        let (write_errors, read_errors, space_errors, short_transfers) = (share(), share(), share(), share());
        let faults = Faults { only, write_errors, read_errors, space_errors, short_transfers, ..Faults::default() };
        println!("{faults:?}");
        self.rig.disk.set_faults(faults);
    }

    /// Flips a bit that is in use, or loses a file.
    fn decay(&mut self) {
        let kind =
            *self.random.choice(&[".content", ".content", ".swap", ".journal", ".checkpoint", ".events"]).unwrap();
        let Some(path) = self.random.choice(self.rig.files(kind)) else { return };
        let used: Vec<usize> =
            (self.rig.disk.read(&path).iter().zip(0..)).filter(|it| *it.0 != 0).map(|it| it.1).collect();
        match self.random.choice(used) {
            Some(offset) if kind == ".journal" || self.random.u8(..8) > 0 => self.rig.flip_bit(&path, offset),
            _ => self.rig.disk.tamper(&path, None),
        }
        println!("{path:?} is damaged");
        self.was_damaged = true;
    }

    fn check_health(&mut self, run: &Run) {
        let health = run.engine.health();
        assert!(!health.failing.iter().any(|failing| failing.1.contains("panic")), "{:?}", health.failing);
        assert!(self.was_damaged || (health.damage.is_empty() && health.quarantined == 0), "{health:?}");
        assert_eq!(self.ledger.get().corruptions, [""; 0]);
        self.has_named_damage |= !health.damage.is_empty();
    }

    /// Gives the audit, and how many bytes are accounted for.
    fn audit(&mut self) -> (Audit, u64) {
        let audit = self.rig.inspect(Audit::take);
        let into_reader = |queue: u64| {
            let mut readers = self.plan.connections.iter().filter(|connection| connection.id.contains("/read-"));
            readers.any(|connection| storage_key(&connection.id) == queue)
        };
        let queued = audit.queued.iter().filter(|(_, queued)| !into_reader(queued.0));
        let queued: Vec<_> = queued.map(|(id, queued)| (*id, queued.1.clone())).collect();
        let bytes = self.ledger.get().balance(&queued).unwrap();
        if !self.was_full {
            audit.check_provenance();
        }
        (audit, bytes)
    }

    fn drain(&mut self) {
        self.rig.plan = self.plan.clone();
        self.supply(3, 1);
        let run = self.rig.boot();
        let last_polled = Ledger::FIRST_POLLED + self.ledger.get().polled - 1;
        run.until(|| self.ledger.get().budget == 0 && self.ledger.get().acknowledged.contains(&last_polled));
        let last_sent = self.ledger.get().next_message - 1;
        run.until(|| self.ledger.get().acknowledged.contains(&last_sent)).pass(ms(200)).until(|| run.all_queued() == 0);
        assert!(run.try_stop(), "{}", run.describe());
        self.check_health(&run);
        drop(run);
        if self.was_damaged {
            let balance = self.ledger.get().balance(&[]);
            return assert!(self.has_named_damage || balance.is_ok(), "no damage was named, and yet: {balance:?}");
        }
        let (audit, bytes) = self.audit();
        for counter in self.plan.components.iter().filter(|component| component.name.starts_with("Count")) {
            let counts = audit.state.iter().filter(|(key, _)| key.0 == storage_key(&counter.id));
            assert_eq!(counts.map(|(_, count)| flow::number(Some(count))).sum::<u64>(), bytes, "the state is wrong");
        }
    }
}
