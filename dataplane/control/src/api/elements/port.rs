//! A group's input and output ports.

use super::Edit;
use crate::api::call::Call;
use crate::api::run_state::{State, word};
use crate::api::wire::{Naming, Scalar, number, set};
use crate::refusal::Result;
use crate::running::Draft;
use crate::running::snapshot::Item;
use penstock_flow::{Address, Role, model};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Port {
    #[serde(flatten)]
    naming: Naming,
    state: Option<State>,
    allow_remote_access: Option<bool>,
    concurrently_schedulable_task_count: Option<Scalar>,
    port_function: Option<PortFunction>,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "UPPERCASE")]
enum PortFunction {
    Standard,
    Failure,
}

impl Edit for Port {
    fn apply(self, call: &Call, draft: &mut Draft, at: &Address) -> Result<()> {
        let group = draft.flow.group_mut(&at.group);
        let port =
            &mut if at.role == Role::InputPort { &mut group.input_ports } else { &mut group.output_ports }[at.place];
        // A port of the root group has no use but for site-to-site.
        port.public |= at.group.is_empty() && call.flow.get(&port.identity.id).is_none();
        self.naming.apply(&mut port.identity)?;
        set(&mut port.public, self.allow_remote_access);
        set(&mut port.concurrent_tasks, self.concurrently_schedulable_task_count);
        set(&mut port.failure, self.port_function.map(|function| function == PortFunction::Failure));
        self.state.map_or(Ok(()), |state| state.apply(draft, at))
    }
}

pub fn describe(item: Item<'_>, port: &model::Port) -> Value {
    json!({
        "state": word(item),
        "type": item.words().constant,
        "allowRemoteAccess": port.public,
        "concurrentlySchedulableTaskCount": number(&port.concurrent_tasks),
        "portFunction": if port.failure { "FAILURE" } else { "STANDARD" },
    })
}
