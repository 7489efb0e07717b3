//! `penstock versions` and `penstock templates`: the groups of a running node, in its registry and among its templates.

use crate::client::{Client, field};
use crate::settings::Settings;
use crate::{Failure, Outcome};
use hyper::Method;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::io::{Write, stdout};

/// A GROUP is a path of names, such as `Ingest/Clean`, or `/` for the root.
#[derive(clap::Args)]
pub struct Args<Action: clap::Subcommand> {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    settings: Settings,
}

#[derive(clap::Subcommand)]
pub enum Versions {
    /// Commit a group to the node's registry
    Commit {
        group: String,
        #[arg(long, short)]
        message: String,
        /// For the first commit [default: default/ and the group's name]
        #[arg(long = "as", value_name = "BUCKET/NAME")]
        flow: Option<String>,
        /// Commit over versions that the group has not seen
        #[arg(long)]
        force: bool,
    },
    /// List a group's versions, the newest first
    List { group: String },
    /// List how a group differs from its version
    Changes { group: String },
    /// Move a group to another version, by default the newest
    Switch { group: String, version: Option<String> },
    /// Undo a group's local changes
    Revert { group: String },
    /// Add the newest version of a flow in the registry to a group
    Import {
        #[arg(value_name = "BUCKET/NAME")]
        flow: String,
        group: String,
    },
}

#[derive(clap::Subcommand)]
pub enum Templates {
    /// List the templates
    List,
    /// Save a group as a template
    Save { group: String, name: String },
    /// Add a copy of a template to a group
    Place { name: String, group: String },
    /// Delete a template
    Delete { name: String },
}

pub fn versions(args: Args<Versions>) -> Outcome {
    let node = Client::new(&args.settings.complete()?)?;
    let ask = |route: &str, group: &str, key: &str, value: Value| {
        let group = find(&node, group)?;
        let path = format!("/versions{route}/process-groups/{}", field(&group["id"]));
        node.post(&path, &json!({ "processGroupRevision": group["revision"], key: value }))
            .and_then(|_| tell(&node, &group))
    };
    match args.action {
        Versions::Commit { group, message, flow, force } => {
            let (bucket, name) = flow.as_deref().map(split).transpose()?.unzip();
            let action = if force { "FORCE_COMMIT" } else { "COMMIT" };
            ask(
                "",
                &group,
                "versionedFlow",
                json!({ "bucketId": bucket, "flowName": name, "comments": message, "action": action }),
            )
        }
        Versions::Switch { group, version } => ask("/update-requests", &group, VERSION, json!({ "version": version })),
        Versions::Revert { group } => ask("/revert-requests", &group, VERSION, json!({})),
        Versions::List { group } => list(&node, &find(&node, &group)?["component"][VERSION]),
        Versions::Changes { group } => {
            let reply =
                node.get(&format!("/process-groups/{}/local-modifications", field(&find(&node, &group)?["id"])))?;
            for component in items(&reply["componentDifferences"]) {
                for change in items(&component["differences"]) {
                    writeln!(stdout(), "{}: {}", field(&component["componentName"]), field(&change["difference"]))?;
                }
            }
            Ok(())
        }
        Versions::Import { flow, group } => {
            let ((bucket, name), parent) = (split(&flow)?, field(&find(&node, &group)?["id"]));
            let body = json!({ "revision": { "version": 0 }, "component": { VERSION: { "bucketId": bucket, "flowId": name } } });
            tell(&node, &node.post(&format!("/process-groups/{parent}/process-groups"), &body)?)
        }
    }
}

pub fn templates(args: Args<Templates>) -> Outcome {
    let node = Client::new(&args.settings.complete()?)?;
    let all = node.get("/flow/templates")?;
    let id_of = |name: &str| {
        let found = items(&all["templates"]).find(|it| it["template"]["name"] == name);
        found.map(|it| field(&it["id"])).ok_or_else(|| Failure::new(format_args!("there is no template `{name}`")))
    };
    let post = |group: &str, route: &str, body: Value| {
        node.post(&format!("/process-groups/{}/{route}", field(&find(&node, group)?["id"])), &body).map(drop)
    };
    match args.action {
        Templates::List => {
            Ok(items(&all["templates"]).try_for_each(|it| writeln!(stdout(), "{}", field(&it["template"]["name"])))?)
        }
        Templates::Save { group, name } => post(&group, "templates", json!({ "name": name })),
        Templates::Place { name, group } => post(&group, "template-instance", json!({ "templateId": id_of(&name)? })),
        Templates::Delete { name } => {
            node.ask(Method::DELETE, &format!("/templates/{}", id_of(&name)?), &Value::Null).map(drop)
        }
    }
}

const VERSION: &str = "versionControlInformation";

fn list(node: &Client, own: &Value) -> Outcome {
    let [Some(bucket), Some(flow)] =
        ["bucketId", "flowId"].map(|key| own[key].as_str().map(|it| utf8_percent_encode(it, NON_ALPHANUMERIC)))
    else {
        return Err(Failure::new("the group is not under version control"));
    };
    let reply = node.get(&format!("/flow/registries/git/buckets/{bucket}/flows/{flow}/versions"))?;
    for version in items(&reply["versionedFlowSnapshotMetadataSet"]).map(|it| &it["versionedFlowSnapshotMetadata"]) {
        let mark = if version["version"] == own["version"] { '*' } else { ' ' };
        let time =
            jiff::Timestamp::from_millisecond(version["timestamp"].as_i64().unwrap_or_default()).unwrap_or_default();
        let [id, author, comments] = ["version", "author", "comments"].map(|key| field(&version[key]));
        writeln!(stdout(), "{mark} {id:.10}  {time}  {author}  {comments}")?;
    }
    Ok(())
}

fn tell(node: &Client, group: &Value) -> Outcome {
    let about = node.get(&format!("/versions/process-groups/{}", field(&group["id"])))?[VERSION].take();
    let [bucket, flow, version, state] =
        ["bucketId", "flowId", "version", "stateExplanation"].map(|key| field(&about[key]));
    Ok(writeln!(stdout(), "{bucket}/{flow} at {version:.10}. {state}")?)
}

/// A group's entity, by its path.
fn find(node: &Client, path: &str) -> Outcome<Value> {
    path.split('/').filter(|name| !name.is_empty()).try_fold(node.get("/process-groups/root")?, |parent, name| {
        let children = node.get(&format!("/process-groups/{}/process-groups", field(&parent["id"])))?;
        let is_it = |child: &&Value| child["component"]["name"] == name || child["id"] == name;
        match Vec::from_iter(items(&children["processGroups"]).filter(is_it))[..] {
            [only] => Ok(only.clone()),
            [] => Err(Failure::new(format_args!("there is no group `{name}`"))),
            _ => Err(Failure::new(format_args!("several groups are called `{name}`; give the id of one in its place"))),
        }
    })
}

fn split(flow: &str) -> Outcome<(&str, &str)> {
    flow.split_once('/').ok_or_else(|| Failure::usage("a flow in the registry is BUCKET/NAME"))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
