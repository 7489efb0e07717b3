//! HandleHttpRequest, HandleHttpResponse and their context map.

use crate::client::{Client, Message, request};
use crate::{drain, entry, free_port, noise, setup};
use penstock_api::{Component, ControllerService, Entry, Event, Fault, Interfaces, Output, Runner, Service, Setup};
use penstock_network::HttpContextMap;
use std::cell::RefCell;
use std::net::TcpStream;
use std::time::Duration;

const MAP: (&str, &str) = ("HTTP Context Map", "map");

pub fn server(properties: &[(&str, &str)], map: &[(&str, &str)]) -> (Setup, u16) {
    let port = free_port();
    let setup = setup("HandleHttpRequest", &[("Listening Port", &port.to_string()), MAP], properties);
    (setup.service("map", entry("StandardHttpContextMap"), map), port)
}

/// What a request comes to if no one answers it: 503 and its FlowFiles, if it is taken.
fn unanswered(properties: &[(&str, &str)], request: Vec<u8>) -> (u16, Vec<Output>) {
    let (setup, port) = server(properties, &[("Request Expiration", "10 ms")]);
    let mut runner = setup.start();
    let status = runner.serve(move || Client::new(port).send(request).reply().status());
    (status, runner.run().files("success"))
}

/// Lets two runners use one map.
#[derive(Component)]
struct Lender {
    /// The map to lend. Without it, the last one is lent again.
    #[property("Source")]
    source: Option<Service<HttpContextMap>>,
}

impl ControllerService for Lender {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        thread_local!(static LAST: RefCell<Option<Service<HttpContextMap>>> = const { RefCell::new(None) });
        LAST.set(self.source.or(LAST.take()));
        interfaces.add(LAST.with_borrow(|last| last.clone().unwrap().0));
        Ok(())
    }
}

/// A server and a responder that share a map, on two shards each.
struct Pair {
    server: Runner,
    responder: Runner,
    port: u16,
}

impl Pair {
    fn new(properties: &[(&str, &str)]) -> Pair {
        let (server, port) = server(&[("HTTP Context Map", "lent")], &[]);
        let server = server.service("lent", Entry::service::<Lender>(), &[("Source", "map")]);
        let responder = setup("HandleHttpResponse", &[("HTTP Status Code", "${status}"), MAP], properties).service(
            "map",
            Entry::service::<Lender>(),
            &[],
        );
        Pair { server: server.shards(2).start(), responder: responder.shards(2).start(), port }
    }

    fn ask(&mut self, path: &str) -> (Client, Output) {
        self.server.run().clear();
        let mut client = Client::new(self.port);
        client.send(request(&format!("GET {path}"), &[], ""));
        (client, self.server.run_until(|server| !server.files("success").is_empty()).file("success", 0))
    }

    fn answer(&mut self, request: &Output, content: &[u8], more: &[(&str, &str)]) {
        let attributes = request.attributes.iter().map(|(name, value)| (&**name, &**value)).chain(more.iter().copied());
        self.responder.enqueue(content, &attributes.collect::<Vec<_>>());
    }

    fn reply(&mut self, mut client: Client) -> Message {
        let reading = std::thread::spawn(move || client.reply());
        self.server.run_until(|_| (self.responder.run(), reading.is_finished()).1);
        reading.join().unwrap()
    }
}

#[test]
fn a_request_becomes_attributes() {
    let headers = [
        "myHeader: 1",
        "Cookie: a=\"b\"; JSESSIONID=s",
        "Content-Type: application/x-www-form-urlencoded",
        "Accept-Language: de-CH,de",
    ];
    let properties = [("Parameters to Attributes", "q, f"), ("Default URL Character Set", "ISO-8859-1")];
    let (_, files) = unanswered(&properties, request("PUT /a%20b?q=caf%E9+x&flag", &headers, "f=1%262&g=3"));
    let expected = [
        ("method", "PUT"),
        ("protocol", "HTTP/1.1"),
        ("request.uri", "/a%20b"),
        ("request.url", "http://test/a%20b"),
        ("servlet.path", "/a b"),
        ("query.string", "q=café x&flag"),
        ("query.param.q", "café x"),
        ("query.param.flag", ""),
        ("param.q", "café x"),
        ("param.f", "1&2"),
        ("headers.myHeader", "1"),
        ("cookie.a.value", "b"),
        ("requested.session.id", "s"),
        ("locale", "de_CH"),
        ("server.name", "test"),
        ("remote.addr", "127.0.0.1"),
    ];
    expected.iter().for_each(|(name, value)| assert_eq!(files[0].get(&format!("http.{name}")), Some(*value), "{name}"));
    assert_eq!((files[0].text().as_str(), files[0].get("http.param.g")), ("f=1%262&g=3", None));
}

#[test]
fn the_parts_of_a_form_share_one_request() {
    let body = "--b\r\nContent-Disposition: form-data; name=k\r\n\r\nv\r\n--b\r\n\r\nbare\r\n--b--";
    let post = request("POST /", &["Content-Type: multipart/form-data; boundary=b"], body);
    let (_, files) = unanswered(&[("parameters-to-attributes", "k")], post.clone());
    assert_eq!((files[1].text().as_str(), files[1].get("http.param.k")), ("bare", Some("v")));
    assert_eq!(files[0].get("http.context.identifier"), files[1].get("http.context.identifier"));
    assert_eq!(unanswered(&[("multipart-request-max-size", "20 B")], post).0, 413);
}

#[test]
fn takes_only_the_allowed_methods_paths_and_sizes() {
    let status = |property, line: &str| unanswered(&[property], request(line, &[], "")).0;
    for method in ["GET", "POST", "PUT", "DELETE", "HEAD", "OPTIONS"] {
        let (name, line) = (format!("Allow {method}"), format!("{method} /"));
        assert_eq!(
            ["true", "false"].map(|value| unanswered(&[(&name, value)], request(&line, &["Connection: close"], "")).0),
            [503, 405]
        );
    }
    assert_eq!(["PATCH /", "BREW /"].map(|line| status(("Additional HTTP Methods", "patch, COPY"), line)), [503, 405]);
    assert_eq!(
        ["GET /a/%62", "GET /b", "GET /a/%2e%2e/b"].map(|line| status(("Allowed Paths", "/a/.+"), line)),
        [503, 404, 400]
    );
    assert_eq!(status(("Request Header Maximum Size", "100 B"), &format!("GET /{}", "x".repeat(200))) / 100, 4);

    let (setup, port) = server(&[("Hostname", "127.0.0.2")], &[]);
    let mut runner = setup.start();
    runner.run();
    assert!(TcpStream::connect(("127.0.0.1", port)).is_err() && TcpStream::connect(("127.0.0.2", port)).is_ok());
}

#[test]
fn too_many_requests_and_a_stop_are_503() {
    let (setup, port) = server(&[], &[("Maximum Outstanding Requests", "1")]);
    let mut runner = setup.start();
    runner.run();
    let mut first = Client::new(port);
    first.send(request("GET /", &[], ""));
    runner.run_until(|runner| !runner.files("success").is_empty());
    assert_eq!(
        runner.serve(move || Client::new(port).call("GET /", &[], "").text()),
        "too many requests wait for answers\n"
    );
    assert_eq!(runner.stop().serve(move || first.reply().status()), 503);
    runner.assert_routed(&[("success", 1)]);
}

#[test]
fn each_answer_finds_its_connection_from_any_shard() {
    let mut pair = Pair::new(&[
        ("myHeader", "${status}"),
        ("Blank", "${none}"),
        ("Attributes for HTTP Response", "x-.*|Content-Length"),
    ]);
    let ((first, one), (second, two)) = (pair.ask("/1"), pair.ask("/2"));
    let shard = |file: &Output| file.get("http.context.identifier").unwrap().split('-').nth(1).map(str::to_owned);
    assert_ne!(shard(&one), shard(&two));
    pair.answer(&two, &noise(2_000_000), &[("status", "200")]);
    pair.answer(&one, b"no", &[("status", "404"), ("x-own", "a"), ("Content-Length", "1")]);
    let (small, large) = (pair.reply(first), pair.reply(second));
    assert!(large.status() == 200 && large.body == noise(2_000_000));
    assert_eq!((small.status(), small.text().as_str(), small.header("blank")), (404, "no", None));
    assert!(
        small.headers.contains(&("myHeader".into(), "404".into()))
            && small.headers.contains(&("x-own".into(), "a".into()))
    );
    drain(&mut pair.responder).assert_routed(&[("success", 2)]);
    assert!(pair.responder.events().contains(&(Event::Send, "http://127.0.0.1@127.0.0.1:80/1".into())));
}

#[test]
fn an_answer_waits_for_the_flush_and_a_bad_one_leaves_the_request_open() {
    let mut pair = Pair::new(&[("X", "${x}")]);
    let (client, file) = pair.ask("/");
    let foreign = format!("0{}", file.get("http.context.identifier").unwrap());
    for bad in [("status", "none"), ("status", "100"), ("x", "a\r\nInjected: 1"), ("http.context.identifier", &foreign)]
    {
        pair.answer(&file, b"", &[("status", "200"), bad]);
    }
    drain(pair.responder.enqueue("", &[])).assert_routed(&[("failure", 5)]).hold_flush(true);

    pair.answer(&file, b"late", &[("status", "200")]);
    pair.responder.run();
    pair.server.serve(|| std::thread::sleep(Duration::from_millis(50)));
    client.0.get_ref().set_nonblocking(true).unwrap();
    assert!(client.0.get_ref().peek(&mut [0]).is_err());
    client.0.get_ref().set_nonblocking(false).unwrap();
    pair.responder.hold_flush(false);
    assert_eq!(pair.reply(client).text(), "late");
    pair.answer(&file, b"again", &[("status", "200")]);
    drain(&mut pair.responder).assert_routed(&[("success", 1), ("failure", 6)]);
}
