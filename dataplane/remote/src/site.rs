//! Joining what a flow declares to the node's addresses and certificate.

use crate::listener::Listener;
use crate::{PublicPort, RemotePort, Watch, outbox, runtime};
use penstock_engine::{Behaviour, ComponentPlan, Driver, Instance, Plan, storage_key};
use penstock_site_to_site::{Direction, NodeId, Tls};
use std::net::SocketAddr;
use std::sync::Arc;

/// Shard `n` listens on each address's port plus `n`.
#[derive(Clone)]
pub struct Settings {
    pub quic: Option<SocketAddr>,
    pub nifi_http: Option<SocketAddr>,
    pub nifi_raw: Option<SocketAddr>,
    /// The name or address by which NiFi reaches this node.
    pub nifi_host: String,
    /// NiFi's listeners take anyone, without TLS.
    pub nifi_plain: bool,
    pub tls: Option<Tls>,
    /// What is in doubt with these nodes may go to any peer.
    pub release: Vec<NodeId>,
    pub watch: Watch,
    /// Empty unless the node is in a cluster.
    pub roster: crate::cluster::SharedRoster,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            quic: None,
            nifi_http: None,
            nifi_raw: None,
            nifi_host: "localhost".into(),
            nifi_plain: false,
            tls: None,
            release: vec![],
            watch: runtime::watch,
            roster: Default::default(),
        }
    }
}

/// Gives the plan's remote and public ports their drivers, and adds the listeners. An error names the flag to set.
pub fn attach(plan: &mut Plan, settings: Settings) -> Result<(), String> {
    settings.check()?;
    let settings = Arc::new(settings);
    for port in declared::<RemotePort>(plan) {
        if port.needs_tls() && settings.tls.is_none() {
            return Err(format!("{} needs mutual TLS; {GIVE_CERTIFICATE}", plan.components[port.place].name));
        }
        let runs = port.runs.then(|| behaviour(port.driver(settings.clone())));
        install(plan, port.place, runs, port.direction == Direction::Input);
        plan.components[port.place].fingerprint = fingerprint(RemotePort { place: 0, ..RemotePort::clone(&port) });
    }
    let public = declared::<PublicPort>(plan);
    for port in &public {
        let runs = port.runs.then(|| behaviour(port.driver(settings.clone())));
        install(plan, port.place, runs, port.direction == Direction::Output);
        plan.components[port.place].fingerprint = fingerprint(port.direction);
    }
    if settings.quic.or(settings.nifi_http).is_some() {
        let ports = public.iter().map(|port| port.describe(&plan.components[port.place].id)).collect();
        let fingerprint = fingerprint((&ports, &plan.name));
        let listener = behaviour(Listener { settings, ports, flow_name: plan.name.clone() });
        plan.add(ComponentPlan { fingerprint, ..ComponentPlan::new(LISTENER, &[], Some(listener)) });
    }
    Ok(())
}

pub(crate) const LISTENER: &str = "(site-to-site)";
const GIVE_CERTIFICATE: &str = "give the node a certificate with --cert (`penstock certs` makes one)";

impl Settings {
    /// Whether the plan has public ports that no peer can reach.
    pub fn hides_ports_of(&self, plan: &Plan) -> bool {
        self.quic.or(self.nifi_http).is_none() && !declared::<PublicPort>(plan).is_empty()
    }

    fn check(&self) -> Result<(), String> {
        if self.nifi_raw.is_some() && self.nifi_http.is_none() {
            Err("--nifi-raw needs --nifi-http, through which NiFi finds it".into())
        } else if self.quic.is_some() && self.tls.is_none() {
            Err(format!("--quic needs mutual TLS; {GIVE_CERTIFICATE}"))
        } else if self.nifi_http.is_some() && self.tls.is_none() && !self.nifi_plain {
            Err(format!("--nifi-http needs mutual TLS; {GIVE_CERTIFICATE}, or let anyone in with --nifi-plain"))
        } else {
            Ok(())
        }
    }
}

fn declared<T: Send + Sync + 'static>(plan: &Plan) -> Vec<Arc<T>> {
    plan.declarations.iter().filter_map(|declaration| declaration.clone().downcast().ok()).collect()
}

pub(crate) fn fingerprint(settings: impl std::fmt::Debug) -> u64 {
    storage_key(&format!("{settings:?}"))
}

pub(crate) fn behaviour(driver: impl Driver + Clone + Send + Sync) -> Behaviour {
    Behaviour::new(move || Ok(Instance::driver(driver.clone())))
}

/// A sender has its connection to itself even while it does not run, since FlowFiles may be in doubt there.
fn install(plan: &mut Plan, place: usize, behaviour: Option<Behaviour>, sends: bool) {
    let component = &mut plan.components[place];
    component.behaviour = behaviour;
    if sends {
        component.relationships = vec!["in flight".into()];
        let name = format!("{}/in flight", component.name);
        let connection = plan.connect(place, outbox::IN_FLIGHT, place);
        (connection.name, connection.max_count, connection.max_bytes) = (name, u64::MAX, u64::MAX);
    }
}
