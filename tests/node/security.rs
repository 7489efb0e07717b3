//! The API over HTTPS, with `curl` as its client: logins, policies, and every route in the hands of those without rights.

mod logins;
mod oidc;
mod policies;
mod provenance;
mod walk;

use crate::client::Api;
use crate::harness::{Node, Scratch, free_port};
use serde_json::{Value, json};
use std::process::Command;

/// A node that serves the API. `owner` asks through the control socket.
struct Secured {
    node: Node,
    port: u16,
    owner: Api,
    scratch: Scratch,
}

/// Someone who uses the API, by the arguments that `curl` needs for that.
#[derive(Clone)]
struct Client {
    base: String,
    options: Vec<String>,
}

#[derive(Debug)]
struct Reply {
    /// Zero if there was none.
    status: u16,
    head: String,
    body: String,
}

impl Secured {
    fn start(flow: &str) -> Secured {
        let scratch = Scratch::new();
        scratch.write("flow.yaml", flow);
        Secured::start_in(scratch, free_port(), &[])
    }

    fn start_in(scratch: Scratch, port: u16, options: &[&str]) -> Secured {
        let mut node = scratch.start("flow.yaml", &[&["--api", &format!("127.0.0.1:{port}")], options].concat());
        node.until(|_| scratch.path("data/access/ca.pem").exists() && scratch.path("data/access/passwords").exists());
        Secured { node, port, owner: scratch.api(), scratch }
    }

    /// By `kill -9`.
    fn restart(self) -> Secured {
        drop(self.node);
        Secured::start_in(self.scratch, self.port, &[])
    }

    fn stranger(&self) -> Client {
        Client::of(&self.scratch, self.port)
    }

    /// Gives the user a new password, and logs in with it.
    fn log_in(&self, name: &str) -> Client {
        let password = self.scratch.penstock(&["password", name]).1;
        self.stranger().with_token(&self.stranger().try_password(name, password.trim()).body)
    }

    /// Adds a user with these rights, and logs in.
    fn user(&self, name: &str, rights: &[&str]) -> Client {
        self.owner.create("/tenants", "users", json!({ "identity": name }));
        rights.iter().for_each(|right| self.grant(name, right));
        self.log_in(name)
    }

    /// `right` is such as `read /flow`. `name` is a user's or a group's.
    fn grant(&self, name: &str, right: &str) {
        let (action, resource) = right.split_once(' ').unwrap();
        let found = self.owner.get(&format!("/tenants/search-results?q={name}"));
        let key = if found["users"][0].is_null() { "userGroups" } else { "users" };
        let known = self.owner.attempt(&format!("GET /policies/{action}{resource}"), Value::Null).1;
        match serde_json::from_str::<Value>(&known).ok().filter(|it| it["component"]["resource"] == resource) {
            Some(mut policy) => {
                policy["component"][key].as_array_mut().unwrap().push(found[key][0].clone());
                self.owner.call(&format!("PUT /policies/{}", text(&policy["id"])), policy);
            }
            None => drop(self.owner.create(
                "",
                "policies",
                json!({ "action": action, "resource": resource, key: found[key] }),
            )),
        }
    }

    /// The resource of an element, such as `/process-groups/ID`, by its path in the flow.
    #[track_caller]
    fn resource(&self, name: &str) -> String {
        let all = self.owner.get("/resources");
        let found = all["resources"].as_array().unwrap().iter().find(|it| it["name"] == name);
        text(&found.unwrap_or_else(|| panic!("{name} is not in {all}"))["identifier"]).into()
    }
}

impl Client {
    fn of(scratch: &Scratch, port: u16) -> Client {
        let options = vec!["--cacert".into(), scratch.path("data/access/ca.pem").display().to_string()];
        Client { base: format!("https://127.0.0.1:{port}/nifi-api"), options }
    }

    fn with(&self, options: &[&str]) -> Client {
        Client {
            options: self.options.iter().cloned().chain(options.iter().map(|it| it.to_string())).collect(),
            ..self.clone()
        }
    }

    fn with_token(&self, token: &str) -> Client {
        self.with(&["-H", &format!("Authorization: Bearer {token}")])
    }

    fn try_password(&self, name: &str, password: &str) -> Reply {
        let (name, password) = (format!("username={name}"), format!("password={password}"));
        self.with(&["--data-urlencode", &name, "--data-urlencode", &password]).ask("POST /access/token")
    }

    /// `line` is a method, and a path after `/nifi-api`.
    fn ask(&self, line: &str) -> Reply {
        let (method, path) = line.split_once(' ').unwrap();
        self.with(&["-X", method]).visit(&format!("{}{path}", self.base))
    }

    fn send(&self, line: &str, body: &Value) -> Reply {
        self.with(&["-H", "Content-Type: application/json", "-H", "Expect:", "--data-raw", &body.to_string()]).ask(line)
    }

    fn visit(&self, url: &str) -> Reply {
        let mut curl = Command::new("curl");
        curl.args(["-q", "--silent", "--include", "--globoff", "--noproxy", "*", "--max-time", "120"]);
        let output = curl.args(&self.options).arg(url).output().expect("this test needs curl");
        let output = String::from_utf8_lossy(&output.stdout);
        let (head, body) = output.split_once("\r\n\r\n").unwrap_or_default();
        Reply { status: head.get(9..12).map_or(0, |it| it.parse().unwrap()), head: head.into(), body: body.into() }
    }

    fn identity(&self) -> Option<String> {
        let reply = self.ask("GET /flow/current-user");
        (reply.status != 401).then(|| text(&reply.json()["identity"]).into())
    }
}

impl Reply {
    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("{self:?}"))
    }

    /// What follows these words in the head, up to the end of the line or a semicolon.
    fn after(&self, words: &str) -> Option<&str> {
        let start = self.head.to_lowercase().find(&words.to_lowercase())? + words.len();
        self.head[start..].split(['\r', ';']).next()
    }
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn new(component: Value) -> Value {
    json!({ "revision": { "version": 0 }, "component": component })
}
