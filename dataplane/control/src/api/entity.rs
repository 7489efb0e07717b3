//! The envelope in which NiFi gives an element: its revision, the caller's rights, its status and, if allowed, itself.

use super::call::Call;
use super::caller::Right;
use super::wire::{joined, point};
use super::{bulletins, elements, status};
use crate::running::snapshot::Item;
use penstock_flow::{Element, Role};
use serde_json::{Value, json};

impl Call {
    pub fn entity(&self, item: Item<'_>) -> Value {
        let mut entity = json!({
            "revision": revision(item),
            "id": item.id(),
            "uri": self.uri(format_args!("/{}/{}", item.words().segment, item.id())),
            "permissions": self.permissions(item),
            "operatePermissions": { "canRead": false, "canWrite": self.caller.may(Right::Operate, item) },
            "bulletins": bulletins::of(self, item),
        });
        if let Some(position) = position(item) {
            entity["position"] = position;
        }
        if let Some(status) = status::of(self, item, 0) {
            entity["status"] = status;
        }
        if self.caller.may(Right::View, item) {
            entity["component"] = self.component(item);
        }
        joined([entity, elements::outline(self, item)])
    }

    pub fn entities<'s>(&self, items: impl IntoIterator<Item = Item<'s>>) -> Vec<Value> {
        items.into_iter().map(|item| self.entity(item)).collect()
    }

    /// An element that another refers to. `component` is used only if the caller may view it.
    pub fn mention(&self, item: Item<'_>, component: impl FnOnce() -> Value) -> Value {
        let mut entity = json!({ "id": item.id(), "revision": revision(item), "permissions": self.permissions(item) });
        if self.caller.may(Right::View, item) {
            entity["component"] = joined([json!({ "id": item.id(), "name": item.element.name() }), component()]);
        }
        entity
    }

    pub fn permissions(&self, item: Item<'_>) -> Value {
        json!({ "canRead": self.caller.may(Right::View, item), "canWrite": self.caller.may(Right::Modify, item) })
    }

    /// As in NiFi, its id stands for the name of what the caller may not view.
    pub fn name<'s>(&self, item: Item<'s>) -> &'s str {
        if self.caller.may(Right::View, item) { item.element.name() } else { item.id() }
    }

    pub fn component(&self, item: Item<'_>) -> Value {
        let mut shared = json!({ "id": item.id(), "parentGroupId": item.parent().map(Item::id) });
        if let Some(identity) = item.element.identity().filter(|_| item.role() != Role::Funnel) {
            shared["name"] = identity.name.as_str().into();
            shared["comments"] = identity.comments.as_deref().unwrap_or_default().into();
        }
        if let Some(position) = position(item) {
            shared["position"] = position;
        }
        joined([shared, elements::describe(self, item)])
    }
}

pub fn revision(item: Item<'_>) -> Value {
    let revision = item.revision();
    json!({ "version": revision.version, "clientId": revision.client, "lastModifier": revision.modifier })
}

fn position(item: Item<'_>) -> Option<Value> {
    match item.element {
        Element::Label(label) => Some(point(label.position)),
        element => element.identity().map(|identity| point(identity.position)),
    }
}
