//! Who is asking, and what NiFi's policies call the things that they ask for.

use crate::refusal::{Refusal, Result};
use crate::running::snapshot::Item;
use penstock_access::{Action, Authorizer, User};
use penstock_api::Restriction;
use penstock_flow::Role;
use std::sync::Arc;

#[derive(Clone)]
pub struct Caller {
    pub identity: String,
    rights: Rights,
}

#[derive(Clone)]
enum Rights {
    None,
    Judged(User, Arc<dyn Authorizer>),
    All,
}

/// What can be done with an element of the flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Right {
    View,
    Modify,
    /// Starting and stopping, which the right to modify includes.
    Operate,
    ViewData,
    ModifyData,
    ViewProvenance,
}

impl Caller {
    pub fn new(user: User, authorizer: Arc<dyn Authorizer>) -> Caller {
        Caller { identity: user.identity.clone(), rights: Rights::Judged(user, authorizer) }
    }

    /// For those who could read and write the data directory anyway.
    pub fn with_every_right(identity: impl Into<String>) -> Caller {
        Caller { identity: identity.into(), rights: Rights::All }
    }

    pub(crate) fn stranger() -> Caller {
        Caller { identity: "a stranger".into(), rights: Rights::None }
    }

    pub(crate) fn has_every_right(&self) -> bool {
        matches!(self.rights, Rights::All)
    }

    /// What tells another node of the cluster who is asking. That node judges by its own copy of the policies.
    pub(crate) fn passport(&self) -> Vec<u8> {
        let user = if let Rights::Judged(user, _) = &self.rights { Some(user) } else { None };
        serde_json::to_vec(&(&self.identity, user, self.has_every_right())).expect("plain data")
    }

    pub(crate) fn from_passport(passport: &[u8], authorizer: Arc<dyn Authorizer>) -> Option<Caller> {
        match serde_json::from_slice::<(String, Option<User>, bool)>(passport).ok()? {
            (_, Some(user), _) => Some(Caller::new(user, authorizer)),
            (identity, None, has_every_right) => has_every_right.then(|| Caller::with_every_right(identity)),
        }
    }

    pub(crate) fn may(&self, right: Right, item: Item<'_>) -> bool {
        if self.has_every_right() {
            return true;
        }
        let on = |aspect, action| self.allows(action, &chain(aspect, item));
        match (right, item.ends()) {
            // A connection has no policies of its own. Its data is its source's.
            (Right::ViewData | Right::ModifyData | Right::ViewProvenance, Some([source, _])) => self.may(right, source),
            (_, Some(ends)) => ends.into_iter().all(|end| self.may(right, end)),
            (Right::View, None) => on("", Action::Read),
            (Right::Modify, None) => on("", Action::Write),
            (Right::Operate, None) => on("/operation", Action::Write) || on("", Action::Write),
            (Right::ViewData, None) => on("/data", Action::Read),
            (Right::ModifyData, None) => on("/data", Action::Write),
            (Right::ViewProvenance, None) => on("/provenance-data", Action::Read),
        }
    }

    pub(crate) fn may_globally(&self, action: Action, resource: &str) -> bool {
        self.allows(action, &global_chain(resource))
    }

    /// The message gives no name, which the caller may have no right to know.
    pub(crate) fn needs(&self, right: Right, item: Item<'_>) -> Result<()> {
        self.refuse_unless(self.may(right, item), || {
            format!("{} the {} {}", right.verb(), item.words().noun, item.id())
        })
    }

    pub(crate) fn needs_global(&self, action: Action, resource: &str) -> Result<()> {
        self.refuse_unless(self.may_globally(action, resource), || format!("{} {resource}", action.as_str()))
    }

    pub(crate) fn needs_restricted(&self, restriction: Restriction) -> Result<()> {
        let chain = global_chain(&format!("/restricted-components/{}", restriction.id()));
        self.refuse_unless(self.allows(Action::Write, &chain), || format!("use components that need {}", chain[0]))
    }

    pub(crate) fn allows(&self, action: Action, chain: &[String]) -> bool {
        match &self.rights {
            Rights::None => false,
            Rights::Judged(user, authorizer) => authorizer.allows(user, action, chain),
            Rights::All => true,
        }
    }

    fn refuse_unless(&self, is_allowed: bool, what: impl FnOnce() -> String) -> Result<()> {
        match is_allowed {
            true => Ok(()),
            false => Err(Refusal::forbidden(format_args!("No policy lets {} {}.", self.identity, what()))),
        }
    }
}

impl Right {
    pub fn verb(self) -> &'static str {
        match self {
            Right::View => "view",
            Right::Modify => "modify",
            Right::Operate => "operate",
            Right::ViewData => "view the data of",
            Right::ModifyData => "modify the data of",
            Right::ViewProvenance => "view the provenance of",
        }
    }
}

/// An element's resource, and then those that it inherits from. `aspect` is empty, or such as `/data`.
pub(crate) fn chain(aspect: &str, item: Item<'_>) -> Vec<String> {
    if item.role() == Role::ReportingTask {
        return vec![format!("{aspect}/reporting-tasks/{}", item.id()), format!("{aspect}/controller")];
    }
    let own = item.lineage().filter(|it| !matches!(it.role(), Role::RemoteInput | Role::RemoteOutput));
    let own = own.map(|it| format!("{aspect}/{}/{}", it.words().segment, it.id()));
    let global = ["/parameter-contexts", "/controller"].into_iter().filter(|_| item.role() == Role::Context);
    own.chain(global.map(|resource| format!("{aspect}{resource}"))).collect()
}

/// The same for a resource that is not in the flow.
pub(crate) fn global_chain(resource: &str) -> Vec<String> {
    let inherited = match resource {
        "/parameter-contexts" => Some("/controller"),
        _ => resource.starts_with("/restricted-components/").then_some("/restricted-components"),
    };
    [resource].into_iter().chain(inherited).map(str::to_owned).collect()
}
