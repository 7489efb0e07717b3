//! Logins through `oidc-provider`, a certified OpenID Connect provider, which runs on loopback.

use super::{Client, Reply, Secured, text};
use crate::command_line::TICK;
use crate::harness::{ROOT, Scratch, free_port};
use serde_json::json;
use std::net::TcpStream;
use std::process::{Child, Command};

struct Provider {
    process: Child,
    issuer: String,
}

impl Provider {
    fn start(callback: &str) -> Provider {
        let (script, port) = (format!("{ROOT}/tests/node/security/provider/serve.mjs"), free_port());
        let process =
            Command::new("node").args([&script, &port.to_string(), callback]).spawn().expect("this test needs Node.js");
        let mut provider = Provider { process, issuer: format!("http://127.0.0.1:{port}") };
        crate::harness::eventually(|| {
            assert!(provider.process.try_wait().unwrap().is_none(), "run `npm ci` in tests/node/security/provider");
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        provider
    }

    /// Follows the redirects and fills in the forms, up to the address at which the browser is sent back to the node.
    fn authorize(&self, browser: &Client, name: &str) -> String {
        let mut reply = browser.ask("GET /oauth2/authorization/consumer");
        loop {
            let next = reply.after("location: ").unwrap_or_else(|| panic!("{reply:?}"));
            let next = if next.starts_with('/') { format!("{}{next}", self.issuer) } else { next.to_owned() };
            if !next.starts_with(&self.issuer) {
                return next;
            }
            reply = browser.visit(&next);
            if reply.status == 200 {
                let prompt = if reply.body.contains(r#"value="login""#) { "login" } else { "consent" };
                reply = browser.with(&["-d", &format!("prompt={prompt}&login={name}&password=any")]).visit(&next);
            }
        }
    }

    fn token_for(&self, client: &Client, audience: &str) -> Reply {
        let form = format!("grant_type=client_credentials&resource={audience}");
        client.with(&["--user", "robot:beep", "-d", &form]).visit(&format!("{}/token", self.issuer))
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[test]
#[ignore = "it needs Node.js, and `npm ci` in tests/node/security/provider: run it with --include-ignored"]
fn people_and_programs_log_in_through_a_real_provider() {
    let (scratch, port) = (Scratch::new(), free_port());
    let provider = Provider::start(&format!("https://127.0.0.1:{port}/nifi-api/access/oidc/callback"));
    scratch.write("flow.yaml", TICK).write("secret", "a secret: 100% +/=\n");
    let options = ["--oidc-client", "penstock", "--oidc-secret-file", "secret", "--oidc-audience", "urn:penstock"];
    let node = Secured::start_in(scratch, port, &[&options[..], &["--oidc-issuer", &provider.issuer]].concat());
    node.owner.create("/tenants", "user-groups", json!({ "identity": "ops" }));
    node.grant("ops", "read /flow");
    let stranger = node.stranger();
    assert_eq!(
        stranger.ask("GET /authentication/configuration").json()["authenticationConfiguration"]["externalLoginRequired"],
        true
    );

    let browser = |name: &str| {
        let jar = node.scratch.path(name).display().to_string();
        stranger.with(&["--cookie", &jar, "--cookie-jar", &jar])
    };
    let log_in = |name| {
        let callback = provider.authorize(&browser(name), name);
        (browser(name).visit(&callback).status, browser(name).identity(), browser(name).ask("GET /flow/about").status)
    };
    assert_eq!(log_in("ops1"), (302, Some("ops1@example.test".into()), 200));
    assert_eq!(log_in("guest"), (302, Some("guest@example.test".into()), 403));
    assert_eq!([log_in("unverified"), log_in("admin")], [(401, None, 401), (401, None, 401)]);

    // A login that one browser began cannot be finished in another.
    let callback = provider.authorize(&browser("first"), "ops2");
    browser("second").ask("GET /oauth2/authorization/consumer");
    assert_eq!(["second", "first", "first"].map(|name| browser(name).visit(&callback).status), [401, 302, 401]);
    let leaving = browser("first").ask("GET /access/oidc/logout");
    assert!(leaving.after("location: ").unwrap().starts_with(&format!("{}/session/end?", provider.issuer)));

    let robot = |audience| stranger.with_token(text(&provider.token_for(&stranger, audience).json()["access_token"]));
    let (ours, theirs) = (robot("urn:penstock"), robot("urn:other"));
    drop(provider);
    assert_eq!([ours.identity(), theirs.identity()], [Some("robot".into()), None]);
    assert!(!node.node.log().contains("100%"));
}
