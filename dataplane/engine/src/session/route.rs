//! Sending FlowFiles on, or back: relationships, copies for each connection, retries and failures.

use super::{Fate, Session, Taken, Work};
use crate::error::Cause;
use crate::flowfile::{Family, Source};
use crate::station::Station;
use crate::{Backoff, Error, Event, FlowFile, MAX_ATTRIBUTE_BYTES, Relationship, Result};
use penstock_storage::Route;
use std::rc::Rc;

impl Session {
    /// Sends a FlowFile, with its copies and children, when the session commits.
    #[inline]
    pub fn route(&mut self, file: FlowFile, to: Relationship) {
        let (station, work) = (self.cx.station(), self.work.as_mut().expect("present until dropped"));
        work.unaccounted =
            work.unaccounted.checked_sub(1).expect("a FlowFile goes back to the session that it came from");
        if !station.plan().retry.relationships.is_empty() && work.should_retry(station, &file, to) {
            if work.has_derived {
                work.wants_retry = true;
            } else if let Some(taken) = work.close(&file, Fate::Gone) {
                taken.retry(station);
                // With a yield, what follows must not overtake it.
                work.room = if station.plan().retry.backoff == Backoff::Yield { 0 } else { work.room };
                return;
            }
        }
        work.send(station, file, to);
    }

    /// Puts a FlowFile that was taken back in its place, unedited. If it was penalized, others pass it meanwhile.
    pub fn requeue(&mut self, file: FlowFile) {
        let (station, work) = (self.cx.station(), self.work.as_mut().expect("present until dropped"));
        let penalty_ends_ms = station.shard.uptime_ms(self.cx.now().saturating_add(station.plan().penalty));
        let taken = work.close(&file, Fate::Gone).expect("only a FlowFile that was taken can be requeued");
        taken.entry.penalized_until_ms = if file.is_penalized { penalty_ends_ms } else { 0 };
        station.shard.put_back(&station.inputs[taken.queue], taken.entry);
        work.unaccounted -= 1;
    }

    /// Routes a FlowFile that was taken as a processor's result does. Says whether to go on with the batch.
    #[inline]
    pub fn conclude(&mut self, file: FlowFile, outcome: Result<Relationship>) -> bool {
        match outcome {
            Ok(to) if !file.exceeds_attribute_limit() => {
                self.route(file, to);
                true
            }
            Ok(_) => self.fail(file, too_many_attributes()),
            Err(error) => self.fail(file, error),
        }
    }

    #[cold]
    fn fail(&mut self, mut file: FlowFile, error: Error) -> bool {
        let cx = self.cx.clone();
        let station = cx.station();
        file.undo();
        if error.cause() != Cause::Stopped {
            station.bulletin(true, format_args!("FlowFile {}: {error}", file.uuid()));
        }
        match (error.cause(), station.behaviour.failure) {
            (Cause::Data, Some(failure)) => {
                // Otherwise a loop would try it again at once, for ever.
                file.is_penalized = station.behaviour.calls_out || station.loops_back(failure);
                if let Some((key, value)) = error.attribute() {
                    file.set(*key, value);
                }
                self.route(file, failure);
            }
            (Cause::Data | Cause::Retry, _) => {
                station.fail_transaction(&error);
                file.penalize();
                self.requeue(file);
            }
            (Cause::Storage | Cause::Stopped, _) => {
                station.fail_transaction(&error);
                let is_damaged = file.content().is_damaged();
                self.requeue(file);
                if !is_damaged {
                    cx.back_off();
                    return false;
                }
            }
        }
        true
    }
}

impl Work {
    fn should_retry(&self, station: &Station, file: &FlowFile, to: Relationship) -> bool {
        let retry = &station.plan().retry;
        let members = file.family.iter().flat_map(|family| {
            family
                .members
                .iter()
                .map(|member| member.0)
                .chain(family.spilled.iter().map(|spilled| spilled.relationship))
        });
        let tries = match file.source {
            Source::Taken { place, .. } if !self.has_derived => {
                self.taken.get(place as usize).map(|taken| taken.entry.retries)
            }
            _ if self.has_derived => {
                self.taken.iter().filter(|taken| taken.fate != Fate::Gone).map(|taken| taken.entry.retries).max()
            }
            _ => None,
        };
        tries.is_some_and(|tries| tries < retry.attempts)
            && members.chain([to]).any(|to| retry.relationships.contains(&to))
    }

    #[inline]
    fn send(&mut self, station: &Station, mut file: FlowFile, to: Relationship) {
        let [route, more @ ..] = station.routes(to) else { unreachable!("every relationship has a route") };
        for route in more {
            let mut clone = file.descendant(file.content().clone(), true);
            clone.is_penalized = file.is_penalized;
            self.place(clone, route);
        }
        let (id, family) = (file.id(), file.family.take());
        self.place(file, route);
        if let Some(family) = family {
            self.send_family(station, id, *family);
        }
    }

    fn send_family(&mut self, station: &Station, id: u64, family: Family) {
        for (event, detail) in &family.events {
            self.transaction.fact(*event, id..id + 1, &[], detail);
        }
        for spilled in family.spilled {
            let count: u64 = spilled.ids.iter().map(|ids| ids.end - ids.start).sum();
            spilled.ids.iter().for_each(|ids| self.transaction.fact(Event::Fork, ids.clone(), &[id], ""));
            match spilled.block {
                Some(block) => {
                    self.transaction.publish(block, &family.overlay, &spilled.route);
                    (self.files_out, self.bytes_out) = (self.files_out + count, self.bytes_out + spilled.content_bytes);
                    self.room -= count as i64;
                }
                None => spilled.ids.into_iter().for_each(|ids| self.transaction.fact(Event::Drop, ids, &[], "")),
            }
        }
        // What children inherited, and the same with the overlay.
        let mut overlaid: Option<(Rc<str>, Rc<str>)> = None;
        for (to, mut member) in family.members {
            if !family.overlay.is_empty() && matches!(member.source, Source::New { is_clone: false, .. }) {
                let shared = Rc::make_mut(&mut member.record).attributes.shared.get_or_insert_default();
                let known = overlaid.take().filter(|known| Rc::ptr_eq(&known.0, shared));
                let known = known.unwrap_or_else(|| (shared.clone(), [&**shared, &family.overlay].concat().into()));
                *shared = overlaid.insert(known).1.clone();
            }
            self.send(station, member, to);
        }
    }

    #[inline]
    fn place(&mut self, file: FlowFile, route: &Rc<Route>) {
        if file.exceeds_attribute_limit() {
            self.refusal = Some(too_many_attributes());
        }
        if route.queue.is_some() {
            self.files_out += 1;
            self.bytes_out += file.size();
            self.penalized.extend(file.is_penalized.then(|| file.id()));
        }
        match file.source {
            Source::Taken { .. } => {
                let slot = self.close(&file, Fate::Routed).expect("it was taken").entry.slot;
                self.transaction.update(slot, file.edits, file.content, route);
            }
            Source::New { parent, is_clone } => {
                self.room -= 1;
                self.transaction.create(file.into_record(), parent.map(u64::from), is_clone, route);
            }
        }
    }
}

impl Taken {
    /// Puts it back for another attempt, after a wait that doubles each time.
    pub(super) fn retry(&mut self, station: &Station) {
        let (plan, now) = (station.plan(), station.shard.host.now());
        let doubled = |wait: std::time::Duration| {
            wait.saturating_mul(1 << self.entry.retries.min(30)).min(plan.retry.max_backoff)
        };
        match plan.retry.backoff {
            Backoff::Penalize => {
                self.entry.penalized_until_ms = station.shard.uptime_ms(now.saturating_add(doubled(plan.penalty)))
            }
            Backoff::Yield => station.common().turns.yield_until(now.saturating_add(doubled(plan.yield_duration))),
        }
        self.entry.retries += 1;
        self.fate = Fate::Gone;
        station.shard.put_back(&station.inputs[self.queue], self.entry);
    }
}

fn too_many_attributes() -> Error {
    Error::data(format_args!("a FlowFile's attributes are limited to {} MB", MAX_ATTRIBUTE_BYTES >> 20))
}
