//! The example, the subcommands and the settings.

use super::peer::{QUEUED, certified, free_ports, number_of, numbered, pull, push, start};
use crate::harness::{ROOT, Scratch, free_port, tool};

const RELAY: &str = "
input-ports: { In: { public: true, route: { to: Out, back-pressure-size: 1 MB } } }
output-ports: { Out: { public: true } }
";

fn penstock(scratch: &Scratch, line: &str) -> (i32, String) {
    scratch.penstock(&line.split_whitespace().collect::<Vec<_>>())
}

#[test]
fn the_example_runs_as_the_docs_have_it() {
    let (scratch, quic, http) = (Scratch::new(), free_ports(), free_port());
    let docs = std::fs::read_to_string(format!("{ROOT}/docs/site-to-site.md")).unwrap();
    let block = docs.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    let block =
        block.replace("examples/", &format!("{ROOT}/examples/")).replace(" --health off", "").replace(" &\n", "\n");
    let block = block.replace("10443", &quic.to_string()).replace("8080", &http.to_string());
    let lines: Vec<Vec<&str>> = block.lines().map(|line| line.split(' ').collect()).collect();
    let [certs, hub, edge, curl, _cat] = &lines[..] else { panic!("{block}") };

    assert_eq!(scratch.penstock(&certs[1..]).0, 0);
    let mut hub = scratch.start(hub[2], &hub[3..]);
    let ports = [format!("--param=hub=quic://localhost:{quic}"), format!("--param=http-port={http}")];
    let edge = scratch.start(edge[2], &[&edge[3..], &[&ports[0], &ports[1]]].concat());
    tool(curl[0], &curl[1..]);
    hub.until(|_| scratch.files("received").len() == 1);
    assert_eq!(std::fs::read_to_string(&scratch.files("received")[0]).unwrap(), "hello");
    edge.stop();
    hub.stop();
}

/// The large file overfills the port's queue, which is a success and not a reason to send it again.
#[test]
fn files_go_through_a_node_with_every_protocol() {
    let (scratch, [quic, http, raw]) = (certified(), [(); 3].map(|()| free_ports()));
    let large = numbered(1, 5 << 20).content;
    scratch.write("hub.yaml", RELAY).write("files/a small", "text").write("files/large", &large);
    let mut hub = start(&scratch, "hub", quic, &format!("--nifi-http 127.0.0.1:{http} --nifi-raw 127.0.0.1:{raw}"));
    let nifi = format!("https://localhost:{http}/nifi");
    for (round, url) in
        [format!("quic://localhost:{quic}"), format!("{nifi} --compress"), format!("{nifi} --raw")].iter().enumerate()
    {
        let sent = penstock(&scratch, &format!("send {url} In files --cert certs/edge.pem"));
        assert_eq!((sent, hub.metric(QUEUED)), ((0, "sent 2 files, 5.0 MiB\n".into()), 2.0));
        let (code, text) =
            penstock(&scratch, &format!("receive {url} Out {round} --cert certs/edge.pem --until-idle 3s"));
        assert_eq!((code, &*text), (0, "received 2 files, 5.0 MiB\n"));
        let contents: Vec<_> =
            scratch.files(&round.to_string()).iter().map(|path| std::fs::read(path).unwrap()).collect();
        assert!(contents == [&b"text"[..], &large]);
        hub.until(|hub| hub.metric(QUEUED) == 0.0);
    }
    let (code, text) = penstock(&scratch, &format!("bench site-to-site {nifi} In -n 50 -c 2 --cert certs/edge.pem"));
    assert_eq!((code, hub.metric(QUEUED)), (0, 50.0), "{text}");
    hub.stop();
}

#[test]
fn an_urgent_flowfile_overtakes_the_backlog_on_a_slow_link() {
    let (scratch, edge_port, hub_port) = (certified(), free_ports(), free_ports());
    let edge = format!(
        "input-ports: {{ In: {{ public: true, route: {{ to: Hub/In, prioritizers: [PriorityAttribute] }} }} }}
remote-groups: {{ Hub: {{ urls: ['127.0.0.1:{hub_port}'], input-ports: {{ In: {{ bandwidth: 50 KB }} }} }} }}"
    );
    scratch.write("edge.yaml", edge).write("hub.yaml", RELAY);
    let _edge = start(&scratch, "edge", edge_port, "--shards 1");
    let mut hub = start(&scratch, "hub", hub_port, "--shards 1");
    push(&scratch, edge_port, "In", (1..5000).map(|number| numbered(number, 1024)));
    hub.until(|hub| hub.metric(QUEUED) > 0.0);
    let mut urgent = numbered(0, 1024);
    urgent.attributes.push("priority", "1");
    push(&scratch, edge_port, "In", [urgent]);
    let ahead = hub.metric(QUEUED) as usize;
    assert!(pull(&scratch, hub_port, "Out", ahead + 300, number_of).contains(&0));
}

#[test]
fn a_foreign_certificate_and_an_unlisted_one_are_named_at_both_ends() {
    let (scratch, quic) = (certified(), free_ports());
    scratch.write("hub.yaml", RELAY.replace("In: { public: true", "In: { public: true, allow: [edge]"));
    penstock(&scratch, "certs --out other edge");
    let mut hub = start(&scratch, "hub", quic, "");
    for (options, words) in [
        ("--cert other/edge.pem --ca certs/ca.pem", "not signed by a trusted CA"),
        ("--cert certs/test.pem", "does not list CN=test"),
    ] {
        // A node logs only so much a second, so the attempt is repeated.
        hub.until(|hub| {
            let (code, text) = penstock(&scratch, &format!("send quic://localhost:{quic} In hub.yaml {options}"));
            assert!(code == 1 && text.contains(words), "{text}");
            hub.log().contains(words)
        });
    }
    assert_eq!(hub.metric(QUEUED), 0.0);
}

#[test]
fn settings_come_from_the_file_too_and_what_is_missing_is_named() {
    let (scratch, http) = (certified(), free_ports());
    scratch.write("hub.yaml", RELAY).write("typo.toml", "nifi-htp = 'off'");
    for (line, words) in [
        ("run hub.yaml --quic 127.0.0.1:1", "--quic needs mutual TLS"),
        ("run hub.yaml --nifi-http 127.0.0.1:1", "or let anyone in with --nifi-plain"),
        ("run hub.yaml --nifi-raw 127.0.0.1:1", "--nifi-raw needs --nifi-http"),
        ("run hub.yaml --ca certs/ca.pem", "need --cert"),
        ("run hub.yaml --config typo.toml", "unknown field `nifi-htp`"),
        ("send quic://localhost:1 In hub.yaml", "needs mutual TLS"),
        ("certs hub=localhost:1", "leave out any port"),
    ] {
        let (code, text) = penstock(&scratch, line);
        assert!(code == 2 && text.contains(words), "{line}: {text}");
    }
    let settings = "cert = 'certs/hub.pem'\nnifi-plain = true\nnifi-host = 'localhost'";
    scratch.write("node.toml", format!("{settings}\nnifi-http = '127.0.0.1:{http}'"));
    let hub = scratch.start("hub.yaml", &["--config", "node.toml"]);
    let peers = tool("curl", &["-fsS", &format!("http://127.0.0.1:{http}/nifi-api/site-to-site/peers")]);
    assert!(peers.contains(&format!(r#""hostname":"localhost","port":{},"secure":false"#, http + 1)), "{peers}");
    hub.stop();
}
