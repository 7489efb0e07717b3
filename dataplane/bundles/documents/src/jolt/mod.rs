//! Jolt: JSON transforms that are themselves written in JSON.
//!
//! A specification is checked and compiled once. Whatever the document, an operation stays within an allowance of size
//! and depth.

mod cardinality;
mod default;
mod functions;
mod glob;
mod key;
mod modify;
mod path;
mod recipe;
mod remove;
mod shift;
mod trail;
mod transforms;

pub use transforms::Transforms;

use crate::allowance::Allowance;
use modify::Mode;
use penstock_api::{Choice, Fault, Result};
use serde_json::{Map, Value};

#[derive(Choice, Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Builds a new document from parts of the old one.
    #[choice("jolt-transform-shift", "Shift")]
    Shift,
    /// Runs a list of operations, each an object with an `operation` and a `spec`.
    #[choice("jolt-transform-chain", "Chain")]
    Chain,
    /// Fills in fixed values where there are none.
    #[choice("jolt-transform-default", "Default")]
    Default,
    /// Removes members and items.
    #[choice("jolt-transform-remove", "Remove")]
    Remove,
    /// Makes arrays of single values, and the reverse.
    #[choice("jolt-transform-card", "Cardinality")]
    Cardinality,
    /// Sorts the members of every object by name, with those that start with `~` first. It needs no specification.
    #[choice("jolt-transform-sort", "Sort")]
    Sort,
    /// The operation of a named class.
    #[choice("jolt-transform-custom", "Custom")]
    Custom,
    /// Computes values that are missing or null.
    #[choice("jolt-transform-modify-default", "Modify - Default")]
    ModifyDefault,
    /// Computes values, whatever was there.
    #[choice("jolt-transform-modify-overwrite", "Modify - Overwrite")]
    ModifyOverwrite,
    /// Computes values that are missing.
    #[choice("jolt-transform-modify-define", "Modify - Define")]
    ModifyDefine,
}

pub struct Transform(Vec<Operation>);

enum Operation {
    Shift(shift::Branch),
    Default(default::Defaults),
    Remove(remove::Branch),
    Cardinality(cardinality::Branch),
    Sort,
    Modify(modify::Branch),
}

type Spec = Map<String, Value>;

const MAX_RULES: usize = 100_000;

impl Kind {
    /// By its name in a chain, or by its class.
    pub fn named(name: &str) -> Result<Kind, Fault> {
        let class =
            ["com.bazaarvoice.jolt.", "io.joltcommunity.jolt."].iter().find_map(|start| name.strip_prefix(start));
        Ok(match (name, class) {
            ("shift", _) | (_, Some("Shiftr")) => Kind::Shift,
            ("default", _) | (_, Some("Defaultr")) => Kind::Default,
            ("remove", _) | (_, Some("Removr" | "removr.Removr")) => Kind::Remove,
            ("cardinality", _) | (_, Some("CardinalityTransform")) => Kind::Cardinality,
            ("sort", _) | (_, Some("Sortr")) => Kind::Sort,
            ("modify-default" | "modify-default-beta", _) | (_, Some("Modifier$Defaultr")) => Kind::ModifyDefault,
            ("modify-define" | "modify-define-beta", _) | (_, Some("Modifier$Definr")) => Kind::ModifyDefine,
            ("modify-overwrite" | "modify-overwrite-beta", _) | (_, Some("Modifier$Overwritr")) => {
                Kind::ModifyOverwrite
            }
            _ if name.contains('.') => {
                return Err(Fault::unsupported(format_args!("the Java class `{name}` cannot be loaded")));
            }
            _ => {
                return Err(Fault::invalid(format_args!("`{name}` is not an operation, such as `shift` or `default`")));
            }
        })
    }
}

impl Transform {
    pub fn new(kind: Kind, spec: &Value) -> Result<Transform, Fault> {
        if kind != Kind::Chain {
            return Ok(Transform(vec![Operation::new(kind, spec).map_err(Fault::invalid)?]));
        }
        let links = spec.as_array().filter(|links| !links.is_empty());
        let links = links.ok_or_else(|| Fault::invalid("a chain must be an array of at least one operation"))?;
        let operation = |(link, number): (&Value, usize)| {
            let invalid = |cause: &str| Fault::invalid(format_args!("operation {number}: {cause}"));
            let name = link["operation"].as_str().ok_or_else(|| invalid("it needs a name under `operation`"))?;
            Operation::new(Kind::named(name)?, &link["spec"]).map_err(|cause| invalid(&cause))
        };
        links.iter().zip(1..).map(operation).collect::<Result<_, _>>().map(Transform)
    }

    /// `bytes` is the size of the document's text, which sets how much may be built from it.
    pub fn apply(&self, mut document: Value, bytes: usize) -> Result<Value> {
        for operation in &self.0 {
            let allowance = &mut Allowance::for_input(bytes);
            match operation {
                Operation::Shift(root) => document = root.shift(&document, allowance)?,
                Operation::Default(defaults) => defaults.fill(&mut document, allowance)?,
                Operation::Remove(root) => root.remove(&mut document),
                Operation::Cardinality(root) => root.adjust(&mut document),
                Operation::Sort => sort(&mut document),
                Operation::Modify(root) => root.modify(&mut document, allowance)?,
            }
        }
        Ok(document)
    }
}

impl Operation {
    fn new(kind: Kind, spec: &Value) -> Result<Operation, String> {
        if rule_count(spec) > MAX_RULES {
            return Err(format!("the specification has more than {MAX_RULES} rules"));
        }
        let spec = spec.as_object().ok_or("the specification must be an object; only that of a chain is an array");
        Ok(match kind {
            Kind::Sort => Operation::Sort,
            Kind::Shift => Operation::Shift(shift::Branch::new(spec?)?),
            Kind::Default => Operation::Default(default::Defaults::new(spec?)?),
            Kind::Remove => Operation::Remove(remove::Branch::new(spec?)?),
            Kind::Cardinality => Operation::Cardinality(cardinality::Branch::new(spec?)?),
            Kind::ModifyDefault => Operation::Modify(modify::Branch::root(spec?, Mode::Default)?),
            Kind::ModifyOverwrite => Operation::Modify(modify::Branch::root(spec?, Mode::Overwrite)?),
            Kind::ModifyDefine => Operation::Modify(modify::Branch::root(spec?, Mode::Define)?),
            Kind::Chain | Kind::Custom => return Err("it must be one of the standard operations".into()),
        })
    }
}

/// The keys that `a|b` stands for.
fn alternatives(key: &str) -> impl Iterator<Item = &str> {
    key.trim_end_matches('|').split('|')
}

/// Each alternative has its own copy of the rules below it.
fn rule_count(spec: &Value) -> usize {
    let count = |(key, right): (&String, &Value)| alternatives(key).count().saturating_mul(rule_count(right).max(1));
    spec.as_object().into_iter().flatten().map(count).fold(0, usize::saturating_add)
}

fn sort(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(sort),
        Value::Object(members) => {
            let mut sorted = Vec::from_iter(std::mem::take(members));
            sorted.sort_by(|(a, _), (b, _)| {
                b.starts_with('~').cmp(&a.starts_with('~')).then_with(|| a.encode_utf16().cmp(b.encode_utf16()))
            });
            members.extend(sorted);
            members.values_mut().for_each(sort);
        }
        _ => {}
    }
}
