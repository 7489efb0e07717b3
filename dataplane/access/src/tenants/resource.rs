//! NiFi's names for what a policy is about.

use crate::{Error, Result};

/// Each with what it gives.
pub const GLOBAL_RESOURCES: [(&str, &str); 10] = [
    ("/flow", "Seeing the flow's outline and status"),
    ("/controller", "The node's own settings, services and reporting tasks"),
    ("/parameter-contexts", "Parameter contexts"),
    ("/provenance", "Searching provenance"),
    ("/counters", "Counters"),
    ("/system", "Diagnostics"),
    ("/tenants", "Users and groups"),
    ("/policies", "All policies"),
    ("/resources", "The list of resources"),
    ("/restricted-components", "All restricted components"),
];

/// What may follow `/restricted-components/`.
pub const RESTRICTIONS: [&str; 10] = [
    "read-filesystem",
    "write-filesystem",
    "execute-code",
    "read-distributed-filesystem",
    "write-distributed-filesystem",
    "access-keytab",
    "access-ticket-cache",
    "access-environment-credentials",
    "export-nifi-details",
    "reference-remote-resources",
];

/// A resource's name, taken apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource<'a> {
    Global(&'a str),
    Restriction(&'a str),
    /// `aspect` is empty, or such as `/data`. `kind` is such as `processors`.
    Component {
        aspect: &'a str,
        kind: &'a str,
        id: &'a str,
    },
}

impl Resource<'_> {
    pub fn parse(name: &str) -> Result<Resource<'_>> {
        const ASPECTS: [&str; 5] = ["", "/data", "/provenance-data", "/operation", "/policies"];
        const KINDS: [&str; 11] = [
            "process-groups",
            "processors",
            "input-ports",
            "output-ports",
            "funnels",
            "labels",
            "remote-process-groups",
            "controller-services",
            "reporting-tasks",
            "parameter-contexts",
            "parameter-providers",
        ];
        // Such a policy would seem to guard a port, and would not.
        if name == "/site-to-site" || name.starts_with("/data-transfer/") {
            return Err(Error::Invalid(
                "Policies do not govern site-to-site. List a port's peers in its `allow`.".into(),
            ));
        }
        // nipyapi's bootstrap makes a policy for `/system-diagnostics`, which gives nothing in NiFi either.
        let is_global = name == "/system-diagnostics" || GLOBAL_RESOURCES.iter().any(|known| known.0 == name);
        let global = is_global.then_some(Resource::Global(name));
        let restriction = name.strip_prefix("/restricted-components/").filter(|it| RESTRICTIONS.contains(it));
        let component = ASPECTS.into_iter().find_map(|aspect| {
            let (kind, id) = name.strip_prefix(aspect)?.strip_prefix('/')?.split_once('/')?;
            (KINDS.contains(&kind) && !id.is_empty()).then_some(Resource::Component { aspect, kind, id })
        });
        global.or(restriction.map(Resource::Restriction)).or(component).ok_or_else(|| {
            Error::Invalid(format!("{name:?} is not a resource. GET /nifi-api/resources lists those that there are."))
        })
    }
}
