//! An event in NiFi's shape.

use super::Viewer;
use crate::api::caller::Right;
use crate::api::words::{instant, size, timestamp};
use penstock_provenance::{Details, Event, State};
use serde_json::{Value, json};
use std::collections::BTreeSet;

impl Viewer {
    /// `None` if the caller may not see it.
    pub(super) fn describe(&self, details: &Details, is_summary: bool) -> Option<Value> {
        let (event, key) = (&details.event, details.event.component);
        self.may(Right::ViewProvenance, key).then_some(())?;
        let (item, is_shown, bytes) =
            (self.item(key), self.may(Right::View, key), details.after.content.map(|it| it.size));
        let mut reply = json!({
            "id": event.id.to_string(),
            "eventId": event.id,
            "eventTime": timestamp(event.wall_ms),
            "eventTimestamp": format!("{:.3}", instant(event.wall_ms)),
            "eventType": event.kind.name(),
            "flowFileUuid": self.uuids.format(event.flowfile),
            "fileSize": bytes.map(size),
            "fileSizeBytes": bytes,
            "groupId": item.and_then(|item| Some(item.parent()?.id())),
            "componentId": self.id(key),
            "componentType": self.component_type(key),
            "componentName": match item.map(|item| item.element.name()).filter(|name| !name.is_empty()) {
                _ if !is_shown => self.id(key),
                name => name.map_or_else(|| self.catalog.name(key), Into::into),
            },
        });
        if !is_summary {
            reply["transitUri"] = json!(event.transit_uri());
            reply["details"] = json!(event.reason());
            reply["relationship"] = json!(Some(&event.relationship).filter(|name| is_shown && !name.is_empty()));
            reply["lineageDuration"] = json!(details.lineage_wall_ms.map(|since| (event.wall_ms - since).max(0)));
            [reply["parentUuids"], reply["childUuids"]] = self.family(event);
            let hindrance = self.hindrance(details).err().map(|refusal| refusal.message);
            (reply["replayAvailable"], reply["replayExplanation"]) = (hindrance.is_none().into(), hindrance.into());
            if self.may(Right::ViewData, key) {
                self.add_data(&mut reply, details);
            }
        }
        reply.as_object_mut()?.retain(|_, value| !value.is_null());
        Some(reply)
    }

    /// Its parents' uuids, and its children's.
    pub(super) fn family(&self, event: &Event) -> [Value; 2] {
        let children = event.parents.first().map(|_| event.flowfile);
        let uuids = |ids: &[u64]| ids.iter().map(|id| self.uuids.format(*id)).collect();
        [uuids(&event.parents), uuids(children.as_slice())]
    }

    pub(super) fn component_type(&self, key: u64) -> &str {
        let is_hidden =
            self.item(key).is_some_and(|it| it.element.extension().is_some()) && !self.may(Right::View, key);
        if is_hidden { "Processor" } else { nifi_type(self.catalog.type_name(key)) }
    }

    fn add_data(&self, reply: &mut Value, details: &Details) {
        let (before, after) = (details.before.as_ref(), &details.after);
        let names: BTreeSet<&String> = before.into_iter().chain([after]).flat_map(|it| it.attributes.keys()).collect();
        let attribute = |name: &String| {
            let previous = before.and_then(|state| state.attributes.get(name));
            json!({ "name": name, "value": after.attributes.get(name), "previousValue": previous })
        };
        reply["attributes"] = names.into_iter().map(attribute).collect();
        // NiFi has no such field, since it stores all attributes with every event.
        reply["attributesComplete"] = (after.is_complete && before.is_none_or(|state| state.is_complete)).into();
        reply["sourceConnectionIdentifier"] = json!(before.and_then(|state| state.queue).map(|key| self.id(key)));
        let (input, output) = (before.and_then(|state: &State| state.content), after.content);
        reply["contentEqual"] = input.zip(output).is_some_and(|(input, output)| input.is(&output)).into();
        for (side, content) in [("input", input), ("output", output)] {
            let place = content.and_then(|content| content.place);
            let container = content.map(|_| if place.is_some() { "content" } else { "journal" });
            for (field, value) in [
                ("Available", json!(content.is_some_and(|content| content.is_kept))),
                ("ClaimContainer", json!(container)),
                ("ClaimIdentifier", json!(place.map(|place| format!("{:x}", place.segment)))),
                ("ClaimOffset", json!(place.map(|place| place.offset))),
                ("ClaimFileSize", json!(content.map(|content| size(content.size)))),
                ("ClaimFileSizeBytes", json!(content.map(|content| content.size))),
            ] {
                reply[format!("{side}Content{field}")] = value;
            }
        }
    }
}

/// What NiFi's provenance calls a type of the plan.
pub fn nifi_type(type_name: &str) -> &str {
    match type_name {
        "InputPort" | "PublicInputPort" => "Input Port",
        "OutputPort" | "PublicOutputPort" => "Output Port",
        "RemoteInputPort" => "Remote Input Port",
        "RemoteOutputPort" => "Remote Output Port",
        other => other,
    }
}
