//! NiFi's provenance query.

use super::inquiries::{self, Answer, Topic, with_field};
use super::{SEARCHING, Viewer};
use crate::api::call::Call;
use crate::api::caller::Right;
use crate::api::table::{Table, parse};
use crate::api::words::{count, date_time, time_of_day};
use crate::refusal::{Refusal, Result};
use crate::wall_ms;
use axum::Json;
use axum::response::Response;
use penstock_api::expression::java_time::{self, Zone};
use penstock_api::{DataSize, FromText, did_you_mean};
use penstock_provenance::{Found, Kind, Pattern, Progress, Query, Term, Test};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

#[derive(Deserialize, JsonSchema)]
struct ProvenanceEntity {
    provenance: Option<Provenance>,
}

#[derive(Deserialize, JsonSchema)]
struct Provenance {
    request: Option<ProvenanceRequest>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ProvenanceRequest {
    /// By a field of the search options, or else by an attribute's name, which `attribute:` may precede.
    search_terms: Option<BTreeMap<String, SearchTerm>>,
    /// Such as `12/31/2030 23:59:59 UTC`, or ISO 8601.
    start_date: Option<String>,
    end_date: Option<String>,
    /// Such as `10 KB`.
    minimum_file_size: Option<String>,
    maximum_file_size: Option<String>,
    #[schemars(range(max = 10_000))]
    max_results: Option<usize>,
    summarize: Option<bool>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string, or an object with a `value`")]
enum SearchTerm {
    Plain(String),
    Full { value: Option<String>, inverse: Option<bool> },
}

const TOPIC: Topic = Topic("/provenance", "provenance");

/// NiFi's id, field and label.
const FIELDS: [[&str; 3]; 7] = [
    ["EventType", "eventType", "Event Type"],
    ["FlowFileUUID", "uuid", "FlowFile UUID"],
    ["Filename", "filename", "Filename"],
    ["ProcessorID", "processorId", "Component ID"],
    ["Relationship", "relationship", "Relationship"],
    ["TransitURI", "transitUri", "Transit URI"],
    ["Details", "details", "Details"],
];

/// NiFi's other fields, which must not be taken for attributes.
const UNSUPPORTED: &str = "Identifier EventTime AlternateIdentifierURI FileSize LineageStartDate LineageIdentifiers \
    ContentClaimSection ContentClaimContainer ContentClaimIdentifier ContentClaimOffset SourceQueueIdentifier";

pub fn routes(table: &mut Table) {
    table.add_json("POST /provenance", SEARCHING, "Search provenance", submit);
    inquiries::routes(table, TOPIC, "a search");
    table.add("GET /provenance/search-options", SEARCHING, "List the fields that can be searched", async |_| {
        let fields =
            FIELDS.map(|[id, field, label]| json!({ "id": id, "field": field, "label": label, "type": "STRING" }));
        Ok(Json(json!({ "provenanceOptions": { "searchableFields": fields } })))
    });
}

async fn submit(call: Call, body: ProvenanceEntity) -> Result<Response> {
    let (request, viewer) = (body.provenance.and_then(|it| it.request).unwrap_or_default(), call.viewer().await?);
    let (query, progress) = (viewer.query(&request)?, Progress::default());
    let (watched, elsewhere, asked, limit) = (progress.clone(), call.elsewhere.clone(), json!(request), query.limit);
    let work = async move {
        let theirs = async { Some(Box::new(elsewhere?.search(asked, limit).await)) };
        let (own, theirs) = futures_lite::future::zip(viewer.provenance.search(query, watched), theirs).await;
        Ok(Answer::Search(own?, theirs))
    };
    inquiries::submit(&call, TOPIC, json!(request), progress, work).await
}

impl Viewer {
    /// The `results` of a `request`, both in NiFi's shapes.
    pub async fn search(&self, request: &Value) -> Result<String> {
        let query = self.query(&parse(request.to_string().as_bytes())?)?;
        Ok(self.results(&self.provenance.search(query, Progress::default()).await?, false))
    }

    pub(super) fn results(&self, found: &Found, is_summary: bool) -> String {
        let events = found.events.iter().filter_map(|details| self.describe(details, is_summary));
        let events: Vec<String> = events.map(|event| event.to_string()).collect();
        let head = json!({
            "total": count(events.len() as u64) + if found.has_more { "+" } else { "" },
            "totalCount": events.len(),
            "generated": time_of_day(wall_ms()),
            "oldestEvent": found.oldest_wall_ms.map(date_time),
            "timeOffset": 0,
        });
        with_field(&head, "provenanceEvents", &format!("[{}]", events.join(",")))
    }

    fn query(&self, request: &ProvenanceRequest) -> Result<Query> {
        let mut query = Query::default();
        query.limit = request.max_results.unwrap_or(query.limit);
        if query.limit > Query::MAX_LIMIT {
            return Err(Refusal::invalid("A search gives at most 10,000 events. Narrow its times to get older ones."));
        }
        let from = given(&request.start_date).map_or(Ok(i64::MIN), |text| Ok::<_, Refusal>(moment(text)?.0))?;
        query.wall_ms =
            from..=given(&request.end_date).map_or(Ok(i64::MAX), |text| Ok::<_, Refusal>(moment(text)?.1))?;
        let bytes = |text, default| given(text).map_or(Ok(default), |it| DataSize::from_text(it).map(|size| size.0));
        let (least, most) = (bytes(&request.minimum_file_size, 0), bytes(&request.maximum_file_size, u64::MAX));
        query.size = least.map_err(Refusal::invalid)?..=most.map_err(Refusal::invalid)?;
        for (field, term) in request.search_terms.iter().flatten() {
            let (value, is_inverse) = match term {
                SearchTerm::Plain(value) => (Some(value), false),
                SearchTerm::Full { value, inverse } => (value.as_ref(), *inverse == Some(true)),
            };
            if let Some(value) = value.filter(|value| !value.is_empty()) {
                query.terms.push(Term { test: self.test(field, value)?, is_inverse });
            }
        }
        // A match tells what was matched, so a search reaches only where the caller could read that.
        let names_routes = query.terms.iter().any(|term| matches!(term.test, Test::Relationship(_)));
        let needed =
            [(Right::ViewProvenance, true), (Right::ViewData, query.looks_at_data()), (Right::View, names_routes)];
        let is_open = |key: &u64| needed.iter().all(|(right, is_needed)| !is_needed || self.may(*right, *key));
        let (open, unknown_are_open): (HashSet<u64>, _) = (self.catalog.keys().filter(is_open).collect(), is_open(&0));
        let catalog = self.catalog.clone();
        query.components = Arc::new(move |key| open.contains(&key) || unknown_are_open && catalog.id(key).is_none());
        Ok(query)
    }

    fn test(&self, field: &str, value: &str) -> Result<Test> {
        let known = FIELDS.iter().find(|names| names.iter().any(|name| name.eq_ignore_ascii_case(field)));
        Ok(match known.map(|names| names[0]) {
            Some("EventType") => Test::Kind(Kind::parse(value.trim()).ok_or_else(|| {
                let advice = did_you_mean(value, Kind::ALL.iter().map(|kind| kind.name()));
                Refusal::invalid(format_args!("`{value}` is no event type{advice}"))
            })?),
            Some("FlowFileUUID") => Test::FlowFile(self.flowfile(value)?.unwrap_or(u64::MAX)),
            Some("Filename") => Test::Attribute("filename".into(), pattern(value)?),
            Some("ProcessorID") => Test::Component(self.component(value.trim())?),
            Some("Relationship") => Test::Relationship(pattern(value)?),
            Some("TransitURI") => Test::TransitUri(pattern(value)?),
            Some(_) => Test::Reason(pattern(value)?),
            None if UNSUPPORTED.split(' ').any(|name| name == field) => {
                return Err(Refusal::invalid(format_args!(
                    "`{field}` cannot be searched; see /provenance/search-options."
                )));
            }
            None => Test::Attribute(field.strip_prefix("attribute:").unwrap_or(field).into(), pattern(value)?),
        })
    }

    /// By its id, or else by its path or its name. An id that is not known matches nothing, as in NiFi.
    fn component(&self, text: &str) -> Result<u64> {
        let catalog = &self.catalog;
        if uuid::Uuid::try_parse(text).is_ok() {
            return Ok(catalog.keys().find(|key| self.id(*key).eq_ignore_ascii_case(text)).unwrap_or(0));
        }
        let visible = || catalog.keys().filter(|key| self.may(Right::View, *key));
        let mut found: Vec<u64> =
            visible().filter(|key| catalog.id(*key) == Some(text) || catalog.name(*key) == text).collect();
        if found.is_empty() {
            let is_named = |key: &u64| {
                catalog.type_name(*key) != "Connection" && catalog.name(*key).ends_with(&format!("/{text}"))
            };
            found.extend(visible().filter(is_named));
        }
        if let [only] = found[..] {
            return Ok(only);
        }
        let names: Vec<String> = visible().map(|key| catalog.name(key)).collect();
        let choices: String =
            found.iter().map(|key| format!("\n  {}  {}", self.id(*key), catalog.name(*key))).collect();
        Err(Refusal::invalid(match found.is_empty() {
            true => format!("No component is called `{text}`{}", did_you_mean(text, names.iter().map(String::as_str))),
            false => format!("More than one component is called `{text}`. Give the id of one:{choices}"),
        }))
    }
}

fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

fn pattern(text: &str) -> Result<Pattern> {
    let too_long = || Refusal::invalid("A search term is at most 4,096 bytes.");
    (text.len() <= 4096).then(|| Pattern::new(text)).ok_or_else(too_long)
}

/// Its first and its last millisecond.
fn moment(text: &str) -> Result<(i64, i64)> {
    let nifi = |pattern| java_time::Pattern::new(pattern).ok()?.parse_lenient(text).ok()?.instant(&Zone::utc()).ok();
    let exact = text.parse::<jiff::Timestamp>().map(|time| time.as_millisecond()).ok();
    let exact = exact.or_else(|| Some(nifi("MM/dd/yyyy HH:mm:ss.SSS z")?.millis()));
    let second = || nifi("MM/dd/yyyy HH:mm:ss z").map(|time| (time.millis(), time.millis().saturating_add(999)));
    exact.map(|ms| (ms, ms)).or_else(second).ok_or_else(|| {
        Refusal::invalid(format_args!(
            "`{text}` is not a time such as `12/31/2030 23:59:59 UTC` or `2030-12-31T23:59:59Z`."
        ))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn times_are_read_in_their_own_zones() {
        let times = ["01/02/1970 00:00:00 UTC", "01/01/1970 19:00:00 EST", "01/02/1970 02:00:00 GMT+02:00"];
        assert_eq!(times.map(|text| super::moment(text).unwrap()), [(86_400_000, 86_400_999); 3]);
        let times = ["1970-01-02T01:00:00.05+01:00", "01/02/1970 00:00:00.050 UTC"];
        assert_eq!(times.map(|text| super::moment(text).unwrap()), [(86_400_050, 86_400_050); 2]);
        assert!(super::moment("31/12/2030 00:00:00 UTC").is_err() && super::moment("yesterday").is_err());
    }
}
