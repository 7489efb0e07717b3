//! Logging in and out, and who one is. Only these routes are open to a stranger.

use super::call::{Call, Reply};
use super::table::{Need, Table};
use crate::refusal::{Refusal, Result};
use axum::Json;
use axum::response::IntoResponse;
use penstock_access::{Action, Gate, Visitor};
use penstock_api::Restriction;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::json;
use std::sync::Arc;

#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only describes the form")]
struct Credentials {
    username: String,
    password: String,
}

/// The gate's refusals are replies as they stand: they have headers of their own, and keep a fault's cause from strangers.
pub fn routes(table: &mut Table) {
    use Need::{AnyUser, Anyone};
    table.add("GET /authentication/configuration", Anyone, "Get how to log in", async |call| {
        Ok(gate(&call)?.0.configuration(&call.head.headers).map(Json))
    });
    let form = ("application/x-www-form-urlencoded", SchemaGenerator::subschema_for::<Credentials> as _);
    table.add_raw("POST /access/token", Anyone, "Get a token for a password", Some(form), async |call, form| {
        let (gate, visitor) = gate(&call)?;
        Ok(gate.log_in(visitor, &form).await)
    });
    table.add("DELETE /access/logout", AnyUser, "End this login", async |call| {
        let (gate, visitor) = gate(&call)?;
        Ok(gate.log_out(visitor).await)
    });
    let line = "GET /access/logout/complete";
    table.add(line, Anyone, "Go to the page that follows a logout", async |call| Ok(gate(&call)?.0.after_logout()));
    table.add("GET /oauth2/authorization/consumer", Anyone, "Go to the OpenID Connect provider", async |call| {
        Ok(gate(&call)?.0.begin_oidc(&call.head.headers).await)
    });
    let route = table.add("GET /access/oidc/callback", Anyone, "Come back from the provider", come_back);
    route.with_query(&["code", "state", "error"]);
    table.add("GET /access/oidc/logout", Anyone, "Go to the provider, to log out there too", async |call| {
        Ok(gate(&call)?.0.leave_oidc(&call.head.headers).await)
    });
    table.add("GET /flow/current-user", AnyUser, "Get who is asking, and their rights", current_user);
}

fn gate(call: &Call) -> Result<(&Arc<Gate>, &Visitor)> {
    let [gate, visitor] = [&call.head.extensions; 2];
    gate.get().zip(visitor.get()).ok_or_else(|| Refusal::conflict("There are no logins on the control socket."))
}

async fn come_back(call: Call) -> Result<impl IntoResponse> {
    let (gate, visitor) = gate(&call)?;
    Ok(gate.finish_oidc(visitor, &call.head.headers, call.head.uri.query().unwrap_or_default()).await)
}

async fn current_user(call: Call) -> Reply {
    let on = |resource| {
        let [read, write] = [Action::Read, Action::Write].map(|action| call.caller.may_globally(action, resource));
        json!({ "canRead": read, "canWrite": write })
    };
    let restrictions = [Restriction::ReadFiles, Restriction::WriteFiles, Restriction::RunPrograms].map(|it| {
        json!({
            "requiredPermission": { "id": it.id(), "label": it.id().replace('-', " ") },
            "permissions": { "canRead": false, "canWrite": call.caller.needs_restricted(it).is_ok() },
        })
    });
    Ok(Json(json!({
        "identity": call.caller.identity,
        "anonymous": false,
        "logoutSupported": gate(&call).is_ok_and(|(_, visitor)| visitor.can_log_out()),
        "canVersionFlows": false,
        "controllerPermissions": on("/controller"),
        "countersPermissions": on("/counters"),
        "parameterContextPermissions": on("/parameter-contexts"),
        "policiesPermissions": on("/policies"),
        "provenancePermissions": on("/provenance"),
        "restrictedComponentsPermissions": on("/restricted-components"),
        "systemPermissions": on("/system"),
        "tenantsPermissions": on("/tenants"),
        "componentRestrictionPermissions": restrictions,
    })))
}
