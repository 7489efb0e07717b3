//! What went wrong with a database, and whether trying again can help.

use penstock_api::Error;
use std::fmt::Display;

pub type Outcome<T> = Result<T, Failure>;

pub struct Failure {
    pub cause: Cause,
    pub error: Error,
    /// The database's own number for the error.
    pub code: Option<i32>,
    /// Its SQLSTATE.
    pub state: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// The statement or its values are at fault.
    Refused,
    /// A deadlock, a lost connection or the like.
    Transient,
    /// It took longer than it may.
    Late,
    /// Nothing was tried: there is no connection to be had, or the node's own storage failed.
    Unavailable,
}

impl Failure {
    pub fn new(cause: Cause, message: impl Display) -> Failure {
        let is_data = matches!(cause, Cause::Refused | Cause::Late);
        let error = if is_data { Error::data(message) } else { Error::retry(message) };
        Failure { cause, error, code: None, state: None }
    }

    pub fn refused(message: impl Display) -> Failure {
        Failure::new(Cause::Refused, message)
    }

    pub fn context(self, doing: impl Display) -> Failure {
        Failure { error: self.error.context(doing), ..self }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        let cause = if error.is_data() { Cause::Refused } else { Cause::Unavailable };
        Failure { cause, error, code: None, state: None }
    }
}

/// For a component with no `retry` relationship, where a transient failure leaves the FlowFile queued.
impl From<Failure> for Error {
    fn from(failure: Failure) -> Error {
        failure.error
    }
}
