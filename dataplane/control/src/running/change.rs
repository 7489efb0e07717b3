//! From a draft to the next snapshot and its plan. Nothing here touches the running node.

use super::audit::{Entry, Operation};
use super::saved::Saved;
use super::snapshot::{Item, RunState, Snapshot};
use super::vault::Vault;
use super::{Setup, rights};
use crate::Caller;
use crate::refusal::{Refusal, Result};
use axum::http::StatusCode;
use penstock_engine::{Plan, Schedule};
use penstock_flow::{Change, Flow, Parts, Problem, What, build, diff, read, write_yaml};
use std::collections::BTreeSet;

/// The flow as someone wants it to be.
pub struct Draft {
    pub flow: Flow,
    /// The ids of the processors and ports that are enabled, and are not to run.
    pub stopped: BTreeSet<String>,
    /// A stopped processor that is to run once.
    pub once: Option<String>,
    /// What the request is about, whose revision rises even if nothing changes, and the client that sent it.
    pub subject: Option<(String, Option<String>)>,
    pub(super) file_digest: String,
    /// Set for an undo, to the version that a further undo goes to.
    pub(super) undoing: Option<Option<u64>>,
    /// The types have changed and the flow has not, so what can no longer run is left out, as at a start.
    pub(super) has_new_types: bool,
}

impl Snapshot {
    pub fn draft(&self) -> Draft {
        let (stopped, file_digest) = (self.saved.stopped.clone(), self.saved.file_digest.clone());
        Draft {
            flow: self.flow.clone(),
            stopped,
            once: None,
            subject: None,
            file_digest,
            undoing: None,
            has_new_types: false,
        }
    }
}

/// `caller` is `None` at a start, when what cannot run is left out, since there is no flow to keep instead.
pub fn prepare(
    setup: &Setup,
    vault: &Vault,
    before: &Snapshot,
    draft: Draft,
    caller: Option<&Caller>,
) -> Result<(Snapshot, Plan)> {
    let Draft { mut flow, stopped, once, subject, file_digest, undoing, has_new_types } = draft;
    let yaml = write_yaml(&flow);
    let is_edit = yaml != before.saved.yaml;
    if is_edit && caller.is_some() {
        // What runs is what the next start will read.
        let reading = read(yaml.as_bytes());
        refuse_any(reading.problems.iter())?;
        let ids = |flow: &Flow| BTreeSet::from_iter(flow.elements().iter().map(|it| it.1.id().to_owned()));
        let read_back = reading.flow.filter(|it| ids(it) == ids(&flow));
        flow = read_back.ok_or_else(|| Refusal::invalid("The flow cannot be saved whole with this change."))?;
    }
    let saved = Saved { yaml, stopped, file_digest, ..before.saved.clone() };
    let mut next = Snapshot::unbuilt(saved, flow, Parts::default(), setup);
    let changes = if is_edit { diff(&before.flow, &next.flow, &setup.registry) } else { vec![] };
    // Building a component may read the files that it names, so the rights come first.
    caller.map_or(Ok(()), |caller| rights::check(caller, before, &next, &changes, &setup.registry))?;
    let built = build(&next.flow, setup.environment(), &before.parts);
    refuse_any(built.problems.iter().filter(|problem| problem.id.is_none()))?;
    next.settle(built.parts, built.problems);
    if caller.is_some() && !has_new_types {
        let was_held_up = |item: &Item<'_>| before.get(item.native()).is_some_and(Item::is_held_up);
        let broken = next.held_up().find(|item| !was_held_up(item));
        broken.or(once.as_ref().and_then(|id| next.get(id))).map_or(Ok(()), must_be_valid)?;
    }
    let mut plan = built.plan;
    // At a start this is a flag that is missing.
    let status = if caller.is_some() { StatusCode::CONFLICT } else { StatusCode::PRECONDITION_REQUIRED };
    penstock_remote::attach(&mut plan, setup.site.clone()).map_err(|cause| Refusal::new(status, cause))?;
    for component in plan.components.iter_mut().filter(|component| next.saved.stopped.contains(&component.id)) {
        match once.as_ref() == Some(&component.id) {
            true => component.schedule = Schedule::Once,
            false => component.behaviour = None,
        }
    }

    let switched: Vec<_> =
        next.items().filter_map(|item| Some((item, switch(before.get(item.native())?, item)?))).collect();
    let mut touched: BTreeSet<String> = changes.iter().map(|change| change.id.clone()).collect();
    touched.extend(switched.iter().map(|(item, _)| item.native().to_owned()));
    let user = caller.map_or("the flow's file", |caller| &caller.identity);
    let mut actions: Vec<_> = changes.iter().flat_map(|change| entries(user, change, before, &next)).collect();
    actions.extend(switched.into_iter().map(|(item, operation)| Entry::about(user, operation, item)));
    actions.extend(once.and_then(|id| next.get(&id)).map(|item| Entry::about(user, Operation::RunOnce, item)));
    if caller.is_some() {
        next.revise(before, touched, subject, user);
    }
    if is_edit || !actions.is_empty() || next.saved.file_digest != before.saved.file_digest {
        let saved = &mut next.saved;
        saved.version += 1;
        saved.actions = if before.saved.version == 0 { vec![] } else { actions };
        if is_edit {
            saved.previous = undoing.unwrap_or((before.saved.version > 0).then_some(before.saved.flow_version));
            saved.flow_version = saved.version;
            before.saved.keep(&setup.data).map_err(Refusal::unavailable)?;
        }
        saved.seal(vault);
    } else if !vault.is_current(&next.saved.sealed) {
        next.saved.seal(vault);
    }
    plan.source = next.saved.sealed.clone();
    Ok((next, plan))
}

pub fn refuse_any<'a>(problems: impl Iterator<Item = &'a Problem>) -> Result<()> {
    let lines: Vec<_> = problems.map(|problem| format!("{}: {}", problem.component, problem.message)).collect();
    if lines.is_empty() { Ok(()) } else { Err(Refusal::invalid(lines.join("\n"))) }
}

fn must_be_valid(item: Item<'_>) -> Result<()> {
    match item.problems() {
        [] => Ok(()),
        problems => Err(Refusal::conflict(format_args!(
            "`{}` would be on, but cannot run: {}. Mend that, or leave it off until it is mended.",
            item.path(),
            problems.join("; ")
        ))),
    }
}

/// Enabling and disabling are settings, which the differences show.
fn switch(was: Item<'_>, item: Item<'_>) -> Option<Operation> {
    let runs = |item: Item<'_>| item.can_be_stopped() && item.state() == RunState::Running;
    (runs(was) != runs(item)).then(|| if runs(item) { Operation::Start } else { Operation::Stop })
}

/// What comes or goes with its group is not listed apart from it.
fn entries(user: &str, change: &Change, before: &Snapshot, next: &Snapshot) -> Vec<Entry> {
    let (own, other) = if change.what == What::Removed { (before, next) } else { (next, before) };
    let Some(item) = own.get(&change.id) else { return vec![] };
    match &change.what {
        What::Changed(differences) => {
            let entry = |difference: &penstock_flow::Difference| match (difference.setting.as_str(), item.state()) {
                ("position", _) => Entry::about(user, Operation::Move, item),
                ("enabled", RunState::Disabled) => Entry::about(user, Operation::Disable, item),
                ("enabled", _) => Entry::about(user, Operation::Enable, item),
                _ => Entry { difference: Some(difference.clone()), ..Entry::about(user, Operation::Configure, item) },
            };
            differences.iter().map(entry).collect()
        }
        _ if item.parent().is_some_and(|parent| other.get(parent.native()).is_none()) => vec![],
        What::Added => vec![Entry::about(user, Operation::Add, item)],
        What::Removed => vec![Entry::about(user, Operation::Remove, item)],
    }
}
