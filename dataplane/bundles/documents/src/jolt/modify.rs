//! The `modify` operations: compute values in place, each seeing those computed before it.

use super::glob::{Glob, Groups};
use super::key::{self, Index, Key};
use super::recipe::Recipe;
use super::trail::{self, Trail};
use super::{Spec, alternatives};
use crate::allowance::Allowance;
use penstock_api::{Error, Result};
use serde_json::{Map, Value};

/// Which values are written. A key's first character can override the operation's mode.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// `+`: all.
    Overwrite,
    /// `~`: those that are missing or null.
    Default,
    /// `_`: those that are missing.
    Define,
}

pub struct Branch {
    shape: Shape,
    literal: Vec<(String, Rule)>,
    /// By rank.
    computed: Vec<(Glob, Rule)>,
    /// Whether the computed keys leave alone what a literal one names.
    is_exclusive: bool,
}

/// What the keys of a branch show that it is for.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Any,
    Object,
    /// It is padded to this length.
    Array(usize),
}

struct Rule {
    mode: Mode,
    /// A key that ends with `?` applies only if the document has it.
    is_optional: bool,
    action: Action,
}

enum Action {
    Descend(Branch),
    /// The first that gives a value counts.
    Compute(Vec<Recipe>),
}

impl Branch {
    pub fn root(spec: &Spec, mode: Mode) -> Result<Branch, String> {
        Branch::new(spec, mode, mode)
    }

    fn new(spec: &Spec, usual: Mode, own: Mode) -> Result<Branch, String> {
        let mut branch = Branch { shape: Shape::Any, literal: vec![], computed: vec![], is_exclusive: false };
        for (text, right) in spec.iter().flat_map(|(keys, right)| alternatives(keys).map(move |text| (text, right))) {
            let (key, rule) = Rule::new(text, right, usual)?;
            let shape = match key {
                Key::Literal(name) => {
                    branch.literal.push((name, rule));
                    Shape::Object
                }
                Key::Index(Index::Fixed(index)) => {
                    let length = if rule.is_optional { 0 } else { index + 1 };
                    branch.literal.push((index.to_string(), rule));
                    Shape::Array(length)
                }
                Key::Glob(glob) => {
                    let shape = if glob.is_any() { Shape::Any } else { Shape::Object };
                    branch.computed.push((glob, rule));
                    shape
                }
                _ => {
                    return Err(format!(
                        "`{text}`: a key of `modify` must be a name, a pattern with `*`, or `[index]`"
                    ));
                }
            };
            branch.shape = match (branch.shape, shape) {
                (Shape::Any, shape) | (shape, Shape::Any) | (shape @ Shape::Object, Shape::Object) => shape,
                (Shape::Array(one), Shape::Array(other)) => Shape::Array(one.max(other)),
                _ => return Err(format!("`{text}`: names and indexes cannot be keys of one object")),
            };
        }
        branch.computed.sort_by_cached_key(|(glob, _)| glob.rank());
        branch.is_exclusive = own == Mode::Define && matches!(branch.shape, Shape::Array(_));
        Ok(branch)
    }

    pub fn modify(&self, document: &mut Value, allowance: &mut Allowance) -> Result<()> {
        Run { document, way: vec![], allowance }.descend(self)
    }
}

impl Rule {
    fn new(text: &str, right: &Value, usual: Mode) -> Result<(Key, Rule), String> {
        let (mode, text) = match text.split_at_checked(1) {
            Some(("+", rest)) => (Mode::Overwrite, rest),
            Some(("~", rest)) => (Mode::Default, rest),
            Some(("_", rest)) => (Mode::Define, rest),
            _ => (usual, text),
        };
        let optional = text.strip_suffix('?').filter(|rest| !rest.is_empty() && !rest.ends_with('\\'));
        let action = match right {
            Value::Object(spec) if !spec.is_empty() => Action::Descend(Branch::new(spec, usual, mode)?),
            Value::Array(all) if !all.is_empty() => {
                Action::Compute(all.iter().map(Recipe::new).collect::<Result<_, _>>()?)
            }
            _ => Action::Compute(vec![Recipe::new(right)?]),
        };
        Ok((Key::parse(optional.unwrap_or(text))?, Rule { mode, is_optional: optional.is_some(), action }))
    }
}

/// A recipe may read any part of the document, so the walk holds keys and not references.
struct Run<'r> {
    document: &'r mut Value,
    way: Vec<(String, Groups)>,
    allowance: &'r mut Allowance,
}

impl Run<'_> {
    fn descend(&mut self, branch: &Branch) -> Result<()> {
        let Some(value) = follow(self.document, &self.way) else { return Ok(()) };
        let length = value.as_array().map_or(0, Vec::len);
        match (branch.shape, value) {
            (Shape::Array(least), Value::Array(items)) => self.allowance.pad(items, least)?,
            (Shape::Object, Value::Object(_)) | (Shape::Any, _) => {}
            _ => return Ok(()),
        }
        for (name, rule) in &branch.literal {
            self.apply(rule, name.clone(), vec![], length)?;
        }
        let Some(value) = follow(self.document, &self.way).filter(|_| !branch.computed.is_empty()) else {
            return Ok(());
        };
        let is_taken = |name: &str| branch.is_exclusive && branch.literal.iter().any(|(known, _)| known == name);
        let matches: Vec<_> = (trail::children(value).filter(|(name, _)| !is_taken(name)))
            .filter_map(|(name, _)| {
                let (groups, rule) =
                    branch.computed.iter().find_map(|(glob, rule)| Some((glob.matches(&name)?, rule)))?;
                Some((rule, name.into_owned(), groups))
            })
            .collect();
        matches.into_iter().try_for_each(|(rule, name, groups)| self.apply(rule, name, groups, length))
    }

    /// `length` is that of the array before it was padded. Padding counts as missing.
    fn apply(&mut self, rule: &Rule, name: String, groups: Groups, length: usize) -> Result<()> {
        let Some(parent) = follow(self.document, &self.way) else { return Ok(()) };
        let is_scalar = !parent.is_array() && !parent.is_object();
        let is_padding = |child: &Value| child.is_null() && parent.is_array() && key::index(&name) >= Some(length);
        let current = trail::child(parent, &name).filter(|child| !is_padding(child));
        let (is_present, is_vacant) = (current.is_some(), current.is_none_or(Value::is_null));
        let may_write = match rule.mode {
            Mode::Overwrite => true,
            Mode::Default => is_vacant,
            Mode::Define => !is_present,
        };
        self.way.push((name, groups));
        match &rule.action {
            _ if rule.is_optional && !is_present => {}
            Action::Descend(branch) => {
                match branch.shape {
                    _ if !is_vacant || !may_write || is_scalar => {}
                    Shape::Object => self.write(Map::new().into())?,
                    Shape::Array(_) => self.write(Value::Array(vec![]))?,
                    Shape::Any => {}
                }
                self.descend(branch)?;
            }
            Action::Compute(recipes) if may_write || recipes[0].edits_in_place() => {
                let trail = self.trail();
                if let Some(value) = recipes.iter().find_map(|recipe| recipe.compute(&trail, is_present)) {
                    self.write(value)?;
                }
            }
            Action::Compute(_) => {}
        }
        self.way.pop();
        Ok(())
    }

    fn trail(&self) -> Trail<'_> {
        let mut trail = Trail::new(self.document);
        for (name, groups) in &self.way {
            trail.push(name.into(), groups.clone(), trail::child(trail.value(), name).unwrap_or(&Value::Null));
        }
        trail
    }

    fn write(&mut self, value: Value) -> Result<()> {
        self.allowance.admit(&value, self.way.len())?;
        let ((name, _), above) = self.way.split_last().expect("the root is never written");
        match follow(self.document, above) {
            Some(Value::Object(members)) => _ = members.insert(name.clone(), value),
            parent => {
                let misfit =
                    || Error::data("`modify` has a value to write below one that is not an object or an array");
                *parent.and_then(|parent| trail::child_mut(parent, name)).ok_or_else(misfit)? = value;
            }
        }
        Ok(())
    }
}

fn follow<'v>(document: &'v mut Value, way: &[(String, Groups)]) -> Option<&'v mut Value> {
    way.iter().try_fold(document, |value, (name, _)| trail::child_mut(value, name))
}
