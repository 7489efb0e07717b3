//! The API's description, made from the table of routes.

use super::TABLE;
use super::table::{Need, OUTLINE, PREFIX, Route, Table};
use super::words::words;
use axum::Json;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

pub fn routes(table: &mut Table) {
    table.add("GET /openapi.json", OUTLINE, "Get this description", async |_| Ok(Json(document())));
}

fn document() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
    let (mut schemas, mut paths) = (settings.into_generator(), json!({}));
    for route in &TABLE.routes {
        paths[route.path.replace("{*", "{")][route.method.as_str().to_ascii_lowercase()] =
            operation(route, &mut schemas);
    }
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Penstock",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "The part of Apache NiFi 2's REST API that Penstock implements. Replies have NiFi's shapes.",
        },
        "servers": [{ "url": PREFIX }],
        "security": [{ "token": [] }, { "certificate": [] }],
        "paths": paths,
        "components": {
            "schemas": schemas.take_definitions(true),
            "securitySchemes": {
                "token": { "type": "http", "scheme": "bearer" },
                "certificate": { "type": "mutualTLS" },
            },
        },
    })
}

fn operation(route: &Route, schemas: &mut SchemaGenerator) -> Value {
    let parameter = |name: &str, place: &str| json!({ "name": name, "in": place, "required": place == "path", "schema": { "type": "string" } });
    let in_path =
        route.path.split('/').filter_map(|part| part.strip_prefix('{')?.trim_start_matches('*').strip_suffix('}'));
    let in_query = route.query.iter().map(|name| parameter(name, "query"));
    let right = match route.need {
        Need::Global(action, resource) => format!("the right to {} {resource}", action.as_str()),
        Need::On(right, role) => format!("the right to {} the {}", right.verb(), words(role).noun),
        Need::Depends(right) => format!("the right to {right}"),
        Need::AnyUser => "a login".into(),
        Need::Anyone => "no login".into(),
    };
    let mut operation = json!({
        "summary": route.summary,
        "description": format!("It needs {right}."),
        "tags": [route.path.split('/').nth(1)],
        "parameters": Vec::from_iter(in_path.map(|name| parameter(name, "path")).chain(in_query)),
        "responses": {
            "2XX": { "description": "It is done." },
            "default": { "description": "Why it was refused.", "content": { "text/plain": { "schema": { "type": "string" } } } },
        },
    });
    if matches!(route.need, Need::Anyone) {
        operation["security"] = json!([]);
    }
    if let Some((media_type, describe)) = route.body {
        operation["requestBody"] =
            json!({ "required": true, "content": { media_type: { "schema": describe(schemas) } } });
    }
    operation
}
