//! NiFi's REST API, and changes to a running flow.

mod elements;
mod live;
mod provenance;
mod secrets;
mod transfer;
mod watching;

use crate::client::Api;
use crate::harness::{Node, Scratch};

fn start(flow: &str) -> (Scratch, Node, Api) {
    let scratch = Scratch::new();
    let (node, api) = (scratch.write("flow.yaml", flow).start("flow.yaml", &[]), scratch.api());
    (scratch, node, api)
}

const EMPTY: &str = "name: empty\nprocessors: {}\n";
