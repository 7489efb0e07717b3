use crate::client::Message;
use crate::invoke_http::invoker;
use crate::mock::{Mock, listen};
use crate::old_http::{fetch, getter, post, poster};
use crate::secure::{secure_mock, with_ssl};
use crate::{drain, entry};
use penstock_api::{Runner, Setup};
use std::io::{BufReader, Read, Write};
use std::net::TcpStream;

const SERVICE: (&str, &str) = ("Proxy Configuration Service", "proxy");

fn with_proxy(setup: Setup, port: u16, properties: &[(&str, &str)]) -> Setup {
    let place = [("proxy-server-host", "127.0.0.1"), ("proxy-server-port", &port.to_string())];
    setup.service("proxy", entry("StandardProxyConfigurationService"), &[&place, properties].concat())
}

fn call(setup: Setup) -> Runner {
    let mut runner = setup.start();
    drain(runner.enqueue("", &[]));
    runner
}

fn relay(mut client: TcpStream, port: u16) {
    let mut server = crate::client::connect(port);
    let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
    std::thread::spawn(move || std::io::copy(&mut from, &mut to));
    let _ = std::io::copy(&mut server, &mut client);
}

/// Expects each request in turn and gives its reply, and then leads to the port.
fn scripted(script: Vec<(Vec<u8>, &'static [u8])>, port: u16) -> u16 {
    listen(move |mut stream| {
        for (expected, reply) in &script {
            let mut request = vec![0; expected.len()];
            stream.read_exact(&mut request).unwrap();
            assert_eq!(request, *expected);
            stream.write_all(reply).unwrap();
        }
        relay(stream, port);
    })
}

#[test]
fn an_http_proxy_gets_whole_requests() {
    let (proxy, url) = (Mock::ok(), "http://127.0.0.1:1/x?y");
    let port = proxy.port.to_string();
    let old = [
        ("Proxy Host", "127.0.0.1"),
        ("Proxy Port", &port),
        ("invokehttp-proxy-user", "u"),
        ("invokehttp-proxy-password", "p"),
    ];
    call(invoker(url, &old));
    call(with_proxy(invoker(url, &[SERVICE]), proxy.port, &[("Proxy Type", "HTTP")]));
    fetch(getter(url, &old[..2]));
    fetch(with_proxy(getter(url, &[SERVICE]), proxy.port, &[("Proxy Type", "HTTP")]));
    post(poster(url, &old[..2]), &["a"]);
    post(with_proxy(poster(url, &[SERVICE]), proxy.port, &[("Proxy Type", "HTTP")]), &["a"]);
    assert_eq!(proxy.lines(), ["GET", "GET", "GET", "GET", "POST", "POST"].map(|method| format!("{method} {url}")));
    assert_eq!(proxy.requests()[0].header("proxy-authorization"), Some("Basic dTpw"));

    let server = Mock::ok();
    call(with_proxy(invoker(&server.url("/"), &[SERVICE]), proxy.port, &[]));
    assert_eq!(server.lines(), ["GET /"]);
}

#[test]
fn https_goes_through_connect() {
    let server = secure_mock();
    let port = server.port;
    let proxy = listen(move |mut stream| {
        let request = Message::read(&mut BufReader::new(&stream)).unwrap();
        assert_eq!(request.line, "CONNECT localhost:1 HTTP/1.1");
        let is_known = request.header("proxy-authorization") == Some("Basic dTpw");
        stream.write_all(if is_known { b"HTTP/1.1 200 OK\r\n\r\n" } else { b"HTTP/1.1 407 Who\r\n\r\n" }).unwrap();
        relay(stream, port);
    });
    let login = [("Proxy Type", "HTTP"), ("Proxy User Name", "u"), ("Proxy User Password", "p")];
    let through = |login| {
        call(with_proxy(
            with_ssl(invoker("https://localhost:1/", &[SERVICE, crate::secure::SSL]), "client"),
            proxy,
            login,
        ))
    };
    assert_eq!(through(&login).texts("Response"), ["fine"]);
    assert_eq!(server.requests()[0].header("proxy-authorization"), None);
    assert!(through(&login[..1]).bulletins()[0].contains("proxy refused the connection: 407 Who"));
}

#[test]
fn speaks_both_versions_of_socks() {
    let five = vec![
        (b"\x05\x02\x00\x02".into(), &b"\x05\x02"[..]),
        (b"\x01\x01u\x01p".into(), b"\x01\x00"),
        (b"\x05\x01\x00\x03\x09localhost\x00\x01".into(), b"\x05\x00\x00\x01\0\0\0\0\0\0"),
    ];
    let four = vec![(b"\x04\x01\x00\x01\0\0\0\x01u\0localhost\0".into(), &b"\0\x5a\0\0\0\0\0\0"[..])];
    for (version, script) in [("SOCKS5", five), ("SOCKS4", four)] {
        let server = Mock::ok();
        let properties = [
            ("Proxy Type", "SOCKS"),
            ("SOCKS Version", version),
            ("Proxy User Name", "u"),
            ("Proxy User Password", "p"),
        ];
        let runner =
            call(with_proxy(invoker("http://localhost:1/x", &[SERVICE]), scripted(script, server.port), &properties));
        assert_eq!((runner.texts("Response"), server.lines()), (vec!["fine".to_owned()], vec!["GET /x".to_owned()]));
    }
}
