//! The counters that components keep, such as those of UpdateCounter.

use super::bulletins::sources;
use super::call::Call;
use super::table::{Need, Table};
use super::words::{count, time_of_day};
use crate::refusal::Refusal;
use crate::wall_ms;
use axum::Json;
use penstock_access::Action;
use penstock_remote::as_uuid;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// One component's, or the sum over a type.
#[derive(Default)]
struct Counter {
    context: String,
    name: String,
    value: i64,
    /// In the plan.
    places: Vec<usize>,
}

pub fn routes(table: &mut Table) {
    let [read, write] = [Action::Read, Action::Write].map(|action| Need::Global(action, "/counters"));
    table.add("GET /counters", read, "List the counters", async |call| Ok(listing(&call)));
    table.add("PUT /counters", write, "Reset every counter", async |call| {
        counters(&call).values_mut().for_each(|counter| counter.reset(&call));
        Ok(listing(&call))
    });
    table.add("PUT /counters/{id}", write, "Reset a counter", async |call| {
        let mut counter =
            counters(&call).remove(call.part("id")).ok_or_else(|| Refusal::absent("There is no such counter."))?;
        counter.reset(&call);
        Ok(Json(json!({ "counter": counter.describe(call.part("id")) })))
    });
}

fn listing(call: &Call) -> Json<Value> {
    let all: Vec<_> = counters(call).iter().map(|(id, counter)| counter.describe(id)).collect();
    Json(json!({ "counters": { "aggregateSnapshot": { "generated": time_of_day(wall_ms()), "counters": all } } }))
}

/// By id.
fn counters(call: &Call) -> BTreeMap<String, Counter> {
    let (layout, mut all) = (&call.flow.layout, BTreeMap::<_, Counter>::new());
    for (item, place) in sources(call.flow.root()) {
        let of_type = format!("All {}'s", layout.plan.components[place].type_name);
        let contexts = [(item.id(), format!("{} ({})", call.name(item), item.id())), (&of_type, of_type.clone())];
        for (name, value) in layout.component(place).counters {
            for (key, context) in &contexts {
                let counter = all.entry(as_uuid(&format!("{key}/{name}"))).or_default();
                (counter.context, counter.name) = (context.clone(), name.clone());
                counter.value = counter.value.wrapping_add(value);
                counter.places.push(place);
            }
        }
    }
    all
}

impl Counter {
    fn reset(&mut self, call: &Call) {
        self.places.iter().for_each(|place| call.flow.layout.reset_counter(*place, &self.name));
        self.value = 0;
    }

    fn describe(&self, id: &str) -> Value {
        let value = format!("{}{}", if self.value < 0 { "-" } else { "" }, count(self.value.unsigned_abs()));
        json!({ "id": id, "context": self.context, "name": self.name, "valueCount": self.value, "value": value })
    }
}
