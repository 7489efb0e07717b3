//! `penstock cluster`.

mod settings;

pub use settings::Membership;

use crate::client::{Client, field};
use crate::settings::Settings;
use crate::{Failure, Outcome};
use hyper::Method;
use serde_json::{Value, json};
use std::io::{Write, stdout};
use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    settings: Settings,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the nodes, which is the default
    Nodes {
        /// As the API gives them
        #[arg(long)]
        json: bool,
    },
    /// Take a node out of the cluster. It works on with what it has
    Disconnect(Choice),
    /// Bring a node back
    Connect(Choice),
    /// Stop a node's processors, and hand its FlowFiles to the others
    Offload(Choice),
    /// Forget a node that is disconnected or offloaded
    Remove { node: String },
}

#[derive(clap::Args)]
struct Choice {
    /// Its id or its address
    node: String,
    /// Do not wait until it is done
    #[arg(long)]
    no_wait: bool,
}

pub fn run(args: Args) -> Outcome {
    let client = Client::new(&args.settings.complete()?)?;
    let nodes = client.get("/controller/cluster")?["cluster"]["nodes"].take();
    let (choice, asked, done) = match args.action {
        Some(Action::Nodes { json: true }) => return Ok(writeln!(stdout(), "{nodes:#}")?),
        None | Some(Action::Nodes { .. }) => return list(&nodes),
        Some(Action::Remove { node }) => {
            client.ask(Method::DELETE, &path_of(&nodes, &node)?, &Value::Null)?;
            return Ok(writeln!(stdout(), "removed")?);
        }
        Some(Action::Disconnect(choice)) => (choice, "DISCONNECTING", "DISCONNECTED"),
        Some(Action::Connect(choice)) => (choice, "CONNECTING", "CONNECTED"),
        Some(Action::Offload(choice)) => (choice, "OFFLOADING", "OFFLOADED"),
    };
    let path = path_of(&nodes, &choice.node)?;
    let mut node = client.ask(Method::PUT, &path, &json!({ "node": { "status": asked } }))?["node"].take();
    while node["status"] == asked && !choice.no_wait {
        std::thread::sleep(Duration::from_millis(250));
        node = client.get(&path)?["node"].take();
    }
    match field(&node["status"]) {
        status if status == done || status == asked => Ok(writeln!(stdout(), "{status}")?),
        status => Err(Failure::new(format_args!("the node is {status}: {}", field(&node["reason"])))),
    }
}

fn list(nodes: &Value) -> Outcome {
    let mut out = stdout().lock();
    writeln!(out, "{:16}  {:21}  {:13}  {:>18}  NOTES", "NODE", "ADDRESS", "STATUS", "QUEUED")?;
    for node in nodes.as_array().into_iter().flatten() {
        let [id, address, status, queued] =
            ["nodeId", "clusterAddress", "status", "queued"].map(|key| field(&node[key]));
        let notes = node["roles"].as_array().into_iter().flatten().chain([&node["reason"]]).map(field);
        let notes = Vec::from_iter(notes.filter(|note| !note.is_empty())).join(", ");
        writeln!(out, "{}", format!("{id}  {address:21}  {status:13}  {queued:>18}  {notes}").trim_end())?;
    }
    Ok(())
}

fn path_of(nodes: &Value, name: &str) -> Outcome<String> {
    let is_meant = |node: &&Value| ["nodeId", "clusterAddress", "address"].iter().any(|key| node[key] == name);
    match Vec::from_iter(nodes.as_array().into_iter().flatten().filter(is_meant))[..] {
        [node] => Ok(format!("/controller/cluster/nodes/{}", field(&node["nodeId"]))),
        [] => Err(Failure::usage(format_args!("there is no node `{name}`; `penstock cluster` lists them"))),
        _ => Err(Failure::usage(format_args!("several nodes are at `{name}`; give the id of one"))),
    }
}
