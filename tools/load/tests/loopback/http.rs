use std::io::{BufRead, Read, Write};

use penstock_load::{Error, Outcome};
use serde_json::{Value, json};

use crate::server::{Certificates, Log, Peer, Server};
use crate::{bench, error, parse};

#[test]
fn posts_the_count_over_kept_connections() {
    let server = Server::start(None, accept_all);
    let address = server.address;
    let report = bench(&format!("http http://{address}/in?a=1 -n 101 -c 5 -t 2 -s 2KB -H Content-Type:text/plain"));
    assert_eq!((report.accepted, report.accepted_bytes, report.reconnects), (101, 101 * 2048, 0));
    let requests = server.received();
    assert_eq!(requests.len(), 101);
    let (head, body) = requests[0].split_once("\r\n\r\n").unwrap();
    assert!(head.starts_with(&format!("POST /in?a=1 HTTP/1.1\r\nhost: {address}\r\n")), "{head}");
    assert!(head.ends_with("Content-Type: text/plain") && !head.contains("octet-stream"), "{head}");
    assert_eq!(body.len(), 2048);
}

#[test]
fn counts_each_outcome_and_reconnects() {
    let server = Server::start(None, |peer, log| {
        let chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n";
        for reply in [OK, FULL, chunked, ""] {
            answer(peer, log, reply);
        }
    });
    let report = bench(&format!("http http://{} -n 12 -c 1 --rate 1000", server.address));
    let fields: Value = serde_json::from_str(&report.to_json()).unwrap();
    let names = ["accepted", "refused", "errors", "reconnects", "unsent", "ended", "latency_until"];
    let expected = json!([6, {"503": 3}, {"connection closed": 3}, 2, 0, "completed", "reply"]);
    assert_eq!(json!(names.map(|name| &fields[name])), expected);
    assert!(report.to_string().contains("Refused     3 with status 503"), "{report}");

    let manual = include_str!("../../../../docs/load-testing.md");
    for name in fields.as_object().unwrap().keys().chain(fields["latency_ms"].as_object().unwrap().keys()) {
        assert!(manual.contains(&format!("`{name}`")), "the manual lacks {name}");
    }
}

#[test]
fn a_reply_that_ends_with_the_connection_is_no_error() {
    let server = Server::start(None, |peer, log| _ = answer(peer, log, "HTTP/1.1 200 OK\r\n\r\nbye"));
    let report = bench(&format!("http http://{} -n 5 -c 1", server.address));
    assert_eq!((report.accepted, report.reconnects, report.errors.len()), (5, 4, 0));
}

#[test]
fn a_refusal_before_the_body_is_read_is_a_refusal() {
    let server = Server::start(None, |peer, _| {
        read_head(peer);
        peer.get_mut().write_all(FULL.as_bytes()).unwrap();
        loop {
            std::thread::park();
        }
    });
    let report = bench(&format!("http http://{} -n 1 -c 1 -s 16MB", server.address));
    assert_eq!(report.refused[&503], 1);
}

#[test]
fn a_run_fails_only_if_nothing_is_accepted() {
    let run = |server: Server| penstock_load::run(parse(&format!("http http://{} -n 3", server.address)).unwrap());
    assert_eq!(run(Server::start(None, accept_all)).unwrap(), Outcome::Success);
    assert_eq!(run(Server::start(None, |peer, log| while answer(peer, log, FULL) {})).unwrap(), Outcome::Failed);
}

#[test]
fn posts_a_file_over_mutual_tls() {
    let tls = Certificates::new();
    let server = Server::start(Some(&tls), accept_all);
    let (file, content) = (tls.path("body"), "two\nlines".repeat(20_000));
    std::fs::write(&file, &content).unwrap();
    let report = bench(&format!("http https://{} -n 10 -c 2 --body {file} {}", server.address, tls.options()));
    assert_eq!(report.accepted, 10);
    assert!(server.received().iter().all(|request| request.split_once("\r\n\r\n").unwrap().1 == content));
}

#[test]
fn an_untrusted_server_gets_nothing() {
    let tls = Certificates::new();
    let server = Server::start(Some(&tls), accept_all);
    let error = error(&format!("http https://{} -n 1 -c 1 --ca {}", server.address, tls.path("client.pem")));
    assert!(matches!(error, Error::Unreachable { .. }) && error.to_string().contains("--ca"), "{error}");
    assert!(server.received().is_empty());
}

const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
const FULL: &str = "HTTP/1.1 503 Service Unavailable\r\nContent-Length: 4\r\n\r\nfull";

fn accept_all(peer: &mut Peer, log: &Log) {
    while answer(peer, log, OK) {}
}

/// Logs one request and answers it. False once the client has gone.
fn answer(peer: &mut Peer, log: &Log, reply: &str) -> bool {
    let Some(mut request) = read_head(peer) else { return false };
    let length = request.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap();
    peer.by_ref().take(length).read_to_string(&mut request).unwrap();
    log.lock().unwrap().push(request);
    peer.get_mut().write_all(reply.as_bytes()).and_then(|()| peer.get_mut().flush()).is_ok()
}

fn read_head(peer: &mut Peer) -> Option<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        peer.read_line(&mut head).ok().filter(|&bytes| bytes > 0)?;
    }
    Some(head)
}
