//! Parameter contexts.

use super::{Edit, Entity, update};
use crate::api::call::{Call, Reply};
use crate::api::caller::Right;
use crate::api::entity::revision;
use crate::api::requests;
use crate::api::run_state::word;
use crate::api::table::{Need, OUTLINE, Table};
use crate::api::wire::{Reference, Scalar, set, set_or_clear};
use crate::api::words::{time_of_day, timestamp};
use crate::refusal::{Refusal, Result};
use crate::running::Draft;
use crate::running::snapshot::Item;
use crate::wall_ms;
use axum::Json;
use penstock_flow::model::{self, Extension, ParameterContext};
use penstock_flow::parameters::references;
use penstock_flow::{Address, Element, MASK, Role, Text};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Context {
    name: Option<String>,
    description: Option<String>,
    /// Those that are not listed stay. One that has nothing but its name is deleted.
    parameters: Option<Vec<ParameterEntity>>,
    inherited_parameter_contexts: Option<Vec<Reference>>,
}

#[derive(Deserialize, JsonSchema)]
struct ParameterEntity {
    parameter: Parameter,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Parameter {
    name: String,
    value: Option<Scalar>,
    value_removed: Option<bool>,
    description: Option<String>,
    sensitive: Option<bool>,
    inherited: Option<bool>,
}

pub fn routes(table: &mut Table) {
    table.add("GET /flow/parameter-contexts", OUTLINE, "List the parameter contexts", async |call| {
        let contexts = call.entities(call.flow.items().filter(|item| item.role() == Role::Context));
        Ok(Json(json!({ "parameterContexts": contexts, "currentTime": time_of_day(wall_ms()) })))
    });
    let (base, need) = ("/parameter-contexts/{id}/update-requests", Need::On(Right::Modify, Role::Context));
    table
        .add_json(&format!("POST {base}"), need, "Change a parameter context, and restart what uses it", submit)
        .changing();
    requests::routes(table, base, need, "a change of a parameter context");
}

impl Edit for Context {
    fn apply(self, call: &Call, draft: &mut Draft, at: &Address) -> Result<()> {
        let flow = &mut draft.flow;
        let old_name = flow.contexts[at.place].name.clone();
        if let Some(name) = self.name.map(Text::from).filter(|name| *name != old_name) {
            if name.trim().is_empty() {
                return Err(Refusal::invalid("A name cannot be blank."));
            }
            if call.flow.context(&name).is_some() {
                return Err(Refusal::conflict(format_args!("Another parameter context is named `{name}`.")));
            }
            let rename = |text: &mut Text| set(text, (*text == old_name).then(|| name.clone()));
            flow.contexts.iter_mut().flat_map(|it| it.inherits.iter_mut().chain([&mut it.name])).for_each(rename);
            flow.root.each_mut(&mut |group| group.context.iter_mut().for_each(rename));
        }
        let context = &mut flow.contexts[at.place];
        set_or_clear(&mut context.description, self.description);
        if let Some(inherited) = self.inherited_parameter_contexts {
            let name = |it: Reference| Ok(call.find(Role::Context, &it.id.unwrap_or_default())?.element.name().into());
            context.inherits = inherited.into_iter().map(name).collect::<Result<_>>()?;
        }
        let own = self.parameters.into_iter().flatten().map(|it| it.parameter).filter(|it| it.inherited != Some(true));
        own.into_iter().try_for_each(|parameter| parameter.apply(call, context))
    }
}

impl Parameter {
    fn apply(self, call: &Call, context: &mut ParameterContext) -> Result<()> {
        let Parameter { name, value, value_removed, description, sensitive, .. } = self;
        if value.is_none() && description.is_none() && sensitive.is_none() && value_removed != Some(true) {
            context.parameters.retain(|parameter| parameter.name.value != name);
            return Ok(());
        }
        let place = context.parameters.iter().position(|parameter| parameter.name.value == name);
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_. ".contains(letter);
        let parameter = match place {
            Some(place) => &mut context.parameters[place],
            None if name.trim().is_empty() || !name.chars().all(is_plain) => {
                return Err(Refusal::invalid(
                    "A parameter's name may have only letters, digits, spaces, `-`, `_` and `.`.",
                ));
            }
            None => {
                let (name, sensitive) = (name.as_str().into(), sensitive == Some(true));
                context.parameters.push_mut(model::Parameter { name, sensitive, ..Default::default() })
            }
        };
        if sensitive.is_some_and(|sensitive| sensitive != parameter.sensitive) {
            return Err(Refusal::conflict(format_args!(
                "Whether `{name}` is sensitive cannot change; delete it first."
            )));
        }
        let value = value.map(Text::from).filter(|value| Some(value.as_str()) != shown(call, parameter));
        if value.is_some() && overridden(call, &name).is_some() {
            return Err(Refusal::conflict(format_args!(
                "`{name}` is set by --param, which no change here would undo."
            )));
        }
        parameter.value.take_if(|_| value_removed == Some(true));
        set(&mut parameter.value, value);
        set_or_clear(&mut parameter.description, description);
        Ok(())
    }
}

/// It is done before the reply, so the request is born complete.
async fn submit(mut call: Call, body: Entity<Context>) -> Reply {
    let began = timestamp(wall_ms());
    update(&mut call, Role::Context, body).await?;
    let (item, ticket) = (call.subject(Role::Context)?, call.ticket(call.path()));
    let reply = json!({
        "parameterContextRevision": revision(item),
        "request": {
            "requestId": ticket.id,
            "uri": ticket.uri,
            "submissionTime": began,
            "lastUpdated": timestamp(wall_ms()),
            "complete": true,
            "percentCompleted": 100,
            "state": "Complete",
            "updateSteps": [{ "description": "Change the context, and restart what uses it", "complete": true }],
            "parameterContext": call.caller.may(Right::View, item).then(|| call.component(item)),
        },
    });
    Ok(call.keep(&ticket, move || reply.clone()))
}

pub fn describe(call: &Call, item: Item<'_>, context: &ParameterContext) -> Value {
    let with_inherited = call.flag("includeInheritedParameters").is_ok_and(|flag| flag == Some(true));
    let owners = ancestry(item).into_iter().take(if with_inherited { usize::MAX } else { 1 });
    let mut seen = std::collections::HashSet::new();
    let all = owners.flat_map(|(owner, context)| context.parameters.iter().map(move |it| (owner, context, it)));
    let visible = all.filter(|(owner, _, it)| seen.insert(it.name.as_str()) && call.caller.may(Right::View, *owner));
    let draws_on_it =
        |it: &Item<'_>| it.context().is_some_and(|own| ancestry(own).iter().any(|it| it.0.id() == item.id()));
    let served: Vec<_> = call.flow.items().filter(|it| it.element.extension().is_some()).filter(draws_on_it).collect();
    let parameter = |(owner, context, it): (Item<'_>, &ParameterContext, &model::Parameter)| {
        let uses =
            |extension: &Extension| extension.texts().flat_map(|text| references(text)).any(|name| it.name == name);
        let users = served.iter().filter(|user| user.element.extension().is_some_and(uses));
        let parameter = json!({
            "name": *it.name,
            "description": it.description.as_deref().unwrap_or_default(),
            "sensitive": it.sensitive,
            "value": shown(call, it),
            "provided": overridden(call, &it.name).is_some() || context.provider.is_some() && it.value.is_none(),
            "inherited": owner.id() != item.id(),
            "parameterContext": call.mention(owner, || json!({})),
            "referencingComponents": Vec::from_iter(users.map(|user| affected(call, *user))),
        });
        json!({ "canWrite": call.caller.may(Right::Modify, owner), "parameter": parameter })
    };
    let mention = |it| call.mention(it, || json!({}));
    let bound =
        call.flow.items().filter(|it| it.role() == Role::Group && it.context().map(Item::id) == Some(item.id()));
    json!({
        "name": *context.name,
        "description": context.description.as_deref(),
        "parameters": Vec::from_iter(visible.map(parameter)),
        "inheritedParameterContexts": Vec::from_iter(context.inherits.iter().filter_map(|name| call.flow.context(name)).map(mention)),
        "boundProcessGroups": Vec::from_iter(bound.map(mention)),
    })
}

/// A context and all that it inherits from, each once, in order of precedence.
pub fn ancestry(context: Item<'_>) -> Vec<(Item<'_>, &ParameterContext)> {
    let (mut pending, mut found) = (vec![context], Vec::<(Item<'_>, _)>::new());
    while let Some(item) = pending.pop() {
        if let Element::Context(it) = item.element
            && found.iter().all(|known| known.0.id() != item.id())
        {
            found.push((item, it));
            pending.extend(it.inherits.iter().rev().filter_map(|name| item.snapshot.context(name)));
        }
    }
    found
}

fn shown<'a>(call: &'a Call, parameter: &'a model::Parameter) -> Option<&'a str> {
    let value = overridden(call, &parameter.name).or(parameter.value.as_deref());
    value.map(|value| if parameter.sensitive { MASK } else { value })
}

fn overridden<'c>(call: &'c Call, name: &str) -> Option<&'c str> {
    call.control.setup.overrides.iter().rfind(|pair| pair.0 == name).map(|pair| pair.1.as_str())
}

fn affected(call: &Call, user: Item<'_>) -> Value {
    call.mention(user, || {
        json!({
            "processGroupId": user.parent().map(Item::id),
            "referenceType": user.words().constant,
            "state": word(user),
            "activeThreadCount": 0,
            "validationErrors": user.problems(),
        })
    })
}
