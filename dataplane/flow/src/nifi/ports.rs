//! Imports ports, and remote groups with theirs.

use super::importer::{Importer, Owner, concurrent_tasks, finish, is_enabled};
use crate::document::{Fields, Node};
use crate::model::{Port, Proxy, RemoteGroup, RemotePort, Text, Transport};

impl<'a> Importer<'a> {
    pub fn port(&mut self, node: &'a Node, owner: Owner, is_output: bool) -> Port {
        let (mut fields, identity) = self.open(node, owner, "Port");
        let function = fields.or("portFunction", "STANDARD");
        if function != "STANDARD" && function != "FAILURE" {
            fields.invalid(function.at, format!("`portFunction` is STANDARD or FAILURE, not `{function}`"));
        }
        let port = Port {
            identity,
            enabled: is_enabled(&mut fields),
            public: fields.flag("allowRemoteAccess").unwrap_or(false),
            allow: Vec::new(),
            failure: is_output && function == "FAILURE",
            concurrent_tasks: concurrent_tasks(&mut fields),
        };
        fields.skip("type|transmitting");
        finish(fields);
        port
    }

    pub fn remote_group(&mut self, node: &'a Node, owner: Owner) -> RemoteGroup {
        let (mut fields, identity) = self.open(node, owner, "Remote");
        fields.absorb("contents");
        let urls = fields.required("targetUris|urls|targetUri|url");
        let path = fields.component.clone();
        let owner = Owner { id: &identity.id, path: &path };
        let mut ports = |keys| fields.each(keys).into_iter().map(|node| self.remote_port(node, owner)).collect();
        let (input_ports, output_ports) =
            (ports("inputPorts|inputPort|Input Ports"), ports("outputPorts|outputPort|Output Ports"));
        let default = RemoteGroup::default();
        let remote = RemoteGroup {
            urls: urls
                .split(',')
                .map(str::trim)
                .filter(|url| !url.is_empty())
                .map(|url| Text::new(url, urls.at))
                .collect(),
            transport: fields.choice("transportProtocol|transport protocol").unwrap_or(Transport::Raw),
            timeout: fields.or("communicationsTimeout|timeout", default.timeout),
            yield_duration: fields.or("yieldDuration|yieldPeriod|yield period", default.yield_duration),
            network_interface: fields.filled("localNetworkInterface|networkInterface|local network interface"),
            proxy: proxy(&mut fields),
            input_ports,
            output_ports,
            identity,
        };
        fields.skip(
            "transmitting|targetSecure|flowRefreshed|authorizationIssues|inputPortCount|outputPortCount|\
             activeRemoteInputPortCount|inactiveRemoteInputPortCount|activeRemoteOutputPortCount|\
             inactiveRemoteOutputPortCount",
        );
        finish(fields);
        remote
    }

    fn remote_port(&mut self, node: &'a Node, owner: Owner) -> RemotePort {
        let (mut fields, identity) = self.open(node, owner, "Port");
        fields.absorb("batchSettings");
        if !self.is_xml() {
            fields.absorb("batchSize");
            fields.absorb("batch size");
        }
        // Older files have only one id, which is the far side's.
        let target_id = fields.filled("targetId|id");
        if let Some(target_id) = &target_id {
            self.add_alias(&identity.id, target_id);
        }
        let port = RemotePort {
            identity,
            target_id,
            enabled: is_enabled(&mut fields),
            concurrent_tasks: concurrent_tasks(&mut fields),
            compress: fields.flag("useCompression|use compression").unwrap_or(false),
            batch_count: fields.count("count|batchCount"),
            batch_size: fields.filled(if self.is_xml() { "size|batchSize" } else { "size" }),
            batch_duration: fields.filled("duration|batchDuration"),
            bandwidth: None,
        };
        fields.skip("remoteGroupId|connected|exists|targetRunning|transmitting");
        finish(fields);
        port
    }
}

fn proxy(fields: &mut Fields) -> Option<Proxy> {
    let port = fields.count("proxyPort|proxy port");
    let user = fields.filled("proxyUser|proxy user");
    let password = fields.filled("proxyPassword|proxy password");
    Some(Proxy { host: fields.filled("proxyHost|proxy host")?, port, user, password })
}
