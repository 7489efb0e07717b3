//! ListenSyslog, ListenTCP and ListenUDP.

use crate::client::connect;
use crate::{assert_problem, free_port, setup};
use penstock_api::{Event, Runner, Setup};
use std::io::{Read, Write};
use std::net::{TcpStream, UdpSocket};
use std::time::Duration;

pub fn listener(name: &str, properties: &[(&str, &str)]) -> (Setup, u16) {
    let port = free_port();
    (setup(name, &[("Port", &port.to_string())], properties), port)
}

pub fn until_received(runner: &mut Runner, messages: i64) -> &mut Runner {
    runner.run_until(|runner| runner.counter("Messages Received") >= messages).run()
}

/// Sends it in one write, and closes.
fn over_tcp(name: &str, properties: &[(&str, &str)], bytes: impl AsRef<[u8]>, messages: i64) -> Runner {
    let (setup, port) = listener(name, properties);
    let mut runner = setup.start();
    runner.run();
    connect(port).write_all(bytes.as_ref()).unwrap();
    until_received(&mut runner, messages);
    runner
}

fn socket() -> UdpSocket {
    UdpSocket::bind("127.0.0.1:0").unwrap()
}

fn over_udp(name: &str, properties: &[(&str, &str)], datagrams: &[&[u8]]) -> Runner {
    let (setup, port) = listener(name, properties);
    let (mut runner, socket) = (setup.start(), socket());
    runner.run();
    datagrams.iter().for_each(|datagram| _ = socket.send_to(datagram, ("127.0.0.1", port)).unwrap());
    until_received(&mut runner, datagrams.len() as i64);
    runner
}

const TCP: (&str, &str) = ("Protocol", "TCP");

#[test]
fn syslog_over_udp_is_parsed_or_invalid() {
    let datagrams: [&[u8]; 3] = [b"<34>Oct 11 22:14:15 box su: caf\xe9\n", b"nonsense", &[b'x'; 100]];
    let mut runner =
        over_udp("ListenSyslog", &[("Character Set", "ISO-8859-1"), ("Receive Buffer Size", "50 B")], &datagrams);
    let file = runner.assert_routed(&[("success", 1), ("invalid", 2)]).file("success", 0);
    let names = ["priority", "severity", "facility", "timestamp", "hostname", "body", "valid", "sender", "protocol"];
    assert_eq!(
        names.map(|name| file.get(&format!("syslog.{name}")).unwrap()),
        ["34", "2", "4", "Oct 11 22:14:15", "box", "su: café", "true", "127.0.0.1", "UDP"]
    );
    assert_eq!(
        (file.get("syslog.version"), file.get("mime.type"), &file.content[..]),
        (None, Some("text/plain"), datagrams[0])
    );
    assert_eq!(runner.texts("invalid"), ["nonsense".into(), "x".repeat(50)]);
    assert_eq!(runner.events()[0], (Event::Receive, format!("udp://127.0.0.1:{}", file.get("syslog.port").unwrap())));
}

#[test]
fn syslog_listens_on_the_port_of_its_protocol() {
    let ports = [free_port(), free_port()];
    let [tcp, udp] = ports.map(|port| port.to_string());
    let start =
        |protocol| setup("ListenSyslog", &[("TCP Port", &tcp), ("UDP Port", &udp)], &[("Protocol", protocol)]).start();
    let port_of =
        |runner: &mut Runner| until_received(runner, 1).file("success", 0).get("syslog.port").map(str::to_owned);
    let mut runner = start("TCP");
    runner.run();
    connect(ports[0]).write_all(b"<1>- h x\n").unwrap();
    assert_eq!(port_of(&mut runner).as_ref(), Some(&tcp));
    drop(runner);
    let mut runner = start("UDP");
    runner.run();
    socket().send_to(b"<1>- h x", ("127.0.0.1", ports[1])).unwrap();
    assert_eq!(port_of(&mut runner).as_ref(), Some(&udp));
}

#[test]
fn counted_frames_may_come_a_byte_at_a_time() {
    let (setup, port) = listener("ListenSyslog", &[TCP]);
    let mut runner = setup.start();
    runner.serve(move || {
        let mut stream = connect(port);
        for byte in "21 <13>1 - h a - - - x\ny".repeat(2).bytes() {
            stream.write_all(&[byte]).unwrap();
            std::thread::sleep(Duration::from_millis(1));
        }
    });
    assert_eq!(until_received(&mut runner, 2).texts("success"), ["<13>1 - h a - - - x\ny"; 2]);
    assert_eq!(runner.file("success", 1).get("syslog.body"), Some("a - - - x\ny"));
}

#[test]
fn a_leading_digit_is_no_length_and_framing_can_be_fixed() {
    let runner = over_tcp("ListenSyslog", &[TCP], "2031-04-05 door open\n\n7 fans running\n", 2);
    assert_eq!(runner.texts("invalid"), ["2031-04-05 door open", "7 fans running"]);
    let unparsed =
        |framing| over_tcp("ListenSyslog", &[TCP, ("Framing", framing), ("Parse Messages", "false")], "3 <a>\n", 1);
    assert_eq!(
        [unparsed("Delimiter").texts("success"), unparsed("Octet Counting").texts("success")],
        [["3 <a>"], ["<a>"]]
    );
}

#[test]
fn each_connection_keeps_its_order_on_several_shards() {
    let (setup, port) = listener("ListenSyslog", &[TCP]);
    let mut runner = setup.shards(2).start();
    runner.serve(move || {
        let mut streams = [(); 3].map(|()| connect(port));
        for (stream, host) in streams.iter_mut().zip(0..) {
            stream.write_all((0..3000).map(|n| format!("<1>- h{host} {n}\n")).collect::<String>().as_bytes()).unwrap();
        }
    });
    let files = until_received(&mut runner, 9000).files("success");
    for host in ["h0", "h1", "h2"] {
        let own = files.iter().filter(|file| file.get("syslog.hostname") == Some(host));
        assert!(own.map(|file| file.get("syslog.body").unwrap().parse::<u32>().unwrap()).eq(0..3000));
    }
}

#[test]
fn batches_are_joined_by_the_delimiter() {
    let batching = [("Max Batch Size", "2"), ("Message Delimiter", "\\t|")];
    let syslog = [TCP, ("Parse Messages", "false"), batching[0], batching[1]];
    assert_eq!(over_tcp("ListenSyslog", &syslog, "a\t|b\t|c\t|", 3).texts("success"), ["a\t|b", "c"]);
    assert_eq!(over_tcp("ListenTCP", &batching, "a\t|\t|c\t|", 3).texts("success"), ["a\t|", "c"]);
    let wide = [batching[0], ("Character Set", "UTF-16BE")];
    assert_eq!(over_udp("ListenUDP", &wide, &[b"a", b"b", b"c"]).texts("success"), ["a\0\nb", "c"]);
    assert_eq!(over_tcp("ListenTCP", &wide[1..], "a\nb\0\n", 1).texts("success"), ["a\nb"]);
    assert_eq!(over_udp("ListenUDP", &batching, &[b"a", b"b"]).texts("success"), ["a\t|b"]);
}

#[test]
fn tcp_drops_only_the_message_that_is_too_long() {
    let mut runner =
        over_tcp("ListenTCP", &[("Receive Buffer Size", "1 KB")], format!("a\n{}\nb", "x".repeat(50_000)), 3);
    assert_eq!(runner.texts("success"), ["a", "b"]);
    assert!(runner.bulletins()[0].contains("longer than") && runner.counter("Messages Too Long or Cut Short") == 1);
    let file = runner.file("success", 0);
    assert_eq!(file.get("tcp.sender"), Some("127.0.0.1"));
    assert_eq!(runner.events()[0], (Event::Receive, format!("tcp://127.0.0.1:{}", file.get("tcp.port").unwrap())));
    assert_eq!(over_udp("ListenUDP", &[("Receive Buffer Size", "2 B")], &[b"long", b"ok"]).texts("success"), ["ok"]);
}

#[test]
fn tcp_closes_an_idle_connection() {
    let (setup, port) = listener("ListenTCP", &[("idle-timeout", "20 sec")]);
    let mut runner = setup.start();
    let mut stream = runner.serve(move || connect(port));
    stream.write_all(b"a\n").unwrap();
    until_received(&mut runner, 1).advance(Duration::from_secs(21));
    assert_eq!(runner.serve(move || stream.read(&mut [0]).unwrap()), 0);
}

#[test]
fn a_held_tcp_sender_fills_only_the_socket_buffer() {
    let taken = |name: &str, size: &str| {
        let (setup, port) =
            listener(name, &[TCP, ("Max Size of Socket Buffer", size)][usize::from(name == "ListenTCP")..]);
        let mut runner = setup.blocked("success", 1).start();
        let mut stream = runner.serve(move || connect(port));
        stream.write_all(b"<1>- h x\n").unwrap();
        until_received(&mut runner, 1);
        let waiting = runner.serve(move || {
            stream.set_write_timeout(Some(Duration::from_millis(100))).unwrap();
            while stream.write(b"<1>- h x\n".repeat(10_000).as_slice()).is_ok() {}
            // The kernel lists each socket's local address, and then the bytes that wait to be read from it.
            let table = ["tcp", "tcp6"]
                .map(|name| std::fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default())
                .concat();
            let rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
            let own = rows.filter(|row| row[1].ends_with(&format!(":{port:04X}")));
            own.map(|row| u64::from_str_radix(&row[4][9..], 16).unwrap()).max().unwrap()
        });
        assert_eq!(runner.counter("Messages Received"), 1);
        waiting
    };
    for name in ["ListenTCP", "ListenSyslog"] {
        assert!(taken(name, "4 KB") < taken(name, "200 KB"));
    }
}

#[test]
fn udp_counts_what_the_kernel_drops() {
    let (setup, port) = listener("ListenUDP", &[("Max Size of Socket Buffer", "4 KB")]);
    let (mut runner, socket) = (setup.start(), socket());
    runner.run();
    (0..100).for_each(|_| _ = socket.send_to(b"x", ("127.0.0.1", port)).unwrap());
    until_received(&mut runner, 1).advance(Duration::from_secs(2));
    assert!(runner.counter("udp.dropped") > 50);
    assert_eq!(runner.counter("udp.dropped") + runner.files("success").len() as i64, 100);
}

#[test]
fn udp_can_take_from_one_sender_only() {
    let (friend, stranger) = (socket(), socket());
    let friend_port = friend.local_addr().unwrap().port().to_string();
    let (setup, port) = listener("ListenUDP", &[("Sending Host", "127.0.0.1"), ("Sending Host Port", &friend_port)]);
    let mut runner = setup.start();
    runner.run();
    stranger.send_to(b"no", ("127.0.0.1", port)).unwrap();
    friend.send_to(b"yes", ("127.0.0.1", port)).unwrap();
    let file = until_received(&mut runner, 1).assert_routed(&[("success", 1)]).file("success", 0);
    let found = ["udp.sender", "udp.sender.port", "udp.port"].map(|name| file.get(name).unwrap());
    assert_eq!((file.text().as_str(), found), ("yes", ["/127.0.0.1", &friend_port, &port.to_string()]));
}

#[test]
fn an_interface_restricts_a_listener_and_a_taken_port_is_named() {
    for name in ["ListenSyslog", "ListenTCP", "ListenUDP"] {
        let mut runner = listener(name, &[("Local Network Interface", "nothing0")]).0.start();
        assert!(runner.run().bulletins()[0].contains("no network interface `nothing0`"));
        let (first, port) = listener(name, &[("Local Network Interface", "127.0.0.2")]);
        let mut first = first.start();
        first.run();
        assert!(TcpStream::connect(("127.0.0.1", port)).is_err());
        let mut second = listener(name, &[("Port", &port.to_string())]).0.start();
        assert!(second.run().bulletins()[0].contains("choose another port"));
    }
}

#[test]
fn refuses_settings_that_contradict() {
    assert_problem(listener("ListenSyslog", &[("Max Batch Size", "2")]).0, "must be `false`");
    assert_problem(setup("ListenSyslog", &[TCP, ("UDP Port", "1")], &[]), "TCP Port: it is required");
    assert_problem(listener("ListenTCP", &[("Message Delimiter", "")]).0, "must not be empty");
    assert_problem(listener("ListenUDP", &[("Sending Host", "localhost")]).0, "or neither");
}

#[test]
fn a_stop_stores_what_a_connection_has_already_sent() {
    let (setup, port) = listener("ListenTCP", &[]);
    let mut runner = setup.blocked("success", 1).start();
    let mut stream = runner.serve(move || connect(port));
    stream.write_all(b"a\n").unwrap();
    until_received(&mut runner, 1);
    stream.write_all("b\n".repeat(5000).as_bytes()).unwrap();
    runner.stop().run_until(|runner| runner.counter("Messages Received") == 5001);
}
