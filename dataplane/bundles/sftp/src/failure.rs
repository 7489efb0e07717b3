//! Why a request failed.

use crate::protocol::{NO_SUCH_FILE, PERMISSION_DENIED, Refusal};
use penstock_api::Error;
use std::fmt::Display;

pub type Outcome<T> = Result<T, Failure>;

pub struct Failure {
    pub cause: Cause,
    pub error: Error,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    NotFound,
    Denied,
    /// The connection is of no more use.
    Broken,
    Other,
}

impl Failure {
    pub fn of(refusal: Refusal, doing: impl Display) -> Failure {
        let cause = match refusal {
            Refusal::Status(NO_SUCH_FILE, _) => Cause::NotFound,
            Refusal::Status(PERMISSION_DENIED, _) => Cause::Denied,
            Refusal::Status(..) => Cause::Other,
            Refusal::Broken(_) => Cause::Broken,
        };
        let error = match refusal {
            Refusal::Status(_, message) => Error::data(format_args!("the server says {message:?}")),
            Refusal::Broken(message) => Error::data(message),
        };
        Failure { cause, error: error.context(doing) }
    }
}

impl<E> From<E> for Failure
where
    Error: From<E>,
{
    fn from(error: E) -> Failure {
        Failure { cause: Cause::Other, error: error.into() }
    }
}
