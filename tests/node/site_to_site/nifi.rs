//! Against Apache NiFi itself. `PENSTOCK_NIFI` names another launcher than `tests/nifi/nifi`.
//!
//! NiFi listens on every interface, so run these in a network namespace that has only loopback.

use super::peer::{certified, free_ports, number_of, numbered, pull, push, start};
use crate::harness::{ROOT, Scratch, free_port};
use serde_json::{Value, json};
use std::net::TcpStream;
use std::process::{Child, Command};
use std::time::Duration;

#[test]
#[ignore = "starts Apache NiFi; see docs/site-to-site.md"]
fn plain() {
    exchange(false);
}

#[test]
#[ignore = "starts Apache NiFi; see docs/site-to-site.md"]
fn mutual_tls() {
    exchange(true);
}

const COMBINATIONS: [(&str, bool); 4] = [("RAW", false), ("RAW", true), ("HTTP", false), ("HTTP", true)];

/// For each combination, FlowFiles go to NiFi and back twice: first with the node dialling, and then with NiFi.
fn exchange(secure: bool) {
    let (scratch, [quic, http, raw, api]) = (certified(), [(); 4].map(|()| free_ports()));
    let url = |port| format!("{}://localhost:{port}/nifi", if secure { "https" } else { "http" });
    scratch.write("hub.yaml", node_flow(&url(api), secure).to_string());
    scratch.write("nifi.json", nifi_flow(&url(http)).to_string());
    let options = format!("--nifi-http 127.0.0.1:{http} --nifi-raw 127.0.0.1:{raw} --nifi-host localhost");
    let hub = start(&scratch, "hub", quic, &format!("{options} --nifi-plain={}", !secure));
    let _nifi = Nifi::start(&scratch, api, secure);

    let sizes = [0, 1, 65_536, 3_000_000, 0].into_iter().chain([1024; 3000]);
    let mut sent: Vec<_> = sizes.enumerate().map(|(number, bytes)| numbered(number, bytes)).collect();
    sent[1].attributes.push("név", "érték 🚰");
    sent[2].attributes.push("long", &"x".repeat(600_000));
    (0..COMBINATIONS.len()).for_each(|index| push(&scratch, quic, &format!("first{index}"), sent.clone()));
    for (index, (protocol, compress)) in COMBINATIONS.into_iter().enumerate() {
        let mut arrived = pull(&scratch, quic, &format!("last{index}"), sent.len(), Clone::clone);
        arrived.sort_by_cached_key(number_of);
        assert_eq!(arrived.len(), sent.len());
        for (arrived, sent) in arrived.iter().zip(&sent) {
            assert!(arrived.content == sent.content);
            assert!(sent.attributes.iter().all(|(name, value)| arrived.attributes.get(name) == Some(value)));
        }
        println!("pushed and pulled, each side as server: {protocol}, compress {compress}, TLS {secure}");
    }
    assert!(!hub.log().contains("ERROR"), "{}", hub.log());
    hub.stop();
}

struct Nifi(Child);

impl Nifi {
    fn start(scratch: &Scratch, api: u16, secure: bool) -> Nifi {
        let launcher = std::env::var_os("PENSTOCK_NIFI").unwrap_or(format!("{ROOT}/tests/nifi/nifi").into());
        let mut command = Command::new(launcher);
        command.env("TMPDIR", scratch.path("")).current_dir(scratch.path("")).args(["run", "nifi.json"]);
        command.args([format!("--api=127.0.0.1:{api}"), format!("--health=127.0.0.1:{}", free_port())]);
        if secure {
            command.args(security(scratch, api).iter().flat_map(|setting| ["--set", setting]));
        }
        let mut nifi = Nifi(command.spawn().unwrap());
        while TcpStream::connect(("127.0.0.1", api)).is_err() {
            assert_eq!(nifi.0.try_wait().unwrap(), None, "NiFi did not start");
            std::thread::sleep(Duration::from_millis(200));
        }
        nifi
    }
}

impl Drop for Nifi {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// `first` → NiFi's `in` → NiFi's `out` → `give` → NiFi's remote group → `take` → `last`.
fn node_flow(nifi_url: &str, secure: bool) -> Value {
    let mut flow = json!({});
    for (index, (protocol, compress)) in COMBINATIONS.into_iter().enumerate() {
        let [first, input, output, give, take, last, group] =
            ["first", "in", "out", "give", "take", "last", "NiFi"].map(|it| format!("{it}{index}"));
        let for_nifi = if secure { json!({"public": true, "allow": ["CN=nifi"]}) } else { json!({"public": true}) };
        flow["input-ports"][&first] = json!({"public": true, "route": format!("{group}/{input}")});
        flow["remote-groups"][&group] = json!({
            "urls": [nifi_url], "protocol": protocol.to_lowercase(), "yield": "200 ms", "routes": {&output: &give},
            "input-ports": {&input: {"compress": compress}}, "output-ports": {&output: {"compress": compress}},
        });
        flow["output-ports"][&give] = for_nifi.clone();
        flow["input-ports"][&take] = for_nifi;
        flow["input-ports"][&take]["route"] = last.clone().into();
        flow["output-ports"][&last] = json!({"public": true});
    }
    flow
}

fn nifi_flow(our_url: &str) -> Value {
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
    let port = |name: &str, kind| {
        component(
            name,
            json!({"name": name, "type": kind, "concurrentlySchedulableTaskCount": 2, "allowRemoteAccess": true}),
        )
    };
    let (mut connections, mut inputs, mut outputs, mut groups) = (vec![], vec![], vec![], vec![]);
    for (index, (protocol, compress)) in COMBINATIONS.into_iter().enumerate() {
        let [input, output, group, from, to] = ["in", "out", "group", "give", "take"].map(|it| format!("{it}{index}"));
        inputs.push(port(&input, "INPUT_PORT"));
        outputs.push(port(&output, "OUTPUT_PORT"));
        connections.push(connection("root", (&input, "INPUT_PORT"), (&output, "OUTPUT_PORT")));
        let port = |name: &str, kind| {
            json!([{
                "identifier": name, "remoteGroupId": group, "name": name, "targetId": name,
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
        "inputPorts": inputs, "outputPorts": outputs,
        "remoteProcessGroups": groups, "connections": connections,
    }})
}

/// Writes the policies that let `CN=hub` use NiFi's ports, and returns its settings.
fn security(scratch: &Scratch, https_port: u16) -> Vec<String> {
    let path = |name: &str| scratch.path(name).display().to_string();
    let write = |name: &str, text: &str| scratch.write(name, text).path(name).display().to_string();
    let policy = |(resource, action): (&str, &str)| {
        format!(
            r#"<policy identifier="{resource}" resource="{resource}" action="{action}"><user identifier="1"/></policy>"#
        )
    };
    let ports = (0..COMBINATIONS.len())
        .flat_map(|index| [format!("input-ports/in{index}"), format!("output-ports/out{index}")]);
    let policies: String = ports.map(|port| policy((&format!("/data-transfer/{port}"), "W"))).collect();
    let policies = policies + &policy(("/site-to-site", "R"));
    let policies = write("policies.xml", &format!("<authorizations><policies>{policies}</policies></authorizations>"));
    let users =
        write("users.xml", r#"<tenants><groups/><users><user identifier="1" identity="CN=hub"/></users></tenants>"#);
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
    let settings = [
        ("web.http.host", String::new()),
        ("web.http.port", String::new()),
        ("web.https.host", "127.0.0.1".into()),
        ("web.https.port", https_port.to_string()),
        ("remote.input.host", "localhost".into()),
        ("remote.input.secure", "true".into()),
        ("security.keystoreType", "PEM".into()),
        ("security.keystore.certificate", path("certs/nifi.pem")),
        ("security.keystore.privateKey", path("certs/nifi.key")),
        ("security.truststoreType", "PEM".into()),
        ("security.truststore.certificate", path("certs/ca.pem")),
        ("security.user.authorizer", "managed".into()),
        ("authorizer.configuration.file", write("authorizers.xml", &authorizers)),
    ];
    settings.map(|(name, value)| format!("nifi.{name}={value}")).into()
}
