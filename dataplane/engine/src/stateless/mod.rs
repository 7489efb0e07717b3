//! Stateless groups: components whose work on some input takes effect as a whole, or not at all.
//!
//! A group's members run in a [`Works`], against a draft of the store. The group's own component feeds it, and publishes
//! the draft once the queues inside are empty. To roll back, it cuts the members off where they stand and builds them
//! again, so that nothing which they remember or have yet to acknowledge outlives the draft.

mod chamber;
mod state;
mod works;

pub(crate) use chamber::{Chamber, Fault, Verdict};
pub(crate) use state::Pins;

use crate::{Behaviour, ComponentPlan, Context, Driver, Instance, Parked, Placement, Plan, Result, Schedule};
use futures_lite::future::or;
use std::time::Duration;
use works::Works;

/// The settings of a stateless group. Numbers are places in [`Plan::components`].
#[derive(Clone, Debug, Default)]
pub struct Stateless {
    pub members: Vec<usize>,
    /// The members whose connections lead out of the group.
    pub outlets: Vec<usize>,
    /// The outlets at which a FlowFile fails its transaction, whose input then leaves by that outlet.
    pub failure_ports: Vec<usize>,
    /// The members that are not meant to run. The group runs only while all others can.
    pub dormant: Vec<usize>,
    /// The ids of any state that the members keep besides their own, and that nothing else uses.
    pub state_ids: Vec<String>,
    pub timeout: Duration,
    /// Content is stored only past a budget, or when it leaves the group.
    pub is_in_memory: bool,
    /// A transaction takes all input that is waiting, and not one FlowFile.
    pub takes_batches: bool,
}

impl Plan {
    /// Adds a stateless group, after its members and all connections. Its Concurrent Tasks are its transactions.
    pub fn enclose(&mut self, group: ComponentPlan, stateless: Stateless) -> usize {
        let mut is_fed = vec![false; self.components.len()];
        self.connections.iter().for_each(|it| is_fed[it.destination] |= it.source != it.destination);
        // State lives on one shard, and a source must not be run twice.
        let mut is_pinned = group.concurrent_tasks <= 1 || !stateless.state_ids.is_empty();
        let place = self.components.len();
        for member in &stateless.members {
            let (plan, is_fed) = (&mut self.components[*member], is_fed[*member]);
            is_pinned |= plan.behaviour.as_ref().is_some_and(|it| !is_fed || it.placement != Placement::EveryShard);
            plan.enclosure = Some(place);
            plan.concurrent_tasks = plan.concurrent_tasks.max(group.concurrent_tasks);
            plan.fingerprint =
                crate::storage_key(&format!("{} {} {}", plan.fingerprint, plan.concurrent_tasks, group.id));
            if is_fed {
                plan.schedule = Schedule::Timer(Duration::ZERO);
            }
        }
        let placement = if is_pinned { Placement::OneShard } else { Placement::EveryShard };
        let behaviour = Some(Behaviour { placement, ..Behaviour::new(|| Ok(Instance::driver(Group))) });
        self.add(ComponentPlan { behaviour, stateless: Some(stateless), ..group })
    }

    /// The component that runs a connection's end: its stateless group, if it has one.
    pub(crate) fn runner_of(&self, place: usize) -> usize {
        self.components[place].enclosure.unwrap_or(place)
    }

    /// Whether the connections from a component have queues that are stored.
    pub(crate) fn leads_out(&self, place: usize) -> bool {
        let group = self.components[place].enclosure.and_then(|group| self.components[group].stateless.as_ref());
        group.is_none_or(|group| group.outlets.contains(&place))
    }

    /// Whether a component gets a station of its own.
    pub(crate) fn runs(&self, component: &ComponentPlan) -> bool {
        let is_whole = |group: &Stateless| {
            group.members.iter().all(|it| self.components[*it].behaviour.is_some() || group.dormant.contains(it))
        };
        component.behaviour.is_some()
            && component.enclosure.is_none()
            && component.stateless.as_ref().is_none_or(is_whole)
    }
}

struct Group;

impl Driver for Group {
    async fn run(&self, cx: &Context) -> Result<()> {
        let is_pinned = cx.station().behaviour.placement == Placement::OneShard;
        for _ in 1..if is_pinned { 1 } else { cx.concurrent_tasks() } {
            let own = cx.clone();
            cx.spawn(async move { keep_working(&own).await });
        }
        keep_working(cx).await
    }
}

async fn keep_working(cx: &Context) -> Result<()> {
    let (mut inputs, mut diversion) = (vec![], None);
    loop {
        let works = Works::build(cx);
        let outcome = serve(&works, &mut inputs, diversion.take(), cx).await;
        let Err(fault) = outcome else {
            works.stop().await;
            return Ok(());
        };
        let is_from_source = works.chamber().has_source_commits();
        diversion = works.way_out(&fault).filter(|_| !inputs.is_empty());
        if !matches!(fault, Fault::Stopped) {
            cx.station().bulletin(diversion.is_none(), format_args!("a transaction was rolled back: {fault}"));
        }
        works.roll_back().await;
        if diversion.is_none() {
            let mut session = cx.session();
            for ticket in inputs.drain(..) {
                let mut file = session.resume(ticket);
                file.is_penalized = !matches!(fault, Fault::Stopped);
                session.requeue(file);
            }
        }
        let pause = if is_from_source { cx.station().plan().yield_duration } else { Duration::ZERO };
        if diversion.is_none() && !cx.pause(pause).await {
            return Ok(());
        }
    }
}

/// Runs transactions until the group is stopped, or one fails. The inputs are then those of that one.
async fn serve(works: &Works, inputs: &mut Vec<Parked>, diversion: Option<u64>, cx: &Context) -> Result<(), Fault> {
    if let Some(port) = diversion {
        works.divert(inputs, port);
        transact(works, inputs, cx).await?;
    }
    loop {
        cx.breathe().await;
        if works.has_begun() {
            transact(works, inputs, cx).await?;
        } else if works.is_done(cx) {
            return Ok(());
        } else if !works.has_callers(cx) {
            works.wait_for_more(cx).await;
        } else {
            let _permit = cx.permit().await;
            if works.admit(inputs, cx).await {
                transact(works, inputs, cx).await?;
            }
        }
    }
}

async fn transact(works: &Works, inputs: &mut Vec<Parked>, cx: &Context) -> Result<(), Fault> {
    let work = async {
        loop {
            works.chamber().take_fault()?;
            if works.is_drained() {
                return Ok(());
            }
            if !works.is_starved() {
                or(works.chamber().changed.next(), works.stop_sources_when_due(cx)).await;
            } else if !works.admit(inputs, cx).await {
                if works.is_done(cx) {
                    return Err(Fault::Stopped);
                }
                works.wait_for_more(cx).await;
            }
        }
    };
    works.chamber().begin();
    cx.within(works.timeout(), work).await.unwrap_or_else(|| Err(works.overdue()))?;
    works.publish(inputs, cx).await
}
