use crate::client::{Client, request};
use crate::{assert_problem, free_port, gzip, noise, setup};
use penstock_api::{Event, Runner, Setup};
use penstock_site_to_site::package::encode_header;
use std::io::Read;
use std::net::Shutdown;
use std::time::Duration;

pub fn listener(properties: &[(&str, &str)]) -> (Setup, u16) {
    let port = free_port();
    (setup("ListenHTTP", &[("Listening Port", &port.to_string()), ("Base Path", "in")], properties), port)
}

fn start(properties: &[(&str, &str)]) -> (Runner, u16) {
    let (setup, port) = listener(properties);
    (setup.start(), port)
}

/// Sends the requests on one connection.
fn statuses(runner: &mut Runner, port: u16, requests: Vec<Vec<u8>>) -> Vec<u16> {
    let statuses = runner.serve(move || {
        let mut client = Client::new(port);
        requests.iter().map(|request| client.send(request).reply().status()).collect()
    });
    runner.run();
    statuses
}

fn wait_a_little(runner: &mut Runner) {
    runner.serve(|| std::thread::sleep(Duration::from_millis(50)));
}

#[test]
fn stores_each_post_with_its_origin() {
    let (mut runner, port) = start(&[("Return Code", "202")]);
    let large = noise(3_000_000);
    let posts = [&b"one"[..], b"", &large].map(|body| request("POST /in?x=1", &["filename: a.txt"], body));
    assert_eq!(statuses(&mut runner, port, posts.into()), [202; 3]);
    let files = runner.files("success");
    assert!(files[0].text() == "one" && files[1].content.is_empty() && files[2].content == large);
    let expected = [
        ("filename", "a.txt"),
        ("restlistener.remote.source.host", "127.0.0.1"),
        ("restlistener.request.uri", "/in"),
        ("restlistener.remote.user.dn", "none"),
        ("restlistener.remote.issuer.dn", "none"),
    ];
    expected.iter().for_each(|(name, value)| assert_eq!(files[0].get(name), Some(*value)));
    assert_eq!(runner.events()[0], (Event::Receive, "http://test/in".into()));
}

#[test]
fn answers_only_once_the_commit_is_durable() {
    let (setup, port) = listener(&[]);
    let mut runner = setup.blocked("success", 10).start();
    runner.run().hold_flush(true);
    let client = std::thread::spawn(move || Client::new(port).call("POST /in", &[], "kept").status());
    wait_a_little(&mut runner);
    assert!(!client.is_finished());
    runner.hold_flush(false).run_until(|_| client.is_finished());
    assert_eq!(client.join().unwrap(), 200);
    assert_eq!(runner.restart(1).run().events(), [(Event::Receive, "http://test/in".into())]);
}

#[test]
fn a_chunked_body_is_stored_whole_or_not_at_all() {
    let (mut runner, port) = start(&[]);
    let start = "POST /in HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n3\r\n{\"n\r\n4\r\n\":1}\r\n";
    let replies = runner.serve(move || {
        [format!("{start}0\r\n\r\n"), start.into(), "POST /in HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf".into()].map(
            |bytes| {
                let mut client = Client::new(port);
                client.send(bytes).0.get_ref().shutdown(Shutdown::Write).unwrap();
                client.reply().status()
            },
        )
    });
    assert_eq!(replies, [200, 400, 400]);
    assert_eq!(runner.run().texts("success"), ["{\"n\":1}"]);
}

#[test]
fn headers_become_attributes_in_their_own_case() {
    let (mut runner, port) = start(&[("HTTP Headers for Attributes", "[Pp]rojectFolder|Content-Type|restlistener.*")]);
    let chunked =
        b"POST /in HTTP/1.1\r\nprojectFolder: b\r\nTransfer-Encoding: chunked\r\n\r\n4\r\n\n\nx\n\r\n0\r\n\r\n";
    let headers = ["ProjectFolder: é", "ProjectFolder: later", "content-type: a/b", "restlistener.remote.user.dn: me"];
    let first = request("POST /in", &headers, "\r\n\r\nPROJECTFOLDER: no\r\n\r\nx");
    let pipelined = [&first[..], chunked, &first].concat();
    runner.serve(move || {
        let mut client = Client::new(port);
        client.send(&pipelined);
        pipelined.chunks(3).for_each(|piece| _ = client.send(piece));
        (0..6).for_each(|_| assert_eq!(client.reply().status(), 200));
    });
    for (file, place) in runner.run().files("success").iter().zip(0..) {
        let found = ["ProjectFolder", "projectFolder", "Content-Type"].map(|name| file.get(name));
        assert_eq!(found, if place % 3 == 1 { [None, Some("b"), None] } else { [Some("é"), None, Some("a/b")] });
        assert_eq!((file.get("restlistener.remote.user.dn"), file.get("Host")), (Some("none"), None));
    }
}

#[test]
fn expands_gzip_within_a_limit() {
    let (mut runner, port) = start(&[]);
    let (text, megabyte) = (gzip("text ".repeat(50_000).as_bytes()), gzip(&vec![0; 1 << 20]));
    let bodies = [text.clone(), [gzip(b"a"), gzip(b"b")].concat(), text[..text.len() - 3].into(), b"plain".into()];
    let posts = bodies
        .into_iter()
        .chain([megabyte.repeat(70)])
        .map(|body| request("POST /in", &["Content-Encoding: gzip"], body));
    assert_eq!(statuses(&mut runner, port, posts.collect()), [200, 200, 400, 400, 413]);
    assert!(runner.texts("success") == ["text ".repeat(50_000), "ab".into()]);
}

#[test]
fn each_part_of_a_form_is_a_flowfile() {
    let (mut runner, port) = start(&[("Multipart Request Max Size", "500 KB")]);
    let form = |file: &[u8], end: &str| {
        let start = "preamble\r\n--b\r\nContent-Disposition: form-data; name=\"a;\\\"\"\r\n\r\nx\r\n-\r\n--b\r\n\
                     Content-Disposition: form-data; name=f; filename=\"f.bin\"\r\nContent-Type: a/b\r\n\r\n";
        request(
            "POST /in",
            &["Content-Type: multipart/form-data; boundary=\"b\""],
            [start.as_bytes(), file, end.as_bytes()].concat(),
        )
    };
    let posts = vec![form(&noise(400_000), "\r\n--b--\r\n"), form(b"cut", ""), form(&noise(600_000), "\r\n--b--")];
    assert_eq!(statuses(&mut runner, port, posts), [200, 400, 413]);
    let [text, file] = &runner.files("success")[..] else { panic!("two parts") };
    assert_eq!((text.text().as_str(), text.get("http.multipart.name")), ("x\r\n-", Some("a;\"")));
    assert!(file.content == noise(400_000));
    let names = ["filename", "content.type", "size", "fragments.sequence.number", "fragments.total.number"];
    assert_eq!(
        names.map(|name| file.get(&format!("http.multipart.{name}")).unwrap()),
        ["f.bin", "a/b", "400000", "2", "2"]
    );
    assert_eq!(file.get("http.headers.multipart.Content-Type"), Some("a/b"));
}

#[test]
fn unpacks_packages_all_or_none() {
    let (mut runner, port) = start(&[]);
    let pack = |name: &str, content: &[u8]| {
        let mut bytes = vec![];
        let attributes = [("filename", name), ("uuid", "theirs"), ("restlistener.remote.user.dn", "me")];
        encode_header(&mut bytes, attributes, content.len() as u64).unwrap();
        [&bytes, content].concat()
    };
    let (a, b) = (pack("a", b"first"), pack("b", &noise(100_000)));
    let post = |version: &str, body: &[u8]| {
        request("POST /in", &[&format!("Content-Type: application/flowfile{version}")], body)
    };
    let both = [&a[..], &b].concat();
    let posts = vec![post("-v3", &both), post("-v3", &both[..500]), post("-v2", &a[7..].repeat(2)), post("-v1", b"")];
    assert_eq!(statuses(&mut runner, port, posts), [200, 400, 200, 415]);
    let files = runner.files("success");
    assert_eq!(files.iter().map(|file| file.get("filename").unwrap()).collect::<Vec<_>>(), ["a", "b", "a", "a"]);
    assert!(files[1].content == noise(100_000) && files[3].text() == "first" && files[0].get("uuid") != Some("theirs"));
    assert_eq!(files[0].get("restlistener.remote.user.dn"), Some("none"));
}

#[test]
fn a_held_upload_is_stored_only_if_confirmed_in_time() {
    let (setup, port) = listener(&[("Max Unconfirmed Flowfile Time", "20 sec")]);
    let mut runner = setup.shards(2).start();
    let (_client, holds) = runner.serve(move || {
        let mut client = Client::new(port);
        let holds = ["kept", "late"].map(|body| client.call("POST /in", &["x-prefer-acknowledge-uri: true"], body));
        assert_eq!(holds[0].status(), 303);
        (client, holds.map(|hold| request(&format!("DELETE {}", hold.header("location").unwrap()), &[], "")))
    });
    runner.run().assert_routed(&[]);
    assert_eq!(statuses(&mut runner, port, vec![holds[0].clone(), holds[0].clone()]), [200, 404]);
    runner.advance(Duration::from_secs(21));
    assert_eq!(statuses(&mut runner, port, vec![holds[1].clone()]), [404]);
    assert_eq!(runner.texts("success"), ["kept"]);
}

#[test]
fn other_paths_and_methods_are_refused_and_health_is_answered() {
    let health = free_port();
    let (mut runner, port) = start(&[("health-check-port", &health.to_string())]);
    let lines = ["POST /other", "POST /input", "GET /in", "HEAD /in", "GET /in/healthcheck", "POST /in/healthcheck"];
    let requests = |lines: &[&str]| lines.iter().map(|line| request(line, &[], "body")).collect();
    assert_eq!(statuses(&mut runner, port, requests(&lines)), [404, 404, 405, 200, 200, 405]);
    assert_eq!(statuses(&mut runner, health, requests(&["GET /in/healthcheck", "POST /in"])), [200, 404]);
    runner.assert_routed(&[]);

    let (mut runner, port) = start(&[("Base Path", "")]);
    assert_eq!(statuses(&mut runner, port, requests(&["POST /", "POST /a/b", "GET /healthcheck"])), [200; 3]);
    assert_eq!(runner.file("success", 1).get("restlistener.request.uri"), Some("/a/b"));
}

#[test]
fn bad_heads_are_answered_and_stop_nothing() {
    for (limit, expected) in [("8 KB", 431), ("32 KB", 200)] {
        let (mut runner, port) = start(&[("Request Header Maximum Size", limit)]);
        assert_eq!(statuses(&mut runner, port, vec![b"\x16\x03\x01 nonsense\r\n\r\n".into()]), [400]);
        let long = request("POST /in", &[&format!("x: {}", "y".repeat(10_000))], noise(500_000));
        assert_eq!(statuses(&mut runner, port, vec![long]), [expected]);
    }
}

#[test]
fn back_pressure_and_failed_writes_are_503_on_a_connection_that_stays_usable() {
    let (setup, port) = listener(&[]);
    let mut runner = setup.blocked("success", 1).start();
    let post = |length| request("POST /in", &[], vec![0; length]);
    runner.run().fail_content_writes(true);
    assert_eq!(statuses(&mut runner, port, vec![post(2_000_000)]), [503]);
    runner.fail_content_writes(false);
    assert_eq!(statuses(&mut runner, port, [1, 2_000_000, 1, 20_000_000].map(post).into()), [200, 503, 503, 503]);
    let polite = b"POST /in HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 5\r\n\r\n";
    assert_eq!(statuses(&mut runner, port, vec![polite.into()]), [503]);
    assert_eq!(runner.events().len(), 1);
}

#[test]
fn every_request_open_at_a_stop_is_stored_or_gets_503() {
    let (setup, port) = listener(&[]);
    let mut runner = setup.shards(2).blocked("success", 4).start();
    let post = request("POST /in", &[], "body");
    let clients: Vec<Client> = runner.serve(move || {
        let open = |place: usize| {
            let mut client = Client::new(port);
            client.send(&post[..post.len() - place % 2]);
            client
        };
        (0..20).map(open).collect()
    });
    let replies: Vec<u16> =
        runner.stop().serve(|| clients.into_iter().map(|mut client| client.reply().status()).collect());
    assert!(replies.iter().all(|status| [200, 503].contains(status)), "{replies:?}");
    assert_eq!(runner.restart(2).run().events().len(), replies.iter().filter(|status| **status == 200).count());
}

#[test]
fn silent_clients_are_dropped() {
    let (mut runner, port) = start(&[]);
    let (mut idle, mut slow) = runner.serve(move || (Client::new(port), Client::new(port)));
    idle.send("POST /in HT");
    slow.send("POST /in HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf");
    wait_a_little(&mut runner);
    runner.advance(Duration::from_secs(70));
    assert_eq!(runner.serve(move || (idle.0.read(&mut [0]).unwrap(), slow.reply().status())), (0, 408));
    runner.assert_routed(&[]);
}

#[test]
fn refuses_what_it_cannot_do() {
    assert_problem(listener(&[("Base Path", "/in")]).0, "must not start");
    assert_problem(listener(&[("Return Code", "101")]).0, "200 to 999");
    assert_problem(listener(&[("Listening Port", "9"), ("health-check-port", "9")]).0, "must differ");
    for name in ["record-reader", "Record Writer", "Max Data to Receive per Second"] {
        assert_problem(listener(&[(name, "x")]).0, "Unsupported");
    }
}
