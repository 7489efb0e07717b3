use crate::client::Message;
use crate::mock::{Mock, listen, reply};
use crate::{assert_problem, drain, free_port, gunzip, gzip, noise, setup};
use penstock_api::{Event, Runner, Setup};
use std::sync::{Arc, Barrier};
use std::time::Duration;

pub fn invoker(url: &str, properties: &[(&str, &str)]) -> Setup {
    setup("InvokeHTTP", &[("HTTP URL", url)], properties)
}

/// With one FlowFile for each value of the attribute `n`.
fn invoke(url: &str, properties: &[(&str, &str)], values: &[&str]) -> Runner {
    let mut runner = invoker(url, properties).start();
    values
        .iter()
        .for_each(|n| _ = runner.enqueue("content", &[("n", n), ("filename", "a\".txt"), ("mime.type", "a/b")]));
    drain(&mut runner);
    runner
}

fn sent(properties: &[(&str, &str)]) -> Message {
    let mock = Mock::ok();
    invoke(&mock.url("/"), &[&[("HTTP Method", "post")], properties].concat(), &["1"])
        .assert_routed(&[("Original", 1), ("Response", 1)]);
    mock.requests().remove(0)
}

/// Answers with the status that the path names.
fn by_status() -> Mock {
    Mock::new(|request| {
        reply(
            &format!("{} Said", &request.line[5..8]),
            &["x-Own: a", "X-own: b", "Content-Type: text/x; charset=ISO-8859-1"],
            b"caf\xe9 open",
        )
    })
}

fn failure(runner: &Runner, place: usize) -> String {
    let file = runner.file("Failure", place);
    assert_eq!(file.text(), "content");
    ["class", "message"].map(|part| file.get(&format!("invokehttp.java.exception.{part}")).unwrap()).join(": ")
}

#[test]
fn routes_by_status() {
    let mock = by_status();
    let mut runner = invoke(&mock.url("/${n}"), &[], &["200", "404", "503"]);
    runner.assert_routed(&[("Original", 1), ("Response", 1), ("No Retry", 1), ("Retry", 1)]);
    let (response, original) = (runner.file("Response", 0), runner.file("Original", 0));
    let names =
        ["n", "x-Own", "mime.type", "invokehttp.status.code", "invokehttp.status.message", "invokehttp.response.url"];
    assert_eq!(
        names.map(|name| response.get(name).unwrap()),
        ["200", "a, b", "text/x; charset=ISO-8859-1", "200", "Said", &mock.url("/200")]
    );
    assert_eq!(
        (&response.content[..], original.text().as_str(), original.get("x-Own")),
        (&b"caf\xe9 open"[..], "content", None)
    );
    assert_eq!(original.get("invokehttp.tx.id"), response.get("invokehttp.tx.id"));
    assert_eq!(runner.file("No Retry", 0).get("invokehttp.response.body"), Some("café open"));
    assert!(runner.file("Retry", 0).is_penalized && !runner.file("No Retry", 0).is_penalized);
    assert!(runner.events().contains(&(Event::Fetch, mock.url("/200"))));
    assert_eq!(mock.connections(), 1);
}

#[test]
fn the_properties_decide_where_the_response_goes() {
    let url = by_status().url("/${n}");
    let mut runner = invoke(
        &url,
        &[("Put Response Body In Attribute", "body.${n}"), ("Response Body Attribute Size", "4")],
        &["200"],
    );
    assert_eq!(runner.assert_routed(&[("Original", 1)]).file("Original", 0).get("body.200"), Some("café"));

    let properties = [
        ("Always Output Response", "true"),
        ("Penalize on \"No Retry\"", "true"),
        ("Add Response Headers to Request", "true"),
        ("Response Header Request Attributes Prefix", "h."),
        ("flow-file-naming-strategy", "URL_PATH"),
    ];
    let runner = invoke(&url, &properties, &["404"]);
    let (request, response) = (runner.file("No Retry", 0), runner.file("Response", 0));
    assert_eq!(
        (request.is_penalized, request.get("h.x-Own"), response.get("filename")),
        (true, Some("a, b"), Some("404"))
    );
    assert_eq!(invoke(&url, &[("Response Body Ignored", "true")], &["200"]).texts("Response"), [""]);
}

#[test]
fn the_properties_shape_the_request() {
    let plain = sent(&[
        ("myHeader", "n=${n}"),
        ("Attributes to Send", "n|path"),
        ("Useragent", "me"),
        ("Request Username", "u"),
        ("Request Password", "p"),
    ]);
    let names = ["content-type", "content-length", "n", "user-agent", "authorization"];
    assert_eq!(names.map(|name| plain.header(name).unwrap()), ["a/b", "7", "1", "me", "Basic dTpw"]);
    assert!(plain.headers.contains(&("myHeader".into(), "n=1".into())) && plain.header("path").is_none());
    assert!(
        plain.line == "POST / HTTP/1.1" && plain.text() == "content" && plain.header("date").unwrap().ends_with(" GMT")
    );

    let chunked = sent(&[
        ("Use Chunked Encoding", "true"),
        ("Content-Type", "${none}"),
        ("Include Date Header", "False"),
        ("Content-Length", "1"),
    ]);
    assert_eq!(
        ["content-length", "date", "content-type"].map(|name| chunked.header(name)),
        [None, None, Some("application/octet-stream")]
    );
    assert_eq!(chunked.text(), "content");
    let packed = sent(&[("Request Content-Encoding", "GZIP")]);
    assert_eq!((packed.header("content-encoding"), gunzip(&packed.body)), (Some("gzip"), b"content".into()));
    assert_eq!(sent(&[("send-message-body", "false")]).header("content-length"), Some("0"));
}

#[test]
fn sends_forms() {
    let text = |properties: &[(&str, &str)]| {
        let request = sent(properties);
        request.text().replace(request.header("content-type").unwrap().split_once("boundary=").unwrap().1, "B")
    };
    let (field, named) = (
        "--B\r\nContent-Disposition: form-data; name=\"k\"\r\nContent-Length: 1\r\n\r\n1\r\n",
        ("form-body-form-name", "up"),
    );
    let file = |filename: &str| {
        format!(
            "--B\r\nContent-Disposition: form-data; name=\"up\"{filename}\r\nContent-Type: a/b\r\n\
             Content-Length: 7\r\n\r\ncontent\r\n--B--\r\n"
        )
    };
    assert_eq!(text(&[("post:form:k", "${n}"), named]), field.to_owned() + &file("; filename=\"a%22.txt\""));
    assert_eq!(text(&[named, ("set-form-filename", "false")]), file(""));
    assert_eq!(text(&[("post:form:k", "${n}"), ("Request Body Enabled", "false")]), format!("{field}--B--\r\n"));
}

#[test]
fn large_bodies_stream_both_ways_and_only_after_the_flush() {
    let mock = Mock::new(|request| reply("200 OK", &[], &request.body));
    let mut runner = invoker(&mock.url("/"), &[("HTTP Method", "PUT")]).start();
    runner
        .run()
        .hold_flush(true)
        .enqueue(noise(3_000_000), &[])
        .serve(|| std::thread::sleep(Duration::from_millis(100)));
    assert_eq!(mock.connections(), 0);
    drain(runner.hold_flush(false));
    assert!(runner.file("Response", 0).content == noise(3_000_000));
    assert!(runner.events().contains(&(Event::Send, mock.url("/"))));
}

#[test]
fn reads_every_kind_of_body_and_fails_on_broken_ones() {
    let answers: Vec<Vec<u8>> = vec![
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;x\r\no\r\n2\r\nne\r\n0\r\nT: 1\r\n\r\n".into(),
        reply("200 OK", &["Content-Encoding: gzip"], gzip(b"two")),
        b"HTTP/1.0 200\r\n\r\nthree<close>".into(),
        b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut<close>".into(),
        b"SSH-2.0\r\n".into(),
        reply("200 OK", &[&format!("x: {}", "y".repeat(300_000))], ""),
        reply("200 OK", &["Content-Encoding: gzip"], gzip(&vec![0; 1 << 20]).repeat(70)),
    ];
    let mock = Mock::new(move |request| answers[usize::from(request.line.as_bytes()[5] - b'0')].clone());
    let runner = invoke(&mock.url("/${n}"), &[], &["0", "1", "2", "3", "4", "5", "6"]);
    assert_eq!(runner.texts("Response"), ["one", "two", "three"]);
    assert_eq!(runner.file("Response", 1).get("Content-Encoding"), None);
    for (place, part) in
        ["before its response was complete", "not valid HTTP", "too long", "expands past"].iter().enumerate()
    {
        assert!(failure(&runner, place).contains(part), "{}", failure(&runner, place));
    }
}

#[test]
fn failures_are_named_as_in_nifi() {
    let closed = format!("http://127.0.0.1:{}", free_port());
    let runner = invoke(&closed, &[], &["1"]);
    assert!(failure(&runner, 0).starts_with("java.net.ConnectException") && runner.file("Failure", 0).is_penalized);
    let mock = Mock::ok();
    for property in [("X", "${n}"), ("HTTP Method", "${n}"), ("HTTP URL", "${n}")] {
        assert!(
            failure(&invoke(&mock.url("/"), &[property], &["a\r\nInjected: 1"]), 0)
                .starts_with("java.lang.IllegalArgument")
        );
    }
    assert_eq!(mock.connections(), 0);

    let silent = listen(|_stream| std::thread::sleep(Duration::from_secs(100)));
    let late = |scheme, property| {
        failure(&invoke(&format!("{scheme}://127.0.0.1:{silent}"), &[(property, "50 ms")], &["1"]), 0)
    };
    let unanswered = "java.net.SocketTimeoutException: waiting for the response took more than 50ms";
    assert!(late("http", "Read Timeout").starts_with(unanswered));
    assert!(late("https", "Connection Timeout").contains("connecting took more than 50ms"));
    let mut runner =
        invoker(&format!("http://127.0.0.1:{silent}"), &[("HTTP Method", "POST"), ("Socket Write Timeout", "50 ms")])
            .start();
    assert!(
        drain(runner.enqueue(vec![0; 30 << 20], &[])).bulletins()[0]
            .contains("sending the request took more than 50ms")
    );
}

#[test]
fn redirects_keep_cookies_and_leave_credentials_behind() {
    let other = Mock::ok();
    let away = format!("Location: {}", other.url("/away"));
    let mock = Mock::new(move |request| match request.line.split(' ').nth(1).unwrap() {
        "/a" => reply("307 Again", &["Location: b", "Set-Cookie: s=1"], "moved"),
        "/b" => reply("302 Found", &[&away], ""),
        _ => reply("302 Found", &["Location: /loop"], ""),
    });
    let properties = [("HTTP Method", "POST"), ("Request Username", "u"), ("cookie-strategy", "ACCEPT_ALL")];
    let runner = invoke(&mock.url("/${n}"), &properties, &["a", "loop"]);
    let (second, last) = (&mock.requests()[1], &other.requests()[0]);
    assert_eq!((&*second.line, &*second.text(), second.header("cookie")), ("POST /b HTTP/1.1", "content", Some("s=1")));
    assert_eq!(
        (&*last.line, last.header("authorization"), last.header("content-type")),
        ("GET /away HTTP/1.1", None, None)
    );
    assert_eq!(runner.file("Original", 0).get("invokehttp.response.url"), Some(&*other.url("/away")));
    assert!(failure(&runner, 0).contains("more than 20 redirects"));

    invoke(&mock.url("/a"), &[("Authorization", "Bearer t")], &["1"]);
    assert_eq!((other.requests()[1].header("authorization"), other.requests()[1].header("cookie")), (None, None));
    invoke(&mock.url("/a"), &[("Follow Redirects", "False")], &["1"]).assert_routed(&[("No Retry", 1)]);
}

#[test]
fn answers_a_digest_challenge_once() {
    let mock = Mock::new(|_| reply("401 No", &["WWW-Authenticate: Digest realm=\"r\", nonce=\"n\", opaque=\"o\""], ""));
    let properties = [("Request Username", "u"), ("Request Password", "p"), ("Digest Authentication", "true")];
    invoke(&mock.url("/x?y"), &properties, &["1"]).assert_routed(&[("No Retry", 1)]);
    let [first, second] = &mock.requests()[..] else { panic!("two requests") };
    let answer = second.header("authorization").unwrap();
    assert!(
        first.header("authorization").is_none() && answer.contains("uri=\"/x?y\"") && answer.contains("opaque=\"o\"")
    );
}

#[test]
fn the_cache_stands_in_for_an_unchanged_answer() {
    for (size, expected) in [("1 MB", Some("\"1\"")), ("10 B", None)] {
        let mock = Mock::new(|request| match request.header("if-none-match") {
            Some(_) => b"HTTP/1.1 304 Same\r\n\r\n".into(),
            None => reply("200 OK", &["ETag: \"1\""], noise(100_000)),
        });
        let mut runner = invoke(&mock.url("/"), &[("use-etag", "true"), ("Response Cache Size", size)], &["1"]);
        drain(runner.advance(Duration::from_secs(30)).enqueue("", &[]));
        assert!(runner.file("Response", 1).content == noise(100_000));
        assert_eq!(mock.requests()[1].header("if-none-match"), expected);
    }
}

#[test]
fn idle_connections_are_kept_as_configured_and_replaced_when_closed() {
    let connections = |mock: Mock, properties: &[(&str, &str)]| {
        let mut runner = invoke(&mock.url("/"), properties, &["1"]);
        drain(runner.advance(Duration::from_secs(20)).enqueue("", &[]))
            .assert_routed(&[("Original", 2), ("Response", 2)]);
        mock.connections()
    };
    assert_eq!(connections(Mock::ok(), &[]), 1);
    assert_eq!(connections(Mock::ok(), &[("Socket Idle Timeout", "10 sec")]), 2);
    assert_eq!(connections(Mock::ok(), &[("Socket Idle Connections", "0")]), 2);
    assert_eq!(connections(Mock::new(|_| [reply("200 OK", &[], ""), b"<close>".into()].concat()), &[]), 2);
}

#[test]
fn concurrent_tasks_are_in_flight_together() {
    let barrier = Arc::new(Barrier::new(3));
    let mock = Mock::new(move |_| (barrier.wait(), reply("200 OK", &[], "")).1);
    let mut runner = invoker(&mock.url("/"), &[]).shards(2).settings(|plan| plan.concurrent_tasks = 3).start();
    (0..6).for_each(|_| _ = runner.enqueue("", &[]));
    drain(&mut runner).assert_routed(&[("Original", 6), ("Response", 6)]);
}

#[test]
fn with_no_input_it_polls_once_for_the_node() {
    let mock = Mock::ok();
    let mut runner = invoker(&mock.url("/"), &[]).without_input().shards(2).start();
    runner.run_until(|runner| runner.texts("Response") == ["fine"]).advance(Runner::SOURCE_PERIOD);
    runner.run_until(|runner| runner.files("Response").len() == 2);
    assert_eq!((mock.requests().len(), runner.events()[0].clone()), (2, (Event::Receive, mock.url("/"))));

    let mut runner = invoker(&mock.url("/"), &[("Response Body Attribute Name", "b")]).without_input().start();
    assert_eq!(
        runner.run_until(|runner| !runner.files("Original").is_empty()).file("Original", 0).get("b"),
        Some("fine")
    );
}

#[test]
fn refuses_what_it_cannot_do() {
    let url = "http://127.0.0.1/";
    assert_problem(invoker("ftp://127.0.0.1", &[]), "must start with http");
    assert_problem(invoker(url, &[("post:form:a", "b")]), "a form needs");
    assert_problem(invoker(url, &[("Proxy Host", "a")]), "or neither");
    for name in ["oauth2-access-token-provider", "Trusted Hostname", "Disable Peer Verification", "Proxy Type"] {
        assert_problem(invoker(url, &[(name, "x")]), "Unsupported");
    }
}
