//! GetHTTP and PostHTTP.

use crate::mock::{Mock, listen, reply};
use crate::{assert_problem, drain, gunzip, listen_http, noise, setup};
use penstock_api::{Event, Runner, Setup};
use std::time::Duration;

pub fn getter(url: &str, properties: &[(&str, &str)]) -> Setup {
    setup("GetHTTP", &[("URL", url), ("Filename", "${literal('a'):append('.txt')}")], properties)
}

pub fn poster(url: &str, properties: &[(&str, &str)]) -> Setup {
    setup("PostHTTP", &[("URL", url)], properties)
}

/// Runs until there is a FlowFile or a bulletin.
pub fn fetch(setup: Setup) -> Runner {
    let mut runner = setup.start();
    runner.run_until(|runner| runner.files("success").len() + runner.bulletins().len() > 0);
    runner
}

pub fn post(setup: Setup, contents: &[&str]) -> Runner {
    let mut runner = setup.start();
    contents.iter().for_each(|content| _ = runner.enqueue(content, &[("myName", content)]));
    drain(&mut runner);
    runner
}

#[test]
fn get_fetches_nothing_twice_even_after_a_restart() {
    let mock = Mock::new(|request| match request.header("if-none-match") {
        Some(_) => b"HTTP/1.1 304 Same\r\n\r\n".into(),
        None => reply("200 OK", &["ETag: \"1\"", "Last-Modified: then", "Content-Type: a/b"], "news"),
    });
    let mut runner = fetch(getter(
        &mock.url("/"),
        &[("User Agent", "me"), ("Accept Content-Type", "a/*"), ("X", "${literal(1)}"), ("Y", "")],
    ));
    let file = runner.file("success", 0);
    assert_eq!(
        ["filename", "mime.type", "gethttp.remote.source"].map(|name| file.get(name).unwrap()),
        ["a.txt", "a/b", "127.0.0.1"]
    );
    assert_eq!(runner.events(), [(Event::Receive, mock.url("/"))]);
    runner
        .advance(Duration::from_secs(1))
        .restart(2)
        .run_until(|_| mock.requests().len() == 2)
        .assert_routed(&[("success", 1)]);
    let names = ["user-agent", "accept", "x", "y", "if-none-match", "if-modified-since"];
    assert_eq!(
        names.map(|name| mock.requests()[1].header(name).unwrap_or("-").to_owned()),
        ["me", "a/*", "1", "-", "\"1\"", "then"]
    );
}

#[test]
fn get_follows_redirects_and_logs_in_when_asked() {
    let mock = Mock::new(|request| match (&request.line[4..6], request.header("authorization")) {
        ("/a", _) => reply("302 Found", &["Location: /b", "Set-Cookie: s=1"], ""),
        (_, None) => reply("401 No", &["WWW-Authenticate: Basic realm=\"r\""], ""),
        (_, Some(login)) => reply("200 OK", &[], format!("{login} {:?}", request.header("cookie"))),
    });
    let login =
        [("Follow Redirects", "true"), ("Username", "u"), ("Password", "p"), ("redirect-cookie-policy", "ignore")];
    assert_eq!(fetch(getter(&mock.url("/a"), &login[..3])).texts("success"), ["Basic dTpw Some(\"s=1\")"]);
    assert_eq!(fetch(getter(&mock.url("/a"), &login)).texts("success"), ["Basic dTpw None"]);
    assert!(fetch(getter(&mock.url("/a"), &[])).bulletins()[0].contains("302 Found"));
}

#[test]
fn both_time_out() {
    let silent = listen(|_stream| std::thread::sleep(Duration::from_secs(100)));
    for (scheme, property) in [("http", "Data Timeout"), ("https", "Connection Timeout")] {
        let (url, properties) = (format!("{scheme}://127.0.0.1:{silent}"), [(property, "50 ms")]);
        assert!(fetch(getter(&url, &properties)).bulletins()[0].contains("more than 50ms"));
        assert!(post(poster(&url, &properties), &["a"]).bulletins()[0].contains("more than 50ms"));
    }
}

#[test]
fn post_sends_content_and_routes_by_status() {
    let mock = Mock::new(|request| match (request.header("authorization"), &*request.text()) {
        (None, _) => reply("401 No", &["WWW-Authenticate: Basic"], ""),
        (_, "good") => reply("200 OK", &[], ""),
        _ => reply("503 Busy", &[], ""),
    });
    let properties = [
        ("Attributes to Send as HTTP Headers (Regex)", "my.*"),
        ("Content-Type", "a/${myName}"),
        ("User Agent", "me"),
        ("Use Chunked Encoding", "true"),
        ("Username", "u"),
        ("Password", "p"),
    ];
    let mut runner = post(poster(&mock.url("/"), &properties), &["good", "bad"]);
    assert!(runner.texts("success") == ["good"] && runner.file("failure", 0).is_penalized);
    let request = &mock.requests()[1];
    let names = ["content-type", "user-agent", "transfer-encoding", "authorization"];
    assert_eq!(names.map(|name| request.header(name).unwrap()), ["a/good", "me", "chunked", "Basic dTpw"]);
    assert!(request.headers.contains(&("myName".into(), "good".into())));
    assert_eq!(runner.events()[0], (Event::Send, mock.url("/")));
}

#[test]
fn post_compresses_and_packages_only_for_a_server_that_takes_it() {
    let taker = Mock::new(|_| reply("200 OK", &["Accept: application/flowfile-v3", "Accept-Encoding: gzip"], ""));
    post(poster(&taker.url("/"), &[("Compression Level", "9")]), &["text"]);
    assert_eq!(gunzip(&taker.requests()[1].body), b"text");
    post(poster(&taker.url("/"), &[("Send as FlowFile", "true"), ("Max Batch Size", "2 B")]), &["a", "b", "c"]);
    let counts = taker.requests().into_iter().skip(3).map(|request| request.text().matches("NiFiFF3").count());
    assert_eq!(counts.collect::<Vec<_>>(), [2, 1]);

    let plain = Mock::new(|_| reply("200 OK", &[], ""));
    post(poster(&plain.url("/"), &[("Compression Level", "9")]), &["text"]);
    assert_eq!(plain.requests()[1].text(), "text");
    post(poster(&plain.url("/"), &[("Send as FlowFile", "true")]), &["text"]).assert_routed(&[("failure", 1)]);
    assert_problem(poster(&plain.url("/"), &[("Compression Level", "10")]), "from 0 to 9");
}

#[test]
fn post_keeps_to_its_rate() {
    let mock = Mock::ok();
    let mut runner = poster(&mock.url("/"), &[("Max Data to Post per Second", "10 B")]).start();
    runner
        .enqueue([0; 1000], &[])
        .run_until(|_| mock.connections() == 1)
        .serve(|| std::thread::sleep(Duration::from_millis(100)));
    assert!(mock.requests().is_empty());
    drain(runner.advance(Duration::from_secs(101))).assert_routed(&[("success", 1)]);
}

#[test]
fn post_reaches_listen_http_with_attributes_and_a_confirmation() {
    let (listener, port) = listen_http::listener(&[]);
    let mut receiver = listener.shards(2).start();
    receiver.serve(move || {
        let mut sender =
            poster(&format!("http://127.0.0.1:{port}/in"), &[("Send as FlowFile", "true"), ("Compression Level", "1")])
                .start();
        drain(sender.enqueue(noise(300_000), &[("k", "v")]).enqueue("", &[])).assert_routed(&[("success", 2)]);
    });
    let file = receiver.run().assert_routed(&[("success", 2)]).file("success", 0);
    assert!(file.content == noise(300_000) && file.get("k") == Some("v"));
}
