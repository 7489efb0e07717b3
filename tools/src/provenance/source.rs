//! Asking the node if it runs, and otherwise reading its directory with the code that it would use.

use crate::client::Client;
use crate::settings::Settings;
use crate::{Failure, Outcome, inspect};
use hyper::Method;
use penstock_control::{Side, Viewer};
use serde_json::{Value, json};
use std::io::Write;
use tokio::runtime::Runtime;

pub enum Source {
    Running(Client),
    Stopped(Runtime, Viewer),
}

impl Source {
    pub fn open(settings: Settings) -> Outcome<Source> {
        let client = Client::new(&settings)?;
        if !client.finds_no_node() {
            return Ok(Source::Running(client));
        }
        let runtime = tokio::runtime::Builder::new_current_thread().build()?;
        let viewer = runtime.block_on(Viewer::of_stopped(inspect::open(&settings)?)).map_err(Failure::new)?;
        Ok(Source::Stopped(runtime, viewer))
    }

    pub fn search(&self, request: &Value) -> Outcome<Value> {
        let node = match self {
            Source::Running(node) => node,
            Source::Stopped(runtime, viewer) => return parsed(runtime.block_on(viewer.search(request))),
        };
        let mut reply =
            node.post("/provenance?clusterNodeId=this", &json!({ "provenance": { "request": request } }))?;
        let path = format!("/provenance/{}", reply["provenance"]["id"].as_str().unwrap_or_default());
        // The node holds each poll for a moment.
        while reply["provenance"]["finished"] != true {
            reply = node.get(&path)?;
        }
        node.ask(Method::DELETE, &path, &Value::Null)?;
        let results = reply["provenance"]["results"].take();
        match results["errors"][0].as_str() {
            Some(error) => Err(Failure::new(error)),
            None => Ok(results),
        }
    }

    pub fn lineage(&self, uuid: &str, direction: &str, limit: usize) -> Outcome<Value> {
        if uuid.is_empty() || !uuid.chars().all(|letter| letter.is_ascii_hexdigit() || letter == '-') {
            return Err(Failure::usage(format_args!(
                "`{uuid}` is not a uuid; `penstock provenance search` lists them"
            )));
        }
        match self {
            Source::Running(node) => node.get(&format!("/penstock/lineage/{uuid}?direction={direction}&limit={limit}")),
            Source::Stopped(runtime, viewer) => parsed(runtime.block_on(viewer.lineage(uuid, direction, limit))),
        }
    }

    pub fn show(&self, id: u64) -> Outcome<Value> {
        match self {
            Source::Running(node) => Ok(node.get(&format!("/provenance-events/{id}"))?["provenanceEvent"].take()),
            Source::Stopped(runtime, viewer) => runtime.block_on(viewer.show(id)).map_err(Failure::new),
        }
    }

    pub fn content(&self, id: u64, side: Side, out: &mut dyn Write) -> Outcome {
        match self {
            Source::Running(node) => {
                let side = if side == Side::Input { "input" } else { "output" };
                node.copy(Method::GET, &format!("/provenance-events/{id}/content/{side}"), &Value::Null, out)
            }
            Source::Stopped(runtime, viewer) => runtime.block_on(async {
                let mut download = viewer.open(id, side).await.map_err(Failure::new)?.2;
                while let Some(piece) = download.next().await.map_err(Failure::new)? {
                    out.write_all(&piece)?;
                }
                Ok(())
            }),
        }
    }

    pub fn replay(&self, id: u64) -> Outcome<Value> {
        let Source::Running(node) = self else {
            return Err(Failure::new("only a running node replays; start it first"));
        };
        Ok(node.post("/provenance-events/replays", &json!({ "eventId": id }))?["provenanceEvent"].take())
    }
}

fn parsed(answer: Result<String, penstock_control::Refusal>) -> Outcome<Value> {
    serde_json::from_str(&answer.map_err(Failure::new)?).map_err(Failure::new)
}
