//! The users, groups and policies at one moment, and the rules for changing them.

use super::Resource;
use crate::authorizer::check_identity;
use crate::{Action, Authorizer, Error, Result, User};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Directory {
    /// By id.
    tenants: BTreeMap<String, Tenant>,
    /// By resource. Each has at most one for an action.
    policies: BTreeMap<String, Vec<Policy>>,
    /// Their identities. They come from the settings at each start.
    #[serde(skip)]
    administrators: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    User,
    Group,
}

/// A user or a group.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tenant {
    pub id: String,
    pub kind: Kind,
    pub identity: String,
    /// The ids of a group's users.
    pub users: BTreeSet<String>,
    pub revision: Revision,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Policy {
    pub id: String,
    pub resource: String,
    pub action: Action,
    pub users: BTreeSet<String>,
    pub groups: BTreeSet<String>,
    pub revision: Revision,
}

/// Ids. `None` leaves them as they are.
#[derive(Clone, Default)]
pub struct Members {
    pub users: Option<BTreeSet<String>>,
    pub groups: Option<BTreeSet<String>>,
}

/// An edit gives the version that it was made from, and who makes it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Revision {
    pub version: u64,
    pub client: Option<String>,
    pub modifier: String,
}

impl Directory {
    pub fn tenants(&self, kind: Kind) -> impl Iterator<Item = &Tenant> {
        self.tenants.values().filter(move |tenant| tenant.kind == kind)
    }

    pub fn tenant(&self, kind: Kind, id: &str) -> Result<&Tenant> {
        // nipyapi looks for these words, as it does for "already exists" and "No access policy found".
        let absent = || Error::NotFound(format!("The {} {id:?} does not exist.", kind.as_str()));
        self.tenants.get(id).filter(|tenant| tenant.kind == kind).ok_or_else(absent)
    }

    pub fn policies(&self) -> impl Iterator<Item = &Policy> {
        self.policies.values().flatten()
    }

    pub fn policy(&self, id: &str) -> Result<&Policy> {
        let absent = || Error::NotFound(format!("No access policy found with the id {id:?}."));
        self.policies().find(|policy| policy.id == id).ok_or_else(absent)
    }

    /// The policies for an action along a chain of resources, the nearest first.
    pub fn policies_along<'a>(&'a self, action: Action, chain: &[String]) -> impl Iterator<Item = &'a Policy> {
        chain.iter().filter_map(|name| self.policies.get(name)).flatten().filter(move |it| it.action == action)
    }

    pub fn is_administrator(&self, tenant: &Tenant) -> bool {
        tenant.kind == Kind::User && self.administrators.contains(&tenant.identity)
    }

    pub fn add_tenant(&mut self, kind: Kind, identity: String, users: Members, by: Revision) -> Result<Tenant> {
        let tenant =
            Tenant { id: new_id(), kind, identity, users: users.users.unwrap_or_default(), revision: by.first()? };
        self.put_tenant(tenant)
    }

    pub fn update_tenant(
        &mut self,
        (kind, id): (Kind, &str),
        identity: Option<String>,
        members: Members,
        by: Revision,
    ) -> Result<Tenant> {
        let old = self.tenant(kind, id)?.clone();
        if identity.as_ref().is_some_and(|new| *new != old.identity) {
            self.check_not_administrator(&old)?;
        }
        let (identity, users) = (identity.unwrap_or(old.identity), members.users.unwrap_or(old.users));
        self.put_tenant(Tenant { id: old.id, kind, identity, users, revision: by.after(&old.revision)? })
    }

    /// Its policies stay, even with no one in them, so that nothing begins to inherit wider rights.
    pub fn remove_tenant(&mut self, kind: Kind, id: &str, by: Revision) -> Result<Tenant> {
        let old = self.tenant(kind, id)?.clone();
        self.check_not_administrator(&old)?;
        let revision = by.after(&old.revision)?;
        self.tenants.remove(id);
        self.tenants.values_mut().for_each(|group| _ = group.users.remove(id));
        self.policies.values_mut().flatten().for_each(|it| _ = it.users.remove(id) || it.groups.remove(id));
        Ok(Tenant { revision, ..old })
    }

    pub fn add_policy(&mut self, resource: String, action: Action, members: Members, by: Revision) -> Result<Policy> {
        Resource::parse(&resource)?;
        if self.policies_along(action, std::slice::from_ref(&resource)).next().is_some() {
            return Err(Error::Conflict(format!("A policy to {} {resource} already exists.", action.as_str())));
        }
        let (users, groups) = (members.users.unwrap_or_default(), members.groups.unwrap_or_default());
        self.put_policy(Policy { id: new_id(), resource, action, users, groups, revision: by.first()? })
    }

    pub fn update_policy(&mut self, id: &str, members: Members, by: Revision) -> Result<Policy> {
        let old = self.policy(id)?.clone();
        let (users, groups) = (members.users.unwrap_or(old.users), members.groups.unwrap_or(old.groups));
        self.put_policy(Policy { users, groups, revision: by.after(&old.revision)?, ..old })
    }

    pub fn remove_policy(&mut self, id: &str, by: Revision) -> Result<Policy> {
        let old = self.policy(id)?.clone();
        let revision = by.after(&old.revision)?;
        self.policies.retain(|_, policies| {
            policies.retain(|policy| policy.id != id);
            !policies.is_empty()
        });
        Ok(Policy { revision, ..old })
    }

    /// An administrator is listed as a user, under an id that is the same at each start even if it is never saved.
    pub(super) fn appoint(&mut self, identity: &str) -> Result<()> {
        self.administrators.insert(identity.into());
        if self.tenants(Kind::User).any(|user| user.identity == identity) {
            return Ok(());
        }
        let digest = ring::digest::digest(&ring::digest::SHA256, identity.as_bytes());
        let id = uuid::Uuid::from_slice(&digest.as_ref()[..16]).ok().map(|id| id.to_string());
        // A former administrator may have been renamed since, and keeps the id.
        let id = id.filter(|id| !self.tenants.contains_key(id)).unwrap_or_else(new_id);
        let (users, revision) = Default::default();
        self.put_tenant(Tenant { id, kind: Kind::User, identity: identity.into(), users, revision }).map(drop)
    }

    /// Takes another node's tenants and policies. The administrators stay this node's own.
    pub fn take_over(&mut self, other: Directory) -> Result<()> {
        let before = std::mem::replace(self, Directory { administrators: BTreeSet::new(), ..other });
        before.administrators.iter().try_for_each(|identity| self.appoint(identity))
    }

    fn put_tenant(&mut self, tenant: Tenant) -> Result<Tenant> {
        check_identity(&tenant.identity)?;
        if self.tenants(tenant.kind).any(|other| other.identity == tenant.identity && other.id != tenant.id) {
            return Err(Error::Conflict(format!("The {} {:?} already exists.", tenant.kind.as_str(), tenant.identity)));
        }
        self.check_known(Kind::User, &tenant.users)?;
        self.tenants.insert(tenant.id.clone(), tenant.clone());
        Ok(tenant)
    }

    fn put_policy(&mut self, policy: Policy) -> Result<Policy> {
        self.check_known(Kind::User, &policy.users)?;
        self.check_known(Kind::Group, &policy.groups)?;
        let policies = self.policies.entry(policy.resource.clone()).or_default();
        policies.retain(|other| other.id != policy.id);
        policies.push(policy.clone());
        Ok(policy)
    }

    fn check_known(&self, kind: Kind, ids: &BTreeSet<String>) -> Result<()> {
        ids.iter().try_for_each(|id| self.tenant(kind, id).map(drop)).map_err(|error| Error::Invalid(error.to_string()))
    }

    fn check_not_administrator(&self, tenant: &Tenant) -> Result<()> {
        if self.is_administrator(tenant) {
            let name = &tenant.identity;
            return Err(Error::Conflict(format!("{name:?} is an administrator, so it cannot be renamed or removed.")));
        }
        Ok(())
    }
}

impl Authorizer for Directory {
    fn allows(&self, user: &User, action: Action, chain: &[String]) -> bool {
        let is_user = |id: &String| self.tenants.get(id).is_some_and(|known| known.identity == user.identity);
        let is_member = |group: &Tenant| user.groups.contains(&group.identity) || group.users.iter().any(is_user);
        let admits = |policy: &Policy| {
            policy.users.iter().any(is_user)
                || policy.groups.iter().filter_map(|id| self.tenants.get(id)).any(is_member)
        };
        let adds_up = |name: &String| name.starts_with("/policies") || name.starts_with("/restricted-components");
        let deciding = if chain.first().is_some_and(adds_up) { usize::MAX } else { 1 };
        self.administrators.contains(&user.identity) || self.policies_along(action, chain).take(deciding).any(admits)
    }
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Kind::User => "user",
            Kind::Group => "user group",
        }
    }
}

impl Revision {
    fn first(self) -> Result<Revision> {
        match self.version {
            0 => Ok(Revision { version: 1, ..self }),
            _ => Err(Error::Invalid("What is new must have the revision 0.".into())),
        }
    }

    /// As in NiFi, the client that made the last change need not know its version.
    fn after(self, current: &Revision) -> Result<Revision> {
        if self.version != current.version && (self.client.is_none() || self.client != current.client) {
            let (given, current) = (self.version, current.version);
            return Err(Error::Conflict(format!("Revision {given} is stale: it is now {current}. Read it again.")));
        }
        Ok(Revision { version: current.version + 1, ..self })
    }
}

fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
