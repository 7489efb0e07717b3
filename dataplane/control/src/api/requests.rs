//! NiFi's requests that a client submits, polls and then deletes.

use super::call::{Call, Reply, new_id};
use super::table::{Need, Table};
use crate::lock;
use crate::refusal::Refusal;
use axum::Json;
use serde_json::Value;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

/// Oldest first.
#[derive(Default)]
pub struct Requests(Mutex<VecDeque<Request>>);

struct Request {
    path: String,
    owner: String,
    view: Arc<dyn Fn() -> Value + Send + Sync>,
}

/// Many clients never delete theirs.
const KEPT_FOR_A_USER: usize = 32;

/// The id and the address of a request that is about to be kept.
pub struct Ticket {
    pub id: String,
    pub uri: String,
    path: String,
}

/// The routes that poll and delete the requests under a path.
pub fn routes(table: &mut Table, base: &str, need: Need, noun: &str) {
    table.add(&format!("GET {base}/{{requestId}}"), need, &format!("Get {noun}"), async |call| look_up(&call, false));
    table.add(&format!("DELETE {base}/{{requestId}}"), need, &format!("Forget {noun}"), async |call| {
        look_up(&call, true)
    });
}

impl Call {
    pub fn ticket(&self, base: &str) -> Ticket {
        let id = new_id();
        let path = format!("{base}/{id}");
        Ticket { uri: self.uri(&path), id, path }
    }

    /// Only the caller will find it.
    pub fn keep(&self, ticket: &Ticket, view: impl Fn() -> Value + Send + Sync + 'static) -> Json<Value> {
        let (first, owner, mut kept) = (view(), self.caller.identity.clone(), lock(&self.control.requests.0));
        let own: Vec<usize> = (0..kept.len()).filter(|place| kept[*place].owner == owner).collect();
        if own.len() >= KEPT_FOR_A_USER {
            kept.remove(own[0]);
        }
        kept.push_back(Request { path: ticket.path.clone(), owner, view: Arc::new(view) });
        Json(first)
    }
}

fn look_up(call: &Call, forget: bool) -> Reply {
    let mut kept = lock(&call.control.requests.0);
    let place = kept.iter().position(|it| it.path == call.path() && it.owner == call.caller.identity);
    let absent = || Refusal::absent(format_args!("There is no such request among your last {KEPT_FOR_A_USER}."));
    let place = place.ok_or_else(absent)?;
    let view = kept[place].view.clone();
    if forget {
        kept.remove(place);
    }
    drop(kept);
    Ok(Json(view()))
}
