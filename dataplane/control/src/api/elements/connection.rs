//! Connections.

use super::{Edit, processor};
use crate::api::call::Call;
use crate::api::wire::{self, Position, Reference, Scalar, distinct, number, set, set_choice, set_or_clear, texts};
use crate::refusal::{Refusal, Result};
use crate::running::Draft;
use crate::running::snapshot::{Item, RunState};
use penstock_flow::model::Prioritizer;
use penstock_flow::model::{self, Choice, LoadBalance, Point};
use penstock_flow::{Address, Role};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Connection {
    name: Option<String>,
    source: Option<Reference>,
    destination: Option<Reference>,
    selected_relationships: Option<Vec<String>>,
    back_pressure_object_threshold: Option<Scalar>,
    back_pressure_data_size_threshold: Option<String>,
    flow_file_expiration: Option<String>,
    prioritizers: Option<Vec<String>>,
    load_balance_strategy: Option<String>,
    load_balance_partition_attribute: Option<String>,
    load_balance_compression: Option<String>,
    bends: Option<Vec<Position>>,
}

impl Edit for Connection {
    fn apply(self, call: &Call, draft: &mut Draft, at: &Address) -> Result<()> {
        let group = draft.flow.group_mut(&at.group);
        let connection = &mut group.connections[at.place];
        let source = end(call, at, self.source, &connection.source, true)?;
        if !connection.source.is_empty() && connection.source != source.native() {
            return Err(Refusal::invalid("A connection's source cannot be changed."));
        }
        connection.source = source.native().into();
        connection.destination = end(call, at, self.destination, &connection.destination, false)?.native().into();
        if source.role() == Role::Processor {
            let names = self.selected_relationships.map(distinct).unwrap_or_else(|| connection.relationships.clone());
            check_relationships(call, source, &names)?;
            group.processors[source.address().place].auto_terminated.retain(|name| !names.contains(name));
            connection.relationships = names;
        }
        set_or_clear(&mut connection.name, self.name);
        set(&mut connection.limits.back_pressure_count, self.back_pressure_object_threshold);
        set(&mut connection.limits.back_pressure_size, self.back_pressure_data_size_threshold);
        set(&mut connection.limits.expiration, self.flow_file_expiration);
        if let Some(names) = self.prioritizers {
            connection.prioritizers =
                distinct(names.iter().map(|name| Prioritizer::spelled(name).to_owned()).collect());
        }
        set_choice(&mut connection.load_balance, self.load_balance_strategy)?;
        set_or_clear(&mut connection.partition_attribute, self.load_balance_partition_attribute);
        connection.partition_attribute.take_if(|_| connection.load_balance != LoadBalance::ByAttribute);
        set_choice(&mut connection.load_balance_compression, self.load_balance_compression)?;
        set(&mut connection.bends, self.bends.map(|bends| Vec::from_iter(bends.into_iter().map(Point::from))));
        Ok(())
    }
}

/// A connection joins what is in its group, and the outer sides of the ports of the groups in that.
fn end<'c>(call: &'c Call, at: &Address, given: Option<Reference>, present: &str, is_source: bool) -> Result<Item<'c>> {
    let side = if is_source { "source" } else { "destination" };
    let id = given.and_then(|given| given.id).unwrap_or_else(|| present.into());
    let item =
        call.flow.get(&id).ok_or_else(|| Refusal::invalid(format_args!("The {side} `{id}` is not in the flow.")))?;
    let home = &item.address().group;
    let (is_here, is_below) = (*home == at.group, home.split_last().is_some_and(|(_, above)| above == at.group));
    let fits = match (item.role(), is_source) {
        (Role::Processor | Role::Funnel, _) => is_here,
        (Role::InputPort | Role::RemoteOutput, true) | (Role::OutputPort | Role::RemoteInput, false) => is_here,
        (Role::OutputPort, true) | (Role::InputPort, false) => is_below,
        _ => false,
    };
    let noun = item.words().noun;
    fits.then_some(item)
        .ok_or_else(|| Refusal::invalid(format_args!("The {noun} {id} cannot be a {side} in this group.")))
}

fn check_relationships(call: &Call, source: Item<'_>, names: &[model::Text]) -> Result<()> {
    // Until the source's settings can be read, any name may turn out right.
    let known = source.snapshot.parts.relationships(source.native()).map(|_| processor::relationships(call, source));
    match names.iter().find(|name| known.as_ref().is_some_and(|known| !known.contains(&name.as_str()))) {
        _ if names.is_empty() => Err(Refusal::invalid("A connection from a processor needs a relationship.")),
        Some(name) => Err(Refusal::invalid(format_args!("The source has no relationship `{name}`."))),
        None => Ok(()),
    }
}

pub fn outline(item: Item<'_>, connection: &model::Connection) -> Value {
    let mut outline = json!({ "bends": bends(connection), "labelIndex": 0, "zIndex": 0 });
    for (side, end) in ["source", "destination"].into_iter().zip(item.ends().into_iter().flatten()) {
        outline[format!("{side}Id")] = end.id().into();
        outline[format!("{side}GroupId")] = end.parent().map(Item::id).into();
        outline[format!("{side}Type")] = end.words().constant.into();
    }
    outline
}

pub fn describe(call: &Call, item: Item<'_>, connection: &model::Connection) -> Value {
    let [source, destination] = item.ends().expect("it is a connection");
    let end = |end: Item<'_>| {
        json!({
            "id": end.id(),
            "type": end.words().constant,
            "groupId": end.parent().map(Item::id),
            "name": end.element.name(),
            "running": end.state() == RunState::Running,
        })
    };
    json!({
        "name": item.element.name(),
        "source": end(source),
        "destination": end(destination),
        "selectedRelationships": texts(&connection.relationships),
        "availableRelationships": processor::relationships(call, source),
        "backPressureObjectThreshold": number(&connection.limits.back_pressure_count),
        "backPressureDataSizeThreshold": *connection.limits.back_pressure_size,
        "flowFileExpiration": *connection.limits.expiration,
        "prioritizers": Vec::from_iter(connection.prioritizers.iter().map(|it| Prioritizer::class(it))),
        "loadBalanceStrategy": connection.load_balance.nifi_word(),
        "loadBalancePartitionAttribute": connection.partition_attribute.as_deref().unwrap_or_default(),
        "loadBalanceCompression": connection.load_balance_compression.nifi_word(),
        "loadBalanceStatus": "LOAD_BALANCE_NOT_CONFIGURED",
        "bends": bends(connection),
        "labelIndex": 0,
        "zIndex": 0,
    })
}

fn bends(connection: &model::Connection) -> Vec<Value> {
    connection.bends.iter().map(|bend| wire::point(Some(*bend))).collect()
}
