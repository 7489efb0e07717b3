use penstock_api::Registry;
use penstock_flow::{Compiled, Environment, compile, write_definition, write_yaml};
use penstock_remote::site_to_site::{Access, Direction, nifi};
use penstock_remote::{PublicPort, RemotePort, Settings, Transport, attach};
use std::num::NonZeroU64;
use std::time::Duration;

use crate::{assert_refused, flow, lines};

const RELAY: &str = r##"
parameters: { hub: "hub.example:1", edge: edge-1 }
input-ports:
  In: { public: true, allow: ["#{edge}", "CN=b, O=c"], route: Hub/Logs }
output-ports:
  Out: { public: true }
remote-groups:
  Hub:
    urls: ["quic://#{hub}"]
    timeout: 5 sec
    input-ports:
      Logs: { compress: true, bandwidth: 1 KB, batch-count: 5, batch-size: 2 KB }
      Unused: {}
  NiFi:
    urls: ["http://localhost:8080/nifi"]
    protocol: http
    yield: 3 sec
    output-ports: { Orders: { target-id: far, concurrent-tasks: 4 } }
    routes: { Orders: Out }
"##;

fn compiled(source: &str) -> Compiled {
    compile(source.as_bytes(), Environment { registry: &Registry::default(), overrides: &[], key: None })
}

#[test]
fn every_setting_reaches_the_plan() {
    let Compiled { plan, problems, notes, .. } = compiled(RELAY);
    assert_eq!((problems, notes), (vec![], vec![]));
    let mut plan = plan.unwrap();
    let public: Vec<&PublicPort> = plan.declarations.iter().filter_map(|it| it.downcast_ref()).collect();
    let access = Access::Only(vec!["edge-1".into(), "CN=b, O=c".into()]);
    assert_eq!([&public[0].access, &public[1].access], [&access, &Access::Anyone]);
    let remote: Vec<&RemotePort> = plan.declarations.iter().filter_map(|it| it.downcast_ref()).collect();
    let logs = RemotePort {
        place: remote[0].place,
        runs: true,
        direction: Direction::Input,
        transport: Transport::Quic { bytes_per_second: NonZeroU64::new(1024) },
        urls: vec!["quic://hub.example:1".into()],
        name: "Logs".into(),
        target_id: None,
        timeout: Duration::from_secs(5),
        compress: true,
        batch_count: NonZeroU64::new(5),
        batch_bytes: NonZeroU64::new(2048),
    };
    assert_eq!((remote[0], remote[1].runs, remote[2].target_id.as_deref()), (&logs, false, Some("far")));
    let yield_duration = Duration::from_secs(3);
    assert_eq!(
        remote[2].transport,
        Transport::Nifi { protocol: nifi::Protocol::Http, yield_duration, concurrent_tasks: 4 }
    );
    assert!(attach(&mut plan, Settings::default()).unwrap_err().starts_with("Hub/Logs needs mutual TLS"));
}

#[test]
fn what_cannot_be_honoured_is_named() {
    for (old, new, words) in [
        ("quic://#{hub}", "https://hub/nifi", "set `protocol` to raw or http"),
        ("http://localhost:8080/nifi", "localhost", "is not a URL"),
        ("timeout: 5 sec", "timeout: 0 sec", "at least 100 ms"),
        ("timeout: 5 sec", "proxy: { host: p }", "through a proxy is not supported"),
        ("timeout: 5 sec", "network-interface: lo", "network interface is not supported"),
        ("timeout: 5 sec", "yield: 1 sec", "`yield` has no effect"),
        ("batch-count: 5", "batch-duration: 1 sec", "`batch-duration` has no effect"),
        ("batch-count: 5", "concurrent-tasks: 2", "`concurrent-tasks` has no effect"),
        ("target-id: far", "bandwidth: 1 MB", "needs `protocol: quic`"),
        (
            "output-ports:\n",
            "groups: { G: { output-ports: { Out: { public: true } } } }\noutput-ports:\n",
            "has this name",
        ),
    ] {
        let Compiled { problems, notes, .. } = compiled(&RELAY.replace(old, new));
        let said = lines(&[problems, notes].concat());
        assert!(said.len() == 1 && said[0].contains(words), "{said:?}");
    }
    let local = "funnels: { F: { route: G/In } }\ngroups: { G: { input-ports: { In: { public: true } } } }";
    assert!(lines(&compiled(local).problems)[0].contains("takes from peers only"));
    assert_refused(RELAY.replace("public: true, allow", "allow"), "`allow` needs `public: true`");
    assert_refused(RELAY.replace("Out: { public: true", "Out: { public: true, allow: []"), "lists nobody");
}

#[test]
fn yaml_keeps_what_nifi_lacks_and_a_definition_names_it() {
    assert_eq!(flow(write_yaml(&flow(RELAY))), flow(RELAY));
    let problems = lines(&write_definition(&flow(RELAY), &|_| None).1).join("\n");
    assert!(problems.contains("policies") && problems.contains("no QUIC"), "{problems}");
}
