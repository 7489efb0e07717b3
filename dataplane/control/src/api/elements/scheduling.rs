//! When a processor or a reporting task runs.

use crate::api::wire::set;
use penstock_flow::model::{CronDialect, Schedule};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Scheduling {
    scheduling_strategy: Option<SchedulingStrategy>,
    scheduling_period: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum SchedulingStrategy {
    TimerDriven,
    CronDriven,
}

impl Scheduling {
    /// `timer` is the default of the component's kind.
    pub fn apply(self, schedule: &mut Schedule, timer: Schedule) {
        match (self.scheduling_strategy, &*schedule) {
            (Some(SchedulingStrategy::TimerDriven), Schedule::Cron { .. }) => *schedule = timer,
            (Some(SchedulingStrategy::CronDriven), Schedule::Timer(_)) => {
                *schedule = Schedule::Cron { expression: "* * * * * ?".into(), dialect: CronDialect::Spring };
            }
            _ => {}
        }
        let (Schedule::Timer(period) | Schedule::Cron { expression: period, .. }) = schedule;
        set(period, self.scheduling_period);
    }
}

pub fn describe(schedule: &Schedule) -> Value {
    let (strategy, period) = match schedule {
        Schedule::Timer(period) => ("TIMER_DRIVEN", period),
        Schedule::Cron { expression, .. } => ("CRON_DRIVEN", expression),
    };
    json!({ "schedulingStrategy": strategy, "schedulingPeriod": **period })
}
