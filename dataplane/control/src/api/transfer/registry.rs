//! Browsing the registry of flows.

use crate::api::call::{Call, Reply};
use crate::api::table::{Need, Table};
use crate::git::{Repository, Shelf};
use crate::off_thread;
use crate::refusal::{Refusal, Result};
use axum::Json;
use penstock_access::Action;
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// The id of the one registry.
pub const REGISTRY: &str = "git";
pub const DEFAULT_BUCKET: &str = "default";

pub fn routes(table: &mut Table) {
    let (read, buckets) = (Need::Global(Action::Read, "/controller"), "GET /flow/registries/{registryId}/buckets");
    table.add("GET /flow/registries", read, "List the registries of flows", async |call| {
        let own =
            json!({ "id": REGISTRY, "component": { "id": REGISTRY, "name": REGISTRY }, "permissions": permissions() });
        Ok(Json(json!({ "registries": Vec::from_iter(call.control.setup.flow_registry.as_ref().map(|_| own)) })))
    });
    table.add(buckets, read, "List a registry's buckets", async |call| {
        let found = ask(&call, |repository| repository.flows()).await?.into_iter().map(|shelf| shelf.bucket);
        let names = BTreeSet::from_iter(found.chain([DEFAULT_BUCKET.into()]));
        let entity = |name| json!({ "id": name, "bucket": { "id": name, "name": name }, "permissions": permissions() });
        Ok(Json(json!({ "buckets": Vec::from_iter(names.iter().map(entity)) })))
    });
    table.add(&format!("{buckets}/{{bucketId}}/flows"), read, "List a bucket's flows", async |call| {
        let flows = ask(&call, |repository| repository.flows()).await?.into_iter().filter(|it| it.bucket == call.part("bucketId"));
        let entity = |it: Shelf| {
            json!({ "versionedFlow": { "registryId": REGISTRY, "bucketId": it.bucket, "flowId": it.flow, "flowName": it.flow } })
        };
        Ok(Json(json!({ "versionedFlows": Vec::from_iter(flows.map(entity)) })))
    });
    table.add(&format!("{buckets}/{{bucketId}}/flows/{{flowId}}/versions"), read, "List a flow's versions", versions);
}

pub async fn ask<T: Send + 'static>(
    call: &Call,
    work: impl FnOnce(Repository) -> Result<T> + Send + 'static,
) -> Result<T> {
    match (call.control.setup.flow_registry.clone(), call.part("registryId")) {
        (Some(path), "" | REGISTRY) => off_thread(|| work(Repository(path))).await,
        (Some(_), id) => Err(Refusal::absent(format_args!("There is no registry with the id `{id}`."))),
        (None, _) => Err(Refusal::conflict("The node has no registry of flows. Start it with --flow-registry.")),
    }
}

async fn versions(call: Call) -> Reply {
    let (bucket, flow) = (call.part("bucketId"), call.part("flowId"));
    let shelf = Shelf::new(bucket, flow)?;
    let entities = ask(&call, move |repository| repository.versions(&shelf)).await?.into_iter().map(|it| {
        let about = json!({
            "bucketIdentifier": bucket,
            "flowIdentifier": flow,
            "version": it.id,
            "timestamp": it.wall_ms,
            "author": it.author,
            "comments": it.comments,
        });
        json!({ "registryId": REGISTRY, "versionedFlowSnapshotMetadata": about })
    });
    Ok(Json(json!({ "versionedFlowSnapshotMetadataSet": Vec::from_iter(entities) })))
}

fn permissions() -> Value {
    json!({ "canRead": true, "canWrite": true })
}
