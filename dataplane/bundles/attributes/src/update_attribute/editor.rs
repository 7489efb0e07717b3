//! The console's page for the rules.

use penstock_api::EditorControl::{Choice, Expression, List, Text};
use penstock_api::{Editor, EditorField as Field};

pub const EDITOR: Editor = Editor {
    component: "UpdateAttribute",
    title: "Rules",
    description: "A rule sets its attributes on each FlowFile that meets all of its conditions.",
    root: "criteria",
    fields: &[Field::new("flowFilePolicy", "When several rules match", Choice(POLICIES)), RULES],
};

const POLICIES: &[(&str, &str)] =
    &[("USE_CLONE", "Each rule acts on a copy of its own"), ("USE_ORIGINAL", "All act on the one FlowFile")];

const RULES: Field = Field::new("rules", "Rule", List(&[Field::new("name", "Name", Text), CONDITIONS, ACTIONS]));

const CONDITIONS: Field = Field::new("conditions", "Condition", List(&[Field::new("expression", "If", Expression)]));

const ACTIONS: Field = Field::new(
    "actions",
    "Action",
    List(&[Field::new("attribute", "Set attribute", Text), Field::new("value", "To", Expression)]),
);
