//! The question that every request asks.

use crate::{Error, Result};
use serde::{Deserialize, Serialize};

pub trait Authorizer: Send + Sync {
    /// `chain` has NiFi's names for a resource and then for each that it inherits from, such as `/data/processors/ID`
    /// and `/data/process-groups/ID`. The nearest that has a policy for the action decides, and with none it is no.
    ///
    /// As in NiFi, `/policies` and `/restricted-components` add up instead: any policy in the chain may allow. So the
    /// administrator of a group cannot be shut out from below.
    fn allows(&self, user: &User, action: Action, chain: &[String]) -> bool;
}

/// Someone who has proved who they are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct User {
    pub identity: String,
    /// The names of the groups that an OpenID Connect provider puts them in.
    pub groups: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Read,
    Write,
}

impl User {
    pub fn named(identity: impl Into<String>) -> User {
        User { identity: identity.into(), groups: vec![] }
    }
}

impl Action {
    pub fn as_str(self) -> &'static str {
        match self {
            Action::Read => "read",
            Action::Write => "write",
        }
    }
}

impl std::str::FromStr for Action {
    type Err = Error;

    fn from_str(text: &str) -> Result<Action> {
        let known = [Action::Read, Action::Write].into_iter().find(|action| action.as_str() == text);
        known.ok_or_else(|| Error::Invalid("The action must be `read` or `write`.".into()))
    }
}

/// Identities go into logs and the audit, where they must not be able to forge a line.
pub(crate) fn check_identity(identity: &str) -> Result<()> {
    const MAX_BYTES: usize = 1024;
    if identity.trim().is_empty() || identity.len() > MAX_BYTES || identity.contains(char::is_control) {
        return Err(Error::Invalid(format!(
            "An identity must have 1 to {MAX_BYTES} bytes, and no control characters."
        )));
    }
    Ok(())
}
