//! Remote groups and public ports. They are declared in the plan, and a node's settings bring them to life.

use super::Compiler;
use crate::model::{self, Identity, RemoteGroup, Text, path};
use crate::{Kind, Scope};
use penstock_api::{DataSize, FromText};
use penstock_engine::ComponentPlan;
use penstock_remote::site_to_site::{Access, Direction, nifi, quic};
use penstock_remote::{PublicPort, RemotePort, Transport};
use std::num::NonZeroU64;
use std::sync::Arc;
use std::time::Duration;

impl<'a> Compiler<'a> {
    pub(super) fn add_public_port(&mut self, scope: &Scope<'_>, port: &'a model::Port, direction: Direction) {
        let (identity, links) = (&port.identity, self.links(&port.identity.id));
        let (owner, at) = (path(&scope.path, &identity.name), identity.name.at);
        let (type_name, local, advice) = match direction {
            Direction::Input => {
                ("PublicInputPort", &links.incoming, "takes from peers only, so no route may lead to it")
            }
            Direction::Output => ("PublicOutputPort", &links.outgoing, "gives to peers only, so it may have no route"),
        };
        if !local.is_empty() {
            self.report.invalid(&owner, at, format!("a public port {advice}"));
        }
        let mut others = self.plan.declarations.iter().filter_map(|other| other.downcast_ref::<PublicPort>());
        if others.any(|other| other.direction == direction && other.name == identity.name.value) {
            self.report.invalid(&owner, at, "another public port has this name, and peers could not tell them apart");
        }
        if self.setting::<u16>(scope, &owner, "concurrent-tasks", &port.concurrent_tasks) > 1 {
            self.inert(&owner, "concurrent-tasks", &port.concurrent_tasks, "a public port serves all peers at once");
        }
        let allowed: Vec<String> = port.allow.iter().map(|entry| self.setting(scope, &owner, "allow", entry)).collect();
        let port = PublicPort {
            place: self.add_end(&owner, identity, type_name),
            name: identity.name.value.clone(),
            access: if allowed.is_empty() { Access::Anyone } else { Access::Only(allowed) },
            runs: port.enabled && (direction == Direction::Output || !links.outgoing.is_empty()),
            direction,
        };
        self.plan.declarations.push(Arc::new(port));
    }

    pub(super) fn add_remote_group(&mut self, scope: &Scope<'_>, remote: &'a RemoteGroup) {
        let owner = path(&scope.path, &remote.identity.name);
        if let Some(proxy) = &remote.proxy {
            let message = "site-to-site through a proxy is not supported; remove it, and dial the peer directly";
            self.report.problem(&owner, Kind::Unsupported, proxy.host.at, message);
        }
        if let Some(interface) = &remote.network_interface {
            let message = "choosing a network interface is not supported; remove it, and route to the peer instead";
            self.report.problem(&owner, Kind::Unsupported, interface.at, message);
        }
        let is_quic = remote.transport == model::Transport::Quic;
        if is_quic && remote.yield_duration != RemoteGroup::default().yield_duration {
            self.inert(&owner, "yield", &remote.yield_duration, "over QUIC a peer says when it has room or data");
        }
        let urls = remote.urls.iter().map(|url| match is_quic {
            true => self.setting::<Address>(scope, &owner, "urls", url).0,
            false => self.setting::<NifiUrl>(scope, &owner, "urls", url).0,
        });
        let urls: Vec<String> = urls.collect();
        let timeout = self.setting::<Timeout>(scope, &owner, "timeout", &remote.timeout).0;
        let yield_duration = self.setting(scope, &owner, "yield", &remote.yield_duration);
        let inputs = remote.input_ports.iter().map(|port| (port, Direction::Input));
        for (port, direction) in inputs.chain(remote.output_ports.iter().map(|port| (port, Direction::Output))) {
            let (owner, links) = (path(&owner, &port.identity.name), self.links(&port.identity.id));
            let (type_name, routes) = match direction {
                Direction::Input => ("RemoteInputPort", links.incoming),
                Direction::Output => ("RemoteOutputPort", links.outgoing),
            };
            let (count, size) = (port.batch_count.as_ref(), port.batch_size.as_ref());
            let declared = RemotePort {
                place: self.add_end(&owner, &port.identity, type_name),
                // NiFi's files list every port of the far side, used or not.
                runs: port.enabled && !routes.is_empty(),
                direction,
                transport: self.transport(scope, &owner, remote.transport, port, yield_duration),
                urls: urls.clone(),
                name: port.identity.name.value.clone(),
                target_id: port.target_id.as_ref().map(|id| self.setting(scope, &owner, "target-id", id)),
                timeout,
                compress: port.compress,
                batch_count: count.and_then(|count| NonZeroU64::new(self.setting(scope, &owner, "batch-count", count))),
                batch_bytes: self.bytes(scope, &owner, "batch-size", size),
            };
            for (name, text) in [("batch-count", count), ("batch-size", size)] {
                if let Some(text) = text.filter(|_| is_quic && direction == Direction::Output) {
                    self.inert(&owner, name, text, "over QUIC the sender fits its batches to the link");
                }
            }
            if let Some(duration) = &port.batch_duration {
                self.setting::<Duration>(scope, &owner, "batch-duration", duration);
                self.inert(&owner, "batch-duration", duration, "a batch is what is queued already");
            }
            self.plan.declarations.push(Arc::new(declared));
        }
    }

    fn transport(
        &self,
        scope: &Scope<'_>,
        owner: &str,
        transport: model::Transport,
        port: &model::RemotePort,
        yield_duration: Duration,
    ) -> Transport {
        let concurrent_tasks = self.setting::<u16>(scope, owner, "concurrent-tasks", &port.concurrent_tasks).into();
        let protocol = match transport {
            model::Transport::Raw => nifi::Protocol::Raw,
            model::Transport::Http => nifi::Protocol::Http,
            model::Transport::Quic => {
                if concurrent_tasks > 1 {
                    self.inert(owner, "concurrent-tasks", &port.concurrent_tasks, "over QUIC transactions overlap");
                }
                return Transport::Quic {
                    bytes_per_second: self.bytes(scope, owner, "bandwidth", port.bandwidth.as_ref()),
                };
            }
        };
        if let Some(bandwidth) = &port.bandwidth {
            self.report.problem(owner, Kind::Unsupported, bandwidth.at, "`bandwidth` needs `protocol: quic`");
        }
        Transport::Nifi { protocol, yield_duration, concurrent_tasks }
    }

    /// Zero is no limit.
    fn bytes(&self, scope: &Scope<'_>, owner: &str, name: &str, text: Option<&Text>) -> Option<NonZeroU64> {
        NonZeroU64::new(self.setting::<DataSize>(scope, owner, name, text?).0)
    }

    /// Gives its place in the plan.
    fn add_end(&mut self, name: &str, identity: &'a Identity, type_name: &str) -> usize {
        self.add(&identity.id, ComponentPlan { type_name: type_name.into(), ..ComponentPlan::new(name, &[""], None) });
        self.places[identity.id.as_str()]
    }

    fn inert(&self, owner: &str, name: &str, text: &Text, reason: &str) {
        self.report.note(owner, text.at, format!("`{name}` has no effect: {reason}"));
    }
}

#[derive(Default)]
struct Address(String);

impl FromText for Address {
    fn from_text(text: &str) -> Result<Address, String> {
        let refusal =
            |_| format!("`{text}` is not such as `quic://host:10443`; for NiFi, set `protocol` to raw or http");
        quic::Remote::check(text).map(|()| Address(text.into())).map_err(refusal)
    }
}

#[derive(Default)]
struct NifiUrl(String);

impl FromText for NifiUrl {
    fn from_text(text: &str) -> Result<NifiUrl, String> {
        let refusal = |_| format!("`{text}` is not a URL such as `https://host:8443/nifi`");
        nifi::Remote::check(text).map(|_| NifiUrl(text.into())).map_err(refusal)
    }
}

#[derive(Default)]
struct Timeout(Duration);

impl FromText for Timeout {
    fn from_text(text: &str) -> Result<Timeout, String> {
        let timeout = Duration::from_text(text)?;
        (timeout >= Duration::from_millis(100)).then_some(Timeout(timeout)).ok_or("give at least 100 ms".into())
    }
}
