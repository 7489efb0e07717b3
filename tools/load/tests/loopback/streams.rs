use std::io::{BufRead, Read};
use std::net::UdpSocket;

use crate::bench;
use crate::server::{Certificates, Log, Peer, Server};

#[test]
fn tcp_delivers_each_number_once() {
    let server = Server::start(None, read_lines);
    let report = bench(&format!("tcp {} -n 5000 -c 4 -t 2 -s 100", server.address));
    assert_eq!((report.accepted, report.accepted_bytes), (5000, 500_000));
    assert!(server.received().iter().all(|line| line.len() == 100));
    assert_numbered(&server.received(), 5000);
    assert!(report.to_string().contains("until the kernel took the bytes"), "{report}");
}

#[test]
fn tcp_cycles_through_the_lines_of_a_file_over_tls() {
    let tls = Certificates::new();
    let server = Server::start(Some(&tls), read_lines);
    let file = tls.path("body");
    std::fs::write(&file, "one\r\n\ntwo").unwrap();
    let report = bench(&format!("tcp {} --tls -n 5 -c 1 --body {file} {}", server.address, tls.options()));
    assert_eq!(server.received(), ["one", "two", "one", "two", "one"]);
    assert!(report.connection_errors.is_empty(), "{report}");
}

#[test]
fn a_rejected_client_certificate_is_not_silent() {
    let tls = Certificates::new();
    let server = Server::start(Some(&tls), read_lines);
    let report = bench(&format!("tcp {} --tls -n 1 -c 1 --ca {}", server.address, tls.path("server.pem")));
    assert!(report.errors.len() + report.connection_errors.len() > 0, "{report}");
}

#[test]
fn syslog_is_newline_framed_over_tcp() {
    let server = Server::start(None, read_lines);
    let report = bench(&format!("syslog {} --protocol tcp --format 3164 -n 300 --rate 10000", server.address));
    assert_numbered(&server.received(), 300);
    assert_eq!(report.accepted_bytes, server.received().concat().len() as u64);
}

#[test]
fn syslog_is_counted_over_tls() {
    let tls = Certificates::new();
    let server = Server::start(Some(&tls), |peer, log| {
        let mut count = Vec::new();
        while peer.read_until(b' ', &mut count).is_ok_and(|bytes| bytes > 0) {
            let length = str::from_utf8(&count).unwrap().trim().parse().unwrap();
            log.lock().unwrap().push(std::io::read_to_string(peer.by_ref().take(length)).unwrap());
            count.clear();
        }
    });
    bench(&format!("syslog {} --protocol tls --framing counted -n 2000 -c 3 {}", server.address, tls.options()));
    assert_numbered(&server.received(), 2000);
}

#[test]
fn syslog_is_a_datagram_each_over_udp() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    assert_eq!(bench(&format!("syslog {} -n 20 -s 300", socket.local_addr().unwrap())).accepted, 20);
    let mut buffer = [0; 1024];
    let received = [(); 20].map(|()| {
        assert_eq!(socket.recv(&mut buffer).unwrap(), 300);
        str::from_utf8(&buffer[..300]).unwrap().to_owned()
    });
    assert_numbered(&received, 20);
}

#[test]
fn a_udp_port_that_refuses_fails_the_run() {
    // Connected to itself, the socket keeps its port from others and refuses everyone else's datagrams.
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = socket.local_addr().unwrap();
    socket.connect(address).unwrap();
    let report = bench(&format!("syslog {address} -n 16 -c 1"));
    assert_eq!((report.accepted, report.errors["connection refused"]), (0, 16));
    assert!(report.failure().is_some());
}

fn read_lines(peer: &mut Peer, log: &Log) {
    peer.lines().map_while(Result::ok).for_each(|line| log.lock().unwrap().push(line));
}

#[track_caller]
fn assert_numbered(messages: &[String], count: u64) {
    let mut numbers: Vec<u64> =
        messages.iter().map(|message| message.split_once("seq=").unwrap().1[..12].parse().unwrap()).collect();
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(0..count));
}
