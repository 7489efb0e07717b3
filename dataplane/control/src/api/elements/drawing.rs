//! Funnels and labels, which have little more than a place on the canvas.

use super::Edit;
use crate::api::call::Call;
use crate::api::wire::{Position, joined, set};
use crate::refusal::Result;
use crate::running::Draft;
use penstock_flow::Address;
use penstock_flow::model::{self, Point};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize, JsonSchema)]
pub struct Funnel {
    position: Option<Position>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Label {
    label: Option<String>,
    position: Option<Position>,
    width: Option<f64>,
    height: Option<f64>,
}

const LABEL_SIZE: Point = Point { x: 150, y: 150 };

impl Edit for Funnel {
    fn apply(self, _: &Call, draft: &mut Draft, at: &Address) -> Result<()> {
        set(&mut draft.flow.group_mut(&at.group).funnels[at.place].position, self.position.map(Point::from));
        Ok(())
    }
}

impl Edit for Label {
    fn apply(self, _: &Call, draft: &mut Draft, at: &Address) -> Result<()> {
        let label = &mut draft.flow.group_mut(&at.group).labels[at.place];
        set(&mut label.text, self.label);
        set(&mut label.position, self.position.map(Point::from));
        if self.width.or(self.height).is_some() {
            let size = label.size.get_or_insert(LABEL_SIZE);
            set(&mut size.x, self.width.map(|width| width.round() as i32));
            set(&mut size.y, self.height.map(|height| height.round() as i32));
        }
        Ok(())
    }
}

pub fn describe(label: &model::Label) -> Value {
    joined([json!({ "label": *label.text, "style": {}, "zIndex": 0 }), dimensions(label)])
}

pub fn dimensions(label: &model::Label) -> Value {
    let size = label.size.unwrap_or(LABEL_SIZE);
    json!({ "width": f64::from(size.x), "height": f64::from(size.y) })
}
