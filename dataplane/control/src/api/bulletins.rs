//! The warnings and errors that components have lately raised.

use super::call::{Call, Reply};
use super::caller::Right;
use super::table::{Need, OUTLINE, Table};
use super::words::{instant, time_of_day, words};
use crate::refusal::Refusal;
use crate::running::snapshot::Item;
use crate::wall_ms;
use axum::Json;
use penstock_engine::status::Bulletin;
use penstock_flow::Role;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ClearBulletins {
    /// Those up to this time go, in ISO 8601.
    from_timestamp: String,
}

pub fn routes(table: &mut Table) {
    let route = table.add("GET /flow/bulletin-board", OUTLINE, "List the bulletins", board);
    route.with_query(&["after", "limit", "sourceId", "sourceName", "groupId", "message"]);
    for role in [Role::Processor, Role::InputPort, Role::OutputPort, Role::RemoteGroup] {
        let line = format!("POST /{}/{{id}}/bulletins/clear-requests", words(role).segment);
        let summary = format!("Clear the bulletins of one {}", words(role).noun);
        table.add_json(&line, Need::On(Right::Modify, role), &summary, move |call, body| clear(call, role, body));
    }
}

/// Those of an element and of all that is in it.
pub fn of(call: &Call, item: Item<'_>) -> Vec<Value> {
    const MOST: usize = 10;
    let all = raised(item);
    all[all.len().saturating_sub(MOST)..].iter().map(|(source, bulletin)| entity(call, *source, bulletin)).collect()
}

/// Oldest first. As in NiFi, they are shown for five minutes.
fn raised(item: Item<'_>) -> Vec<(Item<'_>, Bulletin)> {
    let own = |(source, place)| item.snapshot.layout.component(place).bulletins.into_iter().map(move |it| (source, it));
    let since = wall_ms() - 5 * 60_000;
    let mut all: Vec<_> = sources(item).flat_map(own).filter(|(_, bulletin)| bulletin.wall_ms >= since).collect();
    all.sort_by_key(|(_, bulletin)| bulletin.id);
    all
}

/// The components in it, each with its place in the plan.
pub fn sources(item: Item<'_>) -> impl Iterator<Item = (Item<'_>, usize)> {
    let all = [item].into_iter().chain(item.contents()).filter(|it| it.role() != Role::Connection);
    all.filter_map(|it| Some((it, it.planned()?)))
}

fn entity(call: &Call, source: Item<'_>, bulletin: &Bulletin) -> Value {
    let can_read = call.caller.may(Right::View, source);
    let shared = json!({
        "id": bulletin.id,
        "groupId": source.parent().map(Item::id),
        "sourceId": source.id(),
        "timestamp": time_of_day(bulletin.wall_ms),
        "timestampIso": instant(bulletin.wall_ms).to_string(),
    });
    let own = json!({
        "category": "Log Message",
        "level": if bulletin.is_error { "ERROR" } else { "WARNING" },
        "message": bulletin.message,
        "sourceName": source.element.name(),
        "sourceType": source.words().constant,
    });
    let whole = can_read.then(|| super::wire::joined([shared.clone(), own]));
    super::wire::joined([shared, json!({ "canRead": can_read, "bulletin": whole })])
}

async fn board(call: Call) -> Reply {
    let (after, limit) = (call.query::<u64>("after")?, call.query("limit")?.unwrap_or(usize::MAX));
    let [id, group, name, message] =
        ["sourceId", "groupId", "sourceName", "message"].map(|name| call.query::<Regex>(name));
    let patterns = [id?, group?, name?, message?];
    let is_wanted = |(source, bulletin): &(Item<'_>, Bulletin)| {
        // Searching what the caller may not read would be a way to read it.
        let message = if call.caller.may(Right::View, *source) { bulletin.message.as_str() } else { "" };
        let texts = [source.id(), source.parent().map_or("", Item::id), call.name(*source), message];
        let matches =
            patterns.iter().zip(texts).all(|(pattern, text)| pattern.as_ref().is_none_or(|it| it.is_match(text)));
        matches && after.is_none_or(|after| bulletin.id > after)
    };
    let all: Vec<_> = raised(call.flow.root()).into_iter().filter(is_wanted).collect();
    let latest =
        all[all.len().saturating_sub(limit)..].iter().map(|(source, bulletin)| entity(&call, *source, bulletin));
    Ok(Json(json!({ "bulletinBoard": { "bulletins": Vec::from_iter(latest), "generated": time_of_day(wall_ms()) } })))
}

async fn clear(call: Call, role: Role, body: ClearBulletins) -> Reply {
    let until: jiff::Timestamp =
        body.from_timestamp.parse().map_err(|error| Refusal::invalid(format_args!("`fromTimestamp`: {error}.")))?;
    let item = call.subject(role)?;
    let cleared: usize =
        sources(item).map(|(_, place)| call.flow.layout.clear_bulletins(place, until.as_millisecond())).sum();
    Ok(Json(json!({ "componentId": item.id(), "bulletinsCleared": cleared, "bulletins": of(&call, item) })))
}
