use tokio::net::TcpSocket;

use crate::server::Certificates;
use crate::{error, parse};

#[test]
fn the_command_line_refuses_nonsense() {
    for line in ["http", "tcp", "syslog"] {
        assert!(parse(line).is_err(), "{line} has a default target");
    }
    assert!(parse("tcp host:1").is_ok());
    for options in ["-c 0", "-n 0", "--rate 0", "-d 0s", "--size 1 --body file", "--cert file"] {
        assert!(parse(&format!("tcp host:1 {options}")).is_err(), "{options}");
    }
}

#[test]
fn errors_name_the_fix() {
    // Bound but not listening: the port is ours, and refuses connections.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let (address, tls) = (socket.local_addr().unwrap(), Certificates::new());
    let (missing, key) = (tls.path("missing"), tls.path("client.key"));
    let server = tls.path("server.pem");
    for (line, exit_code, words) in [
        (format!("tcp {address}"), 1, "connection refused; check the address"),
        (format!("http http://{address} -t 2"), 1, "connection refused; check the address"),
        (format!("tcp {address} --body {missing}"), 1, "missing for --body"),
        (format!("tcp {address} --tls --ca {key}"), 1, "holds no certificate"),
        (format!("tcp {address} --tls --ca {server} --cert {server} --key {key}"), 1, "key that belongs to --cert"),
        (format!("tcp {address} --ca {server}"), 2, "add --tls"),
        (format!("syslog {address} --framing counted"), 2, "UDP has no framing"),
        (format!("syslog {address} --size 64KB"), 2, "use --protocol tcp"),
    ] {
        let error = error(&line);
        assert!(error.exit_code() == exit_code && error.to_string().contains(words), "{line}: {error}");
    }
}
