//! Against Apache NiFi itself. `PENSTOCK_NIFI` names a launcher that takes `penstock run`'s arguments and `--set`.
//!
//! NiFi's RAW port listens on every interface, so run these in a network namespace that has only loopback.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use futures_lite::future::zip;
use penstock_site_to_site::testing::{FlowFile, Memory};
use penstock_site_to_site::{Direction, certs};
use serde_json::{Value, json};

use crate::fixtures::*;

#[test]
#[ignore = "needs Apache NiFi: set PENSTOCK_NIFI to its launcher"]
fn plain() {
    run(exchange(false));
}

#[test]
#[ignore = "needs Apache NiFi: set PENSTOCK_NIFI to its launcher"]
fn mutual_tls() {
    run(exchange(true));
}

const COMBINATIONS: [(&str, bool); 4] = [("RAW", false), ("RAW", true), ("HTTP", false), ("HTTP", true)];

/// NiFi echoes from its port `in` to its port `out`, and, for each combination, from a port of ours to another.
async fn exchange(secure: bool) {
    let (hub, edge, directory) = (Hub::new(), Watched::new(), tempfile::tempdir().unwrap());
    let queues = COMBINATIONS.map(|_| (Memory::default(), Memory::default()));
    for (index, (outbox, inbox)) in queues.iter().enumerate() {
        hub.add_port(&format!("out{index}"), Direction::Output, outbox);
        hub.add_port(&format!("in{index}"), Direction::Input, inbox);
    }
    if secure {
        hub.allow_only("CN=nifi");
    }
    let (our_url, _) = hub.serve_nifi(secure.then(|| tls("hub"))).await;
    let nifi = Nifi::start(directory.path(), &our_url, secure).await;

    let [to, from] = ["in", "out"].map(|port| nifi_remotes(&nifi.url, port, secure.then(|| tls("edge"))));
    for (to, from) in to.iter().zip(&from) {
        let sent = assortment();
        let (outbox, inbox) = (outbox(&sent), Memory::default());
        during(to.push(&edge.context, &outbox), confirmed(&outbox, sent.len())).await;
        // The wait is for the last confirmation, without which NiFi would send the same again.
        during(from.pull(&edge.context, &inbox), async {
            inbox.until(|inbox| inbox.queued() >= sent.len()).await;
            tokio::time::sleep(Duration::from_secs(1)).await;
        })
        .await;
        assert_echoed(inbox.drain(), &sent);
        println!("NiFi as server: {:?}, compress {}, TLS {secure}", to.protocol, to.compress);
    }
    for ((outbox, inbox), (protocol, compress)) in queues.iter().zip(COMBINATIONS) {
        let sent = assortment();
        outbox.extend(sent.clone());
        zip(confirmed(outbox, sent.len()), inbox.until(|inbox| inbox.queued() >= sent.len())).await;
        assert_echoed(inbox.drain(), &sent);
        println!("NiFi as client: {protocol}, compress {compress}, TLS {secure}");
    }
    assert_eq!(*hub.watched.failures.borrow(), []);
}

/// NiFi adds attributes, replaces the uuid, and promises no order.
fn assert_echoed(mut arrived: Vec<FlowFile>, sent: &[FlowFile]) {
    arrived.sort_by_key(|flowfile| flowfile.attributes.get("filename").unwrap().parse::<usize>().unwrap());
    assert_eq!(arrived.len(), sent.len());
    for (arrived, sent) in arrived.iter().zip(sent) {
        assert!(arrived.content == sent.content);
        assert!(
            sent.attributes.iter().all(|(name, value)| name == "uuid" || arrived.attributes.get(name) == Some(value))
        );
    }
}

struct Nifi {
    process: Child,
    url: String,
}

impl Nifi {
    async fn start(directory: &Path, our_url: &str, secure: bool) -> Nifi {
        let listeners = [(); 2].map(|()| TcpListener::bind(ANY_PORT).unwrap());
        let [api, health] = listeners.map(|listener| listener.local_addr().unwrap());
        std::fs::write(directory.join("flow.json"), flow(our_url).to_string()).unwrap();
        let mut command = Command::new(std::env::var_os("PENSTOCK_NIFI").expect("PENSTOCK_NIFI is not set"));
        command.env("TMPDIR", directory).current_dir(directory).args(["run", "flow.json", "--data", "data"]);
        command.args(["--api", &api.to_string(), "--health", &health.to_string()]);
        if secure {
            for setting in security(directory, api.port()) {
                command.args(["--set", &setting]);
            }
        }
        let url = format!("{}://localhost:{}/nifi", if secure { "https" } else { "http" }, api.port());
        let mut nifi = Nifi { process: command.spawn().unwrap(), url };
        while TcpStream::connect(api).is_err() {
            assert_eq!(nifi.process.try_wait().unwrap(), None, "NiFi did not start");
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        nifi
    }
}

impl Drop for Nifi {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

fn flow(our_url: &str) -> Value {
    let component = |id: &str, mut fields: Value| {
        fields["identifier"] = id.into();
        fields["groupIdentifier"] = "root".into();
        fields["position"] = json!({"x": 0, "y": 0});
        fields
    };
    let connection = |group: &str, from: (&str, &str), to: (&str, &str)| {
        let end = |(id, kind)| json!({"id": id, "type": kind, "groupId": group});
        let fields = json!({
            "source": end(from), "destination": end(to), "selectedRelationships": [""], "prioritizers": [], "bends": [],
            "backPressureObjectThreshold": 10_000, "backPressureDataSizeThreshold": "1 GB",
            "flowFileExpiration": "0 sec", "labelIndex": 0, "zIndex": 0,
        });
        component(&format!("{}-{}", from.0, to.0), fields)
    };
    let port = |name, kind| {
        component(
            name,
            json!({"name": name, "type": kind, "concurrentlySchedulableTaskCount": 2, "allowRemoteAccess": true}),
        )
    };
    let mut connections = vec![connection("root", ("in", "INPUT_PORT"), ("out", "OUTPUT_PORT"))];
    let mut groups = Vec::new();
    for (index, (protocol, compress)) in COMBINATIONS.into_iter().enumerate() {
        let (group, from, to) = (format!("group{index}"), format!("out{index}"), format!("in{index}"));
        let port = |name: &str, kind| {
            json!([{
                "identifier": name, "remoteGroupId": group, "name": name, "targetId": format!("{name}-id"),
                "componentType": kind, "concurrentlySchedulableTaskCount": 1, "useCompression": compress, "batchSize": {},
            }])
        };
        let fields = json!({
            "name": group, "targetUris": our_url, "transportProtocol": protocol, "communicationsTimeout": "30 sec",
            "yieldDuration": "1 sec",
            "inputPorts": port(&to, "REMOTE_INPUT_PORT"), "outputPorts": port(&from, "REMOTE_OUTPUT_PORT"),
        });
        groups.push(component(&group, fields));
        connections.push(connection(&group, (&from, "REMOTE_OUTPUT_PORT"), (&to, "REMOTE_INPUT_PORT")));
    }
    json!({"flowContents": {
        "identifier": "root", "name": "echo", "position": {"x": 0, "y": 0},
        "inputPorts": [port("in", "INPUT_PORT")], "outputPorts": [port("out", "OUTPUT_PORT")],
        "remoteProcessGroups": groups, "connections": connections,
    }})
}

/// Writes NiFi's certificate and the policies that let `CN=edge` use its ports, and returns its settings.
fn security(directory: &Path, https_port: u16) -> Vec<String> {
    let write = |name: &str, text: &str| {
        std::fs::write(directory.join(name), text).unwrap();
        directory.join(name).display().to_string()
    };
    let policy = |(resource, action): (&str, &str)| {
        format!(
            r#"<policy identifier="{resource}" resource="{resource}" action="{action}"><user identifier="1"/></policy>"#
        )
    };
    let allowed =
        [("/site-to-site", "R"), ("/data-transfer/input-ports/in", "W"), ("/data-transfer/output-ports/out", "W")];
    let policies = allowed.map(policy).concat();
    let policies = write("policies.xml", &format!("<authorizations><policies>{policies}</policies></authorizations>"));
    let users =
        write("users.xml", r#"<tenants><groups/><users><user identifier="1" identity="CN=edge"/></users></tenants>"#);
    let authorizers = format!(
        r#"<authorizers>
        <userGroupProvider><identifier>users</identifier>
          <class>org.apache.nifi.authorization.FileUserGroupProvider</class>
          <property name="Users File">{users}</property></userGroupProvider>
        <accessPolicyProvider><identifier>policies</identifier>
          <class>org.apache.nifi.authorization.FileAccessPolicyProvider</class>
          <property name="User Group Provider">users</property>
          <property name="Authorizations File">{policies}</property></accessPolicyProvider>
        <authorizer><identifier>managed</identifier>
          <class>org.apache.nifi.authorization.StandardManagedAuthorizer</class>
          <property name="Access Policy Provider">policies</property></authorizer>
        </authorizers>"#
    );
    let pem = CA.issue(&node("nifi"), certs::days_from_now(1)).unwrap();
    let settings = [
        ("web.http.host", String::new()),
        ("web.http.port", String::new()),
        ("web.https.host", "127.0.0.1".into()),
        ("web.https.port", https_port.to_string()),
        ("remote.input.host", "localhost".into()),
        ("remote.input.secure", "true".into()),
        ("security.keystoreType", "PEM".into()),
        ("security.keystore.certificate", write("nifi.pem", &pem.certificate)),
        ("security.keystore.privateKey", write("nifi.key", &pem.key)),
        ("security.truststoreType", "PEM".into()),
        ("security.truststore.certificate", write("ca.pem", &CA.0.certificate)),
        ("security.user.authorizer", "managed".into()),
        ("authorizer.configuration.file", write("authorizers.xml", &authorizers)),
    ];
    settings.map(|(name, value)| format!("nifi.{name}={value}")).into()
}
