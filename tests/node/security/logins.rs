//! Passwords, tokens, cookies and certificates.

use super::{Client, Secured, new};
use crate::command_line::TICK;
use crate::harness::{Scratch, eventually, free_port};
use serde_json::json;
use std::io::Write;
use std::net::TcpListener;
use std::process::Stdio;

fn shown_password(output: &str) -> Option<String> {
    Some(output.split_once("  password: ")?.1.split_once('\n')?.0.into())
}

#[test]
fn the_first_login_is_shown_once_and_its_token_lasts_until_a_logout() {
    let mut node = Secured::start(TICK);
    let password = shown_password(&node.node.until(|node| shown_password(&node.log()).is_some()).log()).unwrap();
    let refusal = node.stranger().ask("GET /flow/about");
    assert_eq!((refusal.status, refusal.after("www-authenticate: ")), (401, Some("Bearer")));
    let login = node.stranger().try_password("admin", &password);
    let admin = node.stranger().with_token(&login.body);
    assert_eq!((login.status, admin.ask("GET /flow/about").status), (201, 200));
    assert_eq!(node.stranger().with_token(&format!("{}x", login.body)).identity(), None);

    let node = node.restart();
    assert_eq!(admin.identity().unwrap(), "admin");
    assert_eq!(admin.ask("DELETE /access/logout").status, 200);
    assert!(admin.identity().is_none() && shown_password(&node.node.log()).is_none());
    let node = node.restart();
    assert_eq!(admin.identity(), None);
    for file in node.scratch.files("data/access").iter().map(|path| std::fs::read_to_string(path).unwrap()) {
        assert!(!file.contains(&password) && !file.contains(&login.body));
    }
}

#[test]
fn start_shows_the_login_to_whoever_ran_it_and_keeps_it_out_of_the_log() {
    let (scratch, port) = (Scratch::new(), free_port());
    let api = format!("127.0.0.1:{port}");
    let output = scratch.write("flow.yaml", TICK).penstock(&["start", "flow.yaml", "--health", "off", "--api", &api]).1;
    let password = shown_password(&output).unwrap_or_default();
    let status = Client::of(&scratch, port).with(&["--insecure"]).try_password("admin", &password).status;
    scratch.penstock(&["stop"]);
    let log = std::fs::read_to_string(scratch.path("data/logs/penstock.log")).unwrap();
    assert!(status == 201 && log.contains("logged in") && !log.contains(&password), "{output}{log}");
}

#[test]
fn a_new_password_ends_the_old_logins_and_guessing_is_slowed() {
    let node = Secured::start(TICK);
    let ann = node.log_in("ann");
    assert_eq!((ann.identity().unwrap().as_str(), ann.ask("GET /flow/about").status), ("ann", 403));
    let mut set = node.scratch.command(&["password", "ann", "--stdin"]).stdin(Stdio::piped()).spawn().unwrap();
    set.stdin.take().unwrap().write_all("\u{feff}pâté & 100% + more\r\n".as_bytes()).unwrap();
    assert!(set.wait().unwrap().success() && ann.identity().is_none());
    assert_eq!(node.stranger().try_password("ann", "pâté & 100% + more").status, 201);

    let guesses = Vec::from_iter((0..10).map(|_| node.stranger().try_password("ann", "a guess")));
    assert_eq!(guesses[0].body, node.stranger().try_password("no one", "a guess").body);
    assert!(guesses[0].status == 400 && guesses.iter().any(|it| it.status == 429 && it.after("retry-after").is_some()));
}

#[test]
fn a_cookie_changes_nothing_without_the_request_token_or_from_another_site() {
    let node = Secured::start(TICK);
    let password = node.scratch.penstock(&["password"]).1;
    let jar = node.scratch.path("cookies").display().to_string();
    let browser = node.stranger().with(&["--cookie", &jar, "--cookie-jar", &jar]);
    let token =
        format!("Request-Token: {}", browser.try_password("admin", password.trim()).after("Request-Token=").unwrap());
    let create =
        |headers: &[&str]| browser.with(headers).send("POST /process-groups/root/funnels", &new(json!({}))).status;
    assert_eq!(browser.identity().unwrap(), "admin");
    assert_eq!(
        [create(&[]), create(&["-H", &token, "-H", "Origin: https://other.test"]), create(&["-H", &token])],
        [403, 403, 201]
    );
}

#[test]
fn a_certificate_from_the_named_ca_is_a_login_and_the_operators_own_is_served() {
    let scratch = Scratch::new();
    scratch.write("flow.yaml", TICK).penstock(&["certs", "ops", "guest", "server=127.0.0.1"]);
    scratch.penstock(&["certs", "ops", "--out", "foreign"]);
    let (port, path) = (free_port(), |name: &str| scratch.path(name).display().to_string());
    let settings = "api-cert = 'certs/server.pem'\napi-client-ca = 'certs/ca.pem'\napi-admin = ['CN=ops']";
    let options = ["--config", "node.toml", "--api", &format!("127.0.0.1:{port}")];
    let _node = scratch.write("node.toml", settings).start("flow.yaml", &options);
    let stranger = Client::of(&scratch, port).with(&["--cacert", &path("certs/ca.pem")]);
    let holder =
        |name| stranger.with(&["--cert", &path(&format!("{name}.pem")), "--key", &path(&format!("{name}.key"))]);
    let clients = [holder("certs/ops"), holder("certs/guest"), stranger.clone(), holder("foreign/ops")];
    assert_eq!(clients.each_ref().map(|client| client.ask("GET /flow/about").status), [200, 403, 401, 0]);
    assert_eq!(clients[1].identity().unwrap(), "CN=guest");
}

#[test]
fn settings_that_cannot_work_are_named_before_anything_runs() {
    let (scratch, taken) = (Scratch::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = taken.local_addr().unwrap().to_string();
    let run = |options: &[&str]| {
        scratch
            .write("flow.yaml", TICK)
            .penstock(&[&["run", "flow.yaml", "--health", "off", "--api", &address], options].concat())
    };
    for (options, words) in [
        (["--api-cert", "absent.pem"], "absent.pem"),
        (["--api-client-ca", "flow.yaml"], "flow.yaml is not a certificate"),
        (["--api-host", "edge:8443"], "leave out any port"),
        (["--api-admin", " "], "--api-admin"),
        (["--oidc-client", "penstock"], "--oidc-issuer"),
    ] {
        let (code, text) = run(&options);
        assert!(code == 2 && text.contains(words) && !scratch.path("data").exists(), "{text}");
    }
    let (code, text) = run(&[]);
    assert!(code == 1 && text.contains("choose another with --api"), "{text}");
}

#[test]
fn the_api_is_on_by_default_and_the_flow_runs_without_it_if_the_port_is_taken() {
    let Ok(taken) = TcpListener::bind("127.0.0.1:8443") else {
        return writeln!(std::io::stderr(), "NOT RUN: the test of the API's default needs port 8443").unwrap();
    };
    let scratch = Scratch::new();
    let start = || {
        let mut command = scratch.write("flow.yaml", TICK).command(&["start", "flow.yaml", "--health", "off"]);
        assert!(command.env_remove("PENSTOCK_API").output().unwrap().status.success());
    };
    start();
    scratch.penstock(&["stop"]);
    assert!(std::fs::read_to_string(scratch.path("data/logs/penstock.log")).unwrap().contains("the API is off"));
    drop(taken);
    start();
    eventually(|| scratch.path("data/access/ca.pem").exists());
    let status = Client::of(&scratch, 8443).ask("GET /flow/about").status;
    scratch.penstock(&["stop"]);
    assert_eq!(status, 401);
}
