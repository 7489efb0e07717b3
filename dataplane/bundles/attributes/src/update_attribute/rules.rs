//! The rules of the "Advanced" page, which NiFi keeps as XML.

use super::actions::Action;
use penstock_api::expression::Scope;
use penstock_api::{Condition, Expr, Fault, Pattern, Property, Result, Source, ValueKind, ValueSpec};
use serde::Deserialize;

pub struct Criteria {
    /// Each rule after the first that a FlowFile meets acts on a copy of its own.
    pub copies: bool,
    pub rules: Vec<Rule>,
}

pub struct Rule {
    pub name: String,
    conditions: Vec<Condition>,
    pub actions: Vec<Action>,
    /// An action that is named after the property replaces it.
    pub delete: Option<Expr<Pattern>>,
}

impl Rule {
    pub fn is_met(&self, scope: &dyn Scope) -> Result<bool> {
        for condition in &self.conditions {
            if !condition.test(scope)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn compile(xml: RuleXml, source: &Source<'_>) -> Result<Rule, Fault> {
        let conditions = xml.conditions.iter().map(|condition| source.parse_part(&condition.expression));
        let mut rule =
            Rule { name: xml.name, conditions: conditions.collect::<Result<_, _>>()?, actions: vec![], delete: None };
        for action in xml.actions {
            match &*action.attribute {
                "Delete Attributes Expression" => rule.delete = Some(source.parse_part(&action.value)?),
                _ => rule.actions.push(Action::new(action.attribute, source.parse_part(&action.value)?)),
            }
        }
        Ok(rule)
    }
}

impl Property for Criteria {
    const VALUE: ValueSpec = ValueSpec::plain(ValueKind::Text);

    fn parse(source: &Source<'_>) -> Result<Criteria, Fault> {
        let xml: CriteriaXml = quick_xml::de::from_str(source.text)
            .map_err(|error| Fault::invalid(format_args!("the rules cannot be read: {error}")))?;
        let rules = xml.rules.into_iter().map(|rule| {
            let name = rule.name.clone();
            Rule::compile(rule, source).map_err(|fault| fault.context(format_args!("the rule `{name}`")))
        });
        Ok(Criteria { copies: xml.policy.trim() != "USE_ORIGINAL", rules: rules.collect::<Result<_, _>>()? })
    }
}

#[derive(Deserialize)]
struct CriteriaXml {
    #[serde(default, rename = "flowFilePolicy")]
    policy: String,
    #[serde(default)]
    rules: Vec<RuleXml>,
}

#[derive(Deserialize)]
struct RuleXml {
    name: String,
    #[serde(default)]
    conditions: Vec<ConditionXml>,
    #[serde(default)]
    actions: Vec<ActionXml>,
}

#[derive(Deserialize)]
struct ConditionXml {
    expression: String,
}

#[derive(Deserialize)]
struct ActionXml {
    attribute: String,
    value: String,
}
