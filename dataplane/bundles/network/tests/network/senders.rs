//! PutTCP, PutUDP and PutSyslog.

use crate::mock::listen;
use crate::secure::{SSL, with_ssl};
use crate::{assert_problem, drain, free_port, noise, setup};
use penstock_api::{Event, Runner, Setup};
use rustix::process::{PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open};
use socket2::{Socket, Type};
use std::io::{Read, Write};
use std::net::UdpSocket;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

pub fn sender(name: &str, port: u16, properties: &[(&str, &str)]) -> Setup {
    let port = port.to_string();
    let syslog =
        [("Message Priority", "1"), ("Message Timestamp", "-"), ("Message Hostname", "h"), ("Message Body", "${body}")];
    setup(
        name,
        &[&[("Port", port.as_str())][..], if name == "PutSyslog" { &syslog[..] } else { &[] }].concat(),
        properties,
    )
}

/// Gives all that each connection brought, once it has closed. It greets, which a sender must not mind.
fn sink() -> (u16, Receiver<Vec<u8>>) {
    let (done, received) = channel();
    let port = listen(move |mut stream| {
        let mut bytes = vec![];
        let _ = (stream.write_all(b"hello\n"), stream.read_to_end(&mut bytes));
        let _ = done.send(bytes);
    });
    (port, received)
}

/// A peer that takes a few kilobytes and never reads them.
fn deaf() -> (Socket, u16) {
    let listener = Socket::new(socket2::Domain::IPV4, Type::STREAM, None).unwrap();
    listener.set_recv_buffer_size(4096).unwrap();
    listener.bind(&std::net::SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    listener.listen(8).unwrap();
    let port = listener.local_addr().unwrap().as_socket().unwrap().port();
    (listener, port)
}

fn next(runner: &mut Runner, received: &Receiver<Vec<u8>>) -> Vec<u8> {
    let mut bytes = None;
    runner.run_until(|_| received.try_recv().map(|all| bytes = Some(all)).is_ok());
    bytes.unwrap()
}

fn datagrams() -> (u16, impl Fn() -> (Vec<u8>, u16)) {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(50))).unwrap();
    (socket.local_addr().unwrap().port(), move || {
        let mut bytes = [0; 1000];
        let (length, from) = socket.recv_from(&mut bytes).unwrap();
        (bytes[..length].to_vec(), from.port())
    })
}

#[test]
fn tcp_shares_a_connection_until_it_is_idle() {
    let (port, received) = sink();
    let properties = [
        ("Outgoing Message Delimiter", "${end}\\n"),
        ("Character Set", "ISO-8859-1"),
        ("Idle Connection Expiration", "100 sec"),
    ];
    let mut runner = sender("PutTCP", port, &properties).start();
    drain(runner.enqueue("a", &[("end", "é")]).enqueue(noise(2_000_000), &[])).advance(Duration::from_secs(50));
    drain(runner.enqueue("b", &[])).advance(Duration::from_secs(101)).assert_routed(&[("success", 3)]);
    assert!(next(&mut runner, &received) == [&b"a\xe9\n"[..], &noise(2_000_000), b"\nb\n"].concat());
    assert_eq!(runner.events()[0], (Event::Send, format!("TCP://localhost:{port}")));
    assert_eq!(runner.file("success", 0).get("record.count.transmitted"), Some("0"));
}

#[test]
fn tcp_can_use_a_connection_for_each_and_waits_for_the_flush() {
    let (port, received) = sink();
    let mut runner = sender("PutTCP", port, &[("Connection Per FlowFile", "true"), ("Hostname", "127.0.0.1")]).start();
    runner
        .run()
        .hold_flush(true)
        .enqueue("a", &[])
        .enqueue("b", &[])
        .serve(|| std::thread::sleep(Duration::from_millis(50)));
    assert!(received.try_recv().is_err());
    drain(runner.hold_flush(false));
    let mut both = [next(&mut runner, &received), next(&mut runner, &received)];
    both.sort();
    assert_eq!(both, [b"a", b"b"]);
    assert_eq!(runner.events()[0], (Event::Send, format!("TCP://127.0.0.1:{port}")));
}

#[test]
fn what_the_peer_has_not_acknowledged_is_not_sent() {
    let mut runner = sender("PutTCP", free_port(), &[]).start();
    let file = drain(runner.enqueue("a", &[])).file("failure", 0);
    assert!(
        file.is_penalized
            && file.get("record.count.transmitted").is_none()
            && runner.bulletins()[0].contains("refused")
    );

    // The peer never reads, so the end of this stays in the sender's own socket buffer.
    let (_listener, port) = deaf();
    let body = "x".repeat(100_000);
    for (name, own) in [("PutTCP", &[][..]), ("PutSyslog", &[("Protocol", "TCP")])] {
        let mut runner = sender(name, port, &[own, &[("Timeout", "100 ms")]].concat()).start();
        drain(runner.enqueue(&body, &[("body", &body)])).assert_routed(&[("failure", 1)]);
        assert!(runner.bulletins()[0].contains("more than 100ms"));
    }
}

#[test]
fn the_send_buffer_limits_what_waits_in_the_kernel() {
    let body = "x".repeat(1_000_000);
    let waiting = |name, own: &[(&str, &str)], size| {
        let (_listener, port) = deaf();
        let mut runner =
            sender(name, port, &[own, &[("Max Size of Socket Send Buffer", size), ("Timeout", "100 ms")]].concat())
                .start();
        drain(runner.enqueue(&body, &[("body", &body)]));
        // The kernel lists each socket's remote address, and then the bytes that wait to be sent.
        let table = std::fs::read_to_string("/proc/net/tcp").unwrap();
        let mut rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        u64::from_str_radix(&rows.find(|row| row[2].ends_with(&format!(":{port:04X}"))).unwrap()[4][..8], 16).unwrap()
    };
    for (name, own) in [("PutTCP", &[][..]), ("PutSyslog", &[("Protocol", "TCP")])] {
        assert!(waiting(name, own, "4 KB") < waiting(name, own, "200 KB"));
    }
}

#[test]
fn the_hostname_says_where_datagrams_go() {
    let socket = UdpSocket::bind("127.0.0.2:0").unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(50))).unwrap();
    for name in ["PutUDP", "PutSyslog"] {
        let mut runner = sender(name, socket.local_addr().unwrap().port(), &[("Hostname", "127.0.0.2")]).start();
        drain(runner.enqueue("<1>- h x", &[("body", "x")]));
        assert_eq!(socket.recv(&mut [0; 100]).unwrap(), 8);
    }
}

#[test]
fn udp_sends_a_datagram_for_each_that_fits() {
    let (port, receive) = datagrams();
    let mut runner = sender("PutUDP", port, &[("Idle Connection Expiration", "100 sec")]).start();
    drain(runner.enqueue("a", &[]).enqueue(vec![0; 70_000], &[])).advance(Duration::from_secs(50));
    drain(runner.enqueue("b", &[])).advance(Duration::from_secs(101));
    drain(runner.enqueue("c", &[])).assert_routed(&[("success", 3), ("failure", 1)]);
    let (a, b, c) = (receive(), receive(), receive());
    assert!([a.0, b.0, c.0] == [b"a", b"b", b"c"] && a.1 == b.1 && b.1 != c.1);
}

#[test]
fn syslog_keeps_its_socket_until_it_is_idle() {
    let (port, receive) = datagrams();
    let mut runner = sender("PutSyslog", port, &[("Idle Connection Expiration", "100 sec")]).start();
    let ports = [50, 101, 0].map(|pause| {
        drain(runner.enqueue("", &[("body", "x")])).advance(Duration::from_secs(pause));
        receive().1
    });
    assert!(ports[0] == ports[1] && ports[1] != ports[2], "{ports:?}");
}

#[test]
fn udp_sizes_its_socket_and_refuses_a_timeout_that_is_no_time() {
    let (port, receive) = datagrams();
    let mut runner = sender("PutUDP", port, &[("Max Size of Socket Send Buffer", "10 KB")]).start();
    drain(runner.enqueue("a", &[]));
    let (from, process) = (receive().1, pidfd_open(getpid(), PidfdFlags::empty()).unwrap());
    let numbers =
        std::fs::read_dir("/proc/self/fd").unwrap().flat_map(|it| it.ok()?.file_name().to_str()?.parse().ok());
    let mut sockets = numbers.flat_map(|it| pidfd_getfd(&process, it, PidfdGetfdFlags::empty())).map(Socket::from);
    let own = |it: &Socket| Some((it.r#type().ok()?, it.local_addr().ok()?.as_socket()?.port()));
    // The kernel doubles what it is asked for.
    assert_eq!(sockets.find(|it| own(it) == Some((Type::DGRAM, from))).unwrap().send_buffer_size().unwrap(), 20 << 10);
    assert_problem(sender("PutUDP", port, &[("Timeout", "soon")]), "Timeout: `soon` is not a time");
}

#[test]
fn syslog_is_made_from_attributes_and_checked() {
    let (port, receive) = datagrams();
    let properties = [("Message Priority", "${p}"), ("Message Version", "1"), ("Character Set", "ISO-8859-1")];
    let mut runner = sender("PutSyslog", port, &properties).start();
    for (priority, body) in [("34", "é"), ("high", "x"), ("1", "x\n<0>- h forged")] {
        runner.enqueue("", &[("p", priority), ("body", body)]);
    }
    drain(&mut runner).assert_routed(&[("success", 1), ("invalid", 2)]);
    assert_eq!(receive().0, b"<34>1 - h \xe9");
    assert_problem(with_ssl(sender("PutSyslog", port, &[SSL]), "client"), "needs `Protocol`");

    let mut runner =
        setup("PutSyslog", &[("Port", &port.to_string()), ("Message Priority", "6"), ("Message Body", "x")], &[])
            .start();
    drain(runner.enqueue("", &[])).assert_routed(&[("success", 1)]);
    assert!(penstock_network::syslog::parse(&String::from_utf8(receive().0).unwrap()).unwrap().timestamp.is_some());
}

#[test]
fn syslog_over_tcp_sends_a_batch_in_each_run() {
    let (port, received) = sink();
    let properties = [("Protocol", "TCP"), ("Batch Size", "2"), ("Idle Connection Expiration", "100 ms")];
    let mut runner = sender("PutSyslog", port, &properties).schedule(Duration::from_secs(600)).start();
    ["a", "b", "c"].iter().for_each(|body| _ = runner.enqueue("", &[("body", body)]));
    assert_eq!((next(&mut runner, &received), runner.queued()), (b"<1>- h a\n<1>- h b\n".into(), 1));
}

#[test]
fn records_are_refused() {
    for property in [("Transmission Strategy", "RECORD_ORIENTED"), ("Record Reader", "x"), ("Record Writer", "x")] {
        assert_problem(sender("PutTCP", 1, &[property]), "Unsupported");
    }
}
