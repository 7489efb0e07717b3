//! What the members of a stateless group see of the transaction that they work in.

use penstock_storage::Signal;
use std::cell::{Cell, RefCell};
use std::fmt;
use std::rc::Rc;

#[derive(Default)]
pub(crate) struct Chamber {
    /// A member has done something, or the group has.
    pub changed: Signal,
    /// It is the group's only one, so all of the members' state is on its shard.
    pub is_pinned: bool,
    /// The tickets that the members hold.
    pub parked: Cell<u64>,
    /// The keys of the failure ports.
    pub(super) failure_ports: Vec<u64>,
    /// The FlowFiles in it are on their way out through a failure port.
    pub(super) is_diverting: Cell<bool>,
    /// The draft is being published, or has been abandoned.
    pub(super) is_shut: Cell<bool>,
    is_busy: Cell<bool>,
    has_source_commits: Cell<bool>,
    fault: RefCell<Option<Fault>>,
    verdict: RefCell<Rc<Verdict>>,
    /// How often sources have been let in, how many of their commits wait for the next time, and how many are entering.
    openings: Cell<u64>,
    knocking: Cell<usize>,
    entering: Cell<usize>,
}

/// Why a transaction fails.
pub(crate) enum Fault {
    /// With its key and its name.
    FailurePort(u64, String),
    Other(String),
    Stopped,
}

/// The sequence number under which a transaction was published. One that fails never gets any.
#[derive(Default)]
pub(crate) struct Verdict {
    sequence: Cell<Option<u64>>,
    given: Signal,
}

/// A source's commit, from when it asks to enter until it has.
pub(crate) struct Knock<'a>(&'a Chamber, u64);

impl Chamber {
    pub(super) fn new(is_pinned: bool, failure_ports: Vec<u64>) -> Chamber {
        Chamber { is_pinned, failure_ports, ..Chamber::default() }
    }

    /// Waits until a member may commit. A source's FlowFiles wait for a transaction that wants more.
    pub async fn enter(&self, is_source: bool) -> Option<Knock<'_>> {
        let knock = is_source.then(|| {
            self.knocking.update(|count| count + 1);
            self.changed.notify();
            Knock(self, self.openings.get())
        });
        let is_let_in = || knock.as_ref().is_none_or(|knock| knock.1 < self.openings.get());
        self.changed.until(|| is_let_in() && !self.is_shut.get()).await;
        self.has_source_commits.update(|had| had || is_source);
        knock
    }

    pub fn verdict(&self) -> Rc<Verdict> {
        self.verdict.borrow().clone()
    }

    pub fn committed(&self, member: u64, name: &str) {
        if self.failure_ports.contains(&member) && !self.is_diverting.get() {
            self.fail(Fault::FailurePort(member, name.into()));
        }
        self.changed.notify();
    }

    /// Fails the transaction, if there is one.
    pub fn fail(&self, fault: Fault) {
        if self.is_busy.get() {
            self.fault.borrow_mut().get_or_insert(fault);
            self.changed.notify();
        }
    }

    pub(super) fn begin(&self) {
        self.is_busy.set(true);
    }

    pub(super) fn is_knocked_at(&self) -> bool {
        self.knocking.get() > 0
    }

    pub(super) fn has_source_commits(&self) -> bool {
        self.has_source_commits.get()
    }

    /// Lets in the commits that wait now.
    pub(super) async fn open(&self) {
        self.openings.update(|count| count + 1);
        self.entering.set(self.knocking.take());
        self.changed.notify();
        self.changed.until(|| self.entering.get() == 0).await;
    }

    pub(super) fn take_fault(&self) -> Result<(), Fault> {
        self.fault.take().map_or(Ok(()), Err)
    }

    pub(super) fn succeed(&self, sequence: u64) {
        let verdict = self.verdict.take();
        verdict.sequence.set(Some(sequence));
        verdict.given.notify();
        self.fault.take();
        for flag in [&self.is_busy, &self.is_shut, &self.is_diverting, &self.has_source_commits] {
            flag.set(false);
        }
        self.changed.notify();
    }
}

impl Verdict {
    pub async fn sequence(&self) -> u64 {
        self.given.until(|| self.sequence.get().is_some()).await;
        self.sequence.get().expect("waited for")
    }
}

impl Drop for Knock<'_> {
    fn drop(&mut self) {
        let Knock(chamber, opening) = *self;
        if opening < chamber.openings.get() { &chamber.entering } else { &chamber.knocking }.update(|count| count - 1);
        chamber.changed.notify();
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Fault::FailurePort(_, name) => write!(out, "a FlowFile reached the failure port {name}"),
            Fault::Other(cause) => out.write_str(cause),
            Fault::Stopped => out.write_str("the group was stopped"),
        }
    }
}
