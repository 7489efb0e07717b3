//! Reporting tasks. As in NiFi, their policies are inherited from the controller's, and not from a group's.

use super::Edit;
use super::extension::{self, Configuration, set_type};
use super::scheduling::{self, Scheduling};
use crate::api::call::Call;
use crate::api::run_state::{State, word};
use crate::api::table::{OUTLINE, Table};
use crate::api::wire::{Naming, joined};
use crate::api::words::time_of_day;
use crate::refusal::Result;
use crate::running::Draft;
use crate::running::snapshot::Item;
use crate::wall_ms;
use axum::Json;
use penstock_flow::{Address, Role, model};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize, JsonSchema)]
pub struct ReportingTask {
    #[serde(rename = "type")]
    type_name: Option<String>,
    bundle: Option<super::extension::Coordinates>,
    state: Option<State>,
    #[serde(flatten)]
    scheduling: Scheduling,
    #[serde(flatten)]
    naming: Naming,
    #[serde(flatten)]
    configuration: Configuration,
}

pub fn routes(table: &mut Table) {
    table.add("GET /flow/reporting-tasks", OUTLINE, "List the reporting tasks", async |call| {
        let tasks = call.entities(call.flow.root().children(Role::ReportingTask));
        Ok(Json(json!({ "currentTime": time_of_day(wall_ms()), "reportingTasks": tasks })))
    });
}

impl Edit for ReportingTask {
    fn apply(self, call: &Call, draft: &mut Draft, at: &Address) -> Result<()> {
        let task = &mut draft.flow.root.reporting_tasks[at.place];
        set_type(call, at.role, &mut task.identity, &mut task.extension, (self.type_name, self.bundle))?;
        self.naming.apply(&mut task.identity)?;
        self.configuration.apply(call, &mut task.extension)?;
        self.scheduling.apply(&mut task.schedule, model::ReportingTask::default().schedule);
        self.state.map_or(Ok(()), |state| state.apply(draft, at))
    }
}

pub fn describe(call: &Call, item: Item<'_>, task: &model::ReportingTask) -> Value {
    joined([
        extension::describe(call, item, &task.extension),
        extension::configuration(call, item, &task.extension),
        scheduling::describe(&task.schedule),
        json!({ "state": word(item), "activeThreadCount": 0 }),
    ])
}
