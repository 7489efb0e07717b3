//! Templates: groups that are saved with the node, to be placed again. The routes are NiFi 1's.

use super::{add, export};
use crate::api::call::{Call, Reply, new_id};
use crate::api::caller::Right;
use crate::api::table::{Need, Table};
use crate::off_thread;
use crate::refusal::{Refusal, Result};
use axum::Json;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use penstock_access::{Action, write_private};
use penstock_flow::model::Point;
use penstock_flow::{Role, redact, write_yaml};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::PathBuf;

#[derive(Deserialize, JsonSchema)]
struct NewTemplate {
    name: String,
    description: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TemplateInstance {
    template_id: String,
    origin_x: Option<f64>,
    origin_y: Option<f64>,
}

pub fn routes(table: &mut Table) {
    let [read, write] = [Action::Read, Action::Write].map(|action| Need::Global(action, "/controller"));
    table.add("GET /flow/templates", read, "List the templates", async |call| {
        Ok(Json(json!({ "templates": list(&call).await })))
    });
    table.add_json("POST /process-groups/{id}/templates", write, "Save a group as a template", save).changing();
    table.add("GET /templates/{id}/download", read, "Get a template as YAML", async |call| {
        Ok(([(CONTENT_TYPE, "application/yaml")], load(&call, call.part("id")).await?))
    });
    table.add("DELETE /templates/{id}", write, "Delete a template", delete).changing();
    let (line, need) = ("POST /process-groups/{id}/template-instance", Need::On(Right::Modify, Role::Group));
    let route = table.add_json(line, need, "Add a group from a template", async |call, body: TemplateInstance| {
        call.caller.needs_global(Action::Read, "/controller")?;
        let position =
            body.origin_x.zip(body.origin_y).map(|(x, y)| Point { x: x.round() as i32, y: y.round() as i32 });
        let file = load(&call, &body.template_id).await?;
        add(call, file, None, position, None).await
    });
    route.changing();
}

async fn save(call: Call, body: NewTemplate) -> Result<(StatusCode, Json<Value>)> {
    let mut flow = export::extract(&call, call.subject(Role::Group)?, true)?;
    if body.name.trim().is_empty() {
        return Err(Refusal::invalid("The template needs a name."));
    }
    if list(&call).await.iter().any(|known| known["template"]["name"] == body.name) {
        return Err(Refusal::conflict(format_args!("There is a template called `{}` already.", body.name)));
    }
    let (id, entity) = (new_id(), |id: &str| describe(id, &body.name, body.description.as_deref()));
    (flow.root.identity.name, flow.root.versioning) = (body.name.as_str().into(), None);
    flow.root.identity.comments = body.description.as_deref().map(Into::into);
    let (path, control) = (file(&call, &id)?, call.control.clone());
    let written = off_thread(move || {
        std::fs::create_dir_all(path.with_file_name(""))?;
        write_private(&path, write_yaml(&redact(&flow, &control.setup.registry, None)).as_bytes())
    });
    written.await.map_err(|error| Refusal::unavailable(format_args!("The template cannot be saved: {error}.")))?;
    Ok((StatusCode::CREATED, Json(entity(&id))))
}

async fn delete(call: Call) -> Reply {
    let (id, path) = (call.part("id"), file(&call, call.part("id"))?);
    off_thread(|| std::fs::remove_file(path)).await.map_err(|_| absent(id))?;
    Ok(Json(json!({ "id": id })))
}

async fn list(call: &Call) -> Vec<Value> {
    let directory = call.control.setup.data.join(DIRECTORY);
    let entity = |entry: std::fs::DirEntry| {
        let identity = penstock_flow::read(&std::fs::read(entry.path()).ok()?).flow?.root.identity;
        Some(describe(entry.file_name().to_str()?.strip_suffix(".yaml")?, &identity.name, identity.comments.as_deref()))
    };
    let entries = move || std::fs::read_dir(directory).into_iter().flatten().flatten().filter_map(entity).collect();
    let mut all: Vec<Value> = off_thread(entries).await;
    all.sort_by_key(|entity| entity["template"]["name"].to_string());
    all
}

async fn load(call: &Call, id: &str) -> Result<Vec<u8>> {
    let path = file(call, id)?;
    off_thread(|| std::fs::read(path)).await.map_err(|_| absent(id))
}

const DIRECTORY: &str = "templates";

fn file(call: &Call, id: &str) -> Result<PathBuf> {
    let id = uuid::Uuid::try_parse(id).map_err(|_| absent(id))?;
    Ok(call.control.setup.data.join(format!("{DIRECTORY}/{id}.yaml")))
}

fn describe(id: &str, name: &str, description: Option<&str>) -> Value {
    json!({ "id": id, "template": { "id": id, "name": name, "description": description } })
}

fn absent(id: &str) -> Refusal {
    Refusal::absent(format_args!("There is no template with the id `{id}`."))
}
