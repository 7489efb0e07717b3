//! One running copy of a stateless group's members, with queues and a store of its own.

use super::{Chamber, Fault, Stateless};
use crate::queue::{Entry, Gauge, Post, Queue};
use crate::shard::Shard;
use crate::station::Station;
use crate::{ConnectionPlan, Context, Parked, Placement};
use futures_lite::future::or;
use penstock_storage::{Record, Slot, Transaction};
use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// Dropping it cuts the members off, and abandons their work.
pub(super) struct Works {
    outer: Rc<Shard>,
    inner: Rc<Shard>,
    settings: Stateless,
    stations: Vec<Rc<Station>>,
    /// The queues before the members, each with its member's key and its station, if that runs.
    queues: Vec<(Rc<Queue>, u64, Option<Rc<Station>>)>,
    /// Where FlowFiles wait that are to leave the group.
    exits: Vec<Rc<Queue>>,
    are_sources_stopped: Cell<bool>,
}

impl Works {
    pub fn build(cx: &Context) -> Works {
        let (outer, layout) = (cx.station().shard.clone(), cx.station().shard.engine.layout());
        let group = layout.plan.components.iter().find(|component| component.id == cx.id());
        let settings = group.and_then(|group| group.stateless.clone()).expect("a group stops before its plan goes");
        let failure_ports = settings.failure_ports.iter().map(|port| layout.components[*port].key).collect();
        let chamber = Chamber::new(cx.station().behaviour.placement == Placement::OneShard, failure_ports);
        let inner = outer.enclosed(chamber, settings.is_in_memory);

        let mut members: HashMap<usize, (Rc<Post>, Vec<_>, Vec<_>)> =
            settings.members.iter().map(|member| (*member, Default::default())).collect();
        let mut exits = vec![];
        for plan in &layout.plan.connections {
            let post =
                |end: Option<usize>| end.and_then(|end| members.get(&end)).map(|it| it.0.clone()).unwrap_or_default();
            let twin = |source, destination| {
                // Back pressure would only stall a transaction, which ends when its queues are empty.
                let plan =
                    ConnectionPlan { max_count: u64::MAX, max_bytes: u64::MAX, expiration: None, ..plan.clone() };
                Rc::new(Queue::new(&plan, Arc::new(Gauge::new(1)), 0, [post(source), post(destination)]))
            };
            let leaves = settings.outlets.contains(&plan.source);
            let exit = leaves.then(|| twin(Some(plan.source), None));
            let way_in = members.contains_key(&plan.destination);
            let way_in = way_in.then(|| twin(Some(plan.source).filter(|_| !leaves), Some(plan.destination)));
            members.entry(plan.source).and_modify(|member| member.2.extend(exit.clone().or(way_in.clone())));
            members.entry(plan.destination).and_modify(|member| member.1.extend(way_in));
            exits.extend(exit);
        }
        let (mut stations, mut queues) = (vec![], vec![]);
        for (place, (post, inputs, outputs)) in settings.members.iter().filter_map(|it| members.remove_entry(it)) {
            let common = &layout.components[place];
            let station =
                common.plan.behaviour.as_ref().map(|_| Station::new(&inner, common, post, inputs.clone(), outputs));
            queues.extend(inputs.into_iter().map(|queue| (queue, common.key, station.clone())));
            stations.extend(station);
        }
        let is_awaited = outer.engine.starting.load(Relaxed) > 0;
        stations.iter().for_each(|station| station.start(is_awaited));
        Works { outer, inner, settings, stations, queues, exits, are_sources_stopped: Cell::new(false) }
    }

    pub fn chamber(&self) -> &Chamber {
        self.inner.chamber.as_ref().expect("the shard is enclosed")
    }

    pub fn timeout(&self) -> Duration {
        self.settings.timeout
    }

    /// Whether a member has started a transaction by itself, as one with a timer does.
    pub fn has_begun(&self) -> bool {
        self.inner.store.has_steps()
    }

    pub fn is_drained(&self) -> bool {
        self.waiting() == 0
    }

    /// Whether all that is left is held by members that wait for more, as a merge does.
    pub fn is_starved(&self) -> bool {
        let is_idle = |(queue, _, station): &(Rc<Queue>, u64, Option<Rc<Station>>)| {
            queue.level().count() == 0 || station.as_ref().is_some_and(|station| station.wants_input.get())
        };
        self.waiting() == self.chamber().parked.get() && self.queues.iter().all(is_idle)
    }

    /// Whether the group is stopped, and its sources have handed in what they had.
    pub fn is_done(&self, cx: &Context) -> bool {
        cx.is_stopping() && self.sources().all(|source| !source.is_running())
    }

    /// Whether there is input or a source's commit, and room for what may come of it.
    pub fn has_callers(&self, cx: &Context) -> bool {
        self.may_open(cx) || (!cx.is_stopping() && cx.try_input().is_some())
    }

    pub async fn wait_for_more(&self, cx: &Context) {
        // Nothing tells of room downstream, or of a source's end.
        let look_again = async {
            match self.chamber().is_knocked_at() || cx.is_stopping() {
                true => cx.sleep(Duration::from_millis(2)).await,
                false => drop(cx.has_input().await),
            }
        };
        or(self.chamber().changed.next(), or(self.stop_sources_when_due(cx), look_again)).await;
    }

    pub async fn stop_sources_when_due(&self, cx: &Context) {
        if self.are_sources_stopped.get() {
            return std::future::pending().await;
        }
        cx.stopped().await;
        self.are_sources_stopped.set(true);
        self.sources().for_each(|source| source.stop());
    }

    /// Brings in the commits that sources have waiting, or else input. Says whether there was any.
    pub async fn admit(&self, inputs: &mut Vec<Parked>, cx: &Context) -> bool {
        let is_sources_turn = self.may_open(cx);
        let session =
            (!cx.is_stopping() && (!is_sources_turn || cx.random().is_multiple_of(2))).then(|| cx.try_input());
        if let Some(mut session) = session.flatten() {
            let before = inputs.len();
            while let Some(file) =
                (inputs.len() == before || self.settings.takes_batches).then(|| session.take()).flatten()
            {
                let ticket = inputs.push_mut(session.park(file));
                let key = cx.station().inputs[ticket.queue()].key;
                self.feed(
                    ticket,
                    &self.queues.iter().find(|queue| queue.0.key == key).expect("each input has a twin").0,
                );
            }
            cx.share_input();
            return inputs.len() > before;
        }
        if is_sources_turn {
            self.chamber().begin();
            self.chamber().open().await;
        }
        is_sources_turn
    }

    /// Puts the inputs of a failed transaction before its failure port.
    pub fn divert(&self, inputs: &[Parked], port: u64) {
        self.chamber().is_diverting.set(true);
        let queue = &self.queues.iter().find(|queue| queue.1 == port).expect("a FlowFile has reached it").0;
        inputs.iter().for_each(|ticket| self.feed(ticket, queue));
    }

    pub async fn publish(&self, inputs: &mut Vec<Parked>, cx: &Context) -> Result<(), Fault> {
        let (outer, station, mut left) = (&self.outer, cx.station(), vec![]);
        self.chamber().is_shut.set(true);
        let outcome = match self.has_begun() {
            true => self.inner.store.publish(|slot: Slot, _: &Record| left.push(slot)).await,
            false => Ok(0),
        };
        let sequence = outcome.map_err(|error| Fault::Other(error.to_string()))?;
        let tally = station.tally();
        for slot in left {
            let record = outer.store.record(slot);
            let queue = station.outputs.iter().find(|queue| queue.key == record.queue).expect("it waited at an exit");
            queue.offer(Entry::new(slot, &record, sequence), &record);
            tally.files_out.add(1);
            tally.bytes_out.add(record.content.size());
        }
        for exit in self.exits.iter().filter(|exit| exit.level().count() > 0) {
            exit.lanes.take();
            exit.release(exit.level().count(), exit.level().bytes.get());
        }
        for ticket in inputs.drain(..) {
            tally.files_in.add(1);
            tally.bytes_in.add(ticket.size());
            ticket.consume();
        }
        tally.commits.add(1);
        station.tell_neighbours();
        self.chamber().succeed(sequence);
        Ok(())
    }

    pub fn overdue(&self) -> Fault {
        let holding = self.queues.iter().filter(|queue| queue.0.level().count() > 0);
        let names: Vec<String> = holding.map(|queue| queue.0.name()).collect();
        Fault::Other(format!("after {:?} FlowFiles were still in {}", self.timeout(), names.join(", ")))
    }

    pub async fn roll_back(self) {
        self.chamber().is_shut.set(true);
        self.stations.iter().for_each(|station| station.cut_off());
        self.finished().await;
        record(self.outer.clone(), self.inner.store.abandon()).await;
    }

    /// The key of the failure port by which the inputs are to leave, if there is one that leads anywhere.
    pub fn way_out(&self, fault: &Fault) -> Option<u64> {
        let Fault::FailurePort(port, _) = *fault else { return None };
        self.stations.iter().any(|station| station.key == port && !station.outputs.is_empty()).then_some(port)
    }

    pub async fn stop(self) {
        self.stations.iter().for_each(|station| station.stop());
        self.finished().await;
    }

    async fn finished(&self) {
        for station in &self.stations {
            station.finished().await;
        }
    }

    fn may_open(&self, cx: &Context) -> bool {
        self.chamber().is_knocked_at() && (cx.is_stopping() || cx.try_begin().is_some())
    }

    fn feed(&self, ticket: &Parked, queue: &Queue) {
        let entry = ticket.entry();
        let slot = self.inner.store.borrow_input(entry.slot, entry.sequence);
        let record = self.inner.store.record(slot);
        queue.push(Entry::new(slot, &record, entry.sequence), &record);
        queue.tell_consumer();
    }

    fn waiting(&self) -> u64 {
        self.queues.iter().map(|queue| queue.0.level().count()).sum()
    }

    fn sources(&self) -> impl Iterator<Item = &Rc<Station>> {
        self.stations.iter().filter(|station| !station.has_upstream())
    }
}

impl Drop for Works {
    fn drop(&mut self) {
        self.chamber().is_shut.set(true);
        for station in &self.stations {
            station.cut_off();
            station.retire();
        }
        let sent = self.inner.store.abandon();
        if !sent.is_empty() {
            self.outer.host.spawn(Box::pin(record(self.outer.clone(), sent)));
        }
    }
}

async fn record(shard: Rc<Shard>, transactions: Vec<Transaction>) {
    for mut transaction in transactions {
        shard.persist(async || shard.store.commit(&mut transaction, |_, _| {}).await).await;
    }
}
