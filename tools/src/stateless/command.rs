//! `penstock run --stateless`.

use super::Options;
use crate::flow_file::FlowFile;
use crate::settings::Settings;
use crate::{Failure, Outcome};
use penstock_api::Registry;
use penstock_flow::Flow;
use std::time::Duration;
use tokio::signal::unix::{SignalKind, signal};

pub fn run(file: &FlowFile, flow: Flow, settings: &Settings, registry: &Registry) -> Outcome {
    if settings.names_a_volume() || settings.api.is_some_and(|api| api.0.0.is_some()) {
        return Err(Failure::usage("with --stateless a node has no data directory and no API"));
    }
    let mut options =
        Options { parameters: file.parameters.clone(), grace: settings.grace(), ..Options::new(registry.clone()) };
    let given = settings.storage()?;
    (options.config.memory_bytes, options.config.disk_bytes) = (given.memory_bytes, given.disk_bytes);
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let flow = options.launch(flow, false).map_err(|problems| file.refuse(&problems))??;
        if let Some(address) = settings.health_address() {
            let served = penstock_control::serve_bare_health(address, flow.engine().clone()).await;
            served.map_err(|error| Failure::taken("--health", address, error))?;
        }
        let announce = async {
            while !flow.engine().health().is_ready {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            tracing::info!(flow = flow.engine().plan().name, "ready, and keeping nothing");
            flow.running.finished().await
        };
        tokio::select! {
            outcome = announce => return Ok(outcome?),
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        flow.engine().stop();
        let finished = tokio::time::timeout(2 * settings.grace() + Duration::from_secs(1), flow.running.finished());
        Ok(finished.await.map_err(|_| Failure::new("the flow did not stop in time"))??)
    })
}
