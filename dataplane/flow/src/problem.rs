//! What is wrong with a flow, and where.

use std::cell::RefCell;
use std::fmt;

use crate::Place;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The component's path of names, such as `Group/Name`, or `flow` for the file as a whole.
    pub component: String,
    /// The id of the processor, service or port, if the problem keeps only that from running.
    pub id: Option<String>,
    pub kind: Kind,
    pub message: String,
    pub at: Option<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Penstock lacks it.
    Unsupported,
    /// A secret, a file or an outside service must be supplied.
    Environment,
    Invalid,
}

impl Problem {
    /// An empty `component` is the root group's path, and so stands for the flow.
    pub fn new(component: &str, kind: Kind, message: impl Into<String>, at: Place) -> Self {
        let component = if component.is_empty() { "flow" } else { component };
        Self { component: component.to_owned(), id: None, kind, message: message.into(), at: at.known() }
    }
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unsupported => "unsupported",
            Self::Environment => "environment",
            Self::Invalid => "invalid",
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(at) = self.at {
            write!(f, "{at}: ")?;
        }
        write!(f, "{}: {}", self.component, self.message)
    }
}

/// Collects problems through a shared reference, since the readers of nested components are alive together.
#[derive(Default)]
pub(crate) struct Report {
    problems: RefCell<Vec<Problem>>,
    notes: RefCell<Vec<Problem>>,
    subject: RefCell<Option<String>>,
}

impl Report {
    pub fn problem(&self, component: &str, kind: Kind, at: Place, message: impl Into<String>) {
        let id = self.subject.borrow().clone();
        self.problems.borrow_mut().push(Problem { id, ..Problem::new(component, kind, message, at) });
    }

    /// Sets the [`Problem::id`] of what is reported from now on, and gives the one before.
    pub fn turn_to(&self, id: Option<&str>) -> Option<String> {
        self.subject.replace(id.map(str::to_owned))
    }

    pub fn invalid(&self, component: &str, at: Place, message: impl Into<String>) {
        self.problem(component, Kind::Invalid, at, message);
    }

    pub fn note(&self, component: &str, at: Place, message: impl Into<String>) {
        self.notes.borrow_mut().push(Problem::new(component, Kind::Unsupported, message, at));
    }

    /// The problems and the notes, each in the order of the file.
    pub fn finish(self) -> (Vec<Problem>, Vec<Problem>) {
        let sorted = |list: RefCell<Vec<Problem>>| {
            let mut list = list.into_inner();
            list.sort_by_key(|problem| problem.at);
            list.dedup();
            list
        };
        (sorted(self.problems), sorted(self.notes))
    }
}
