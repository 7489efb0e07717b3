//! `shift`: walks the document and the specification together, and copies what matches into a new document.

use super::glob::{Groups, Rank};
use super::key::{Key, Piece};
use super::path::Path;
use super::trail::{self, Trail};
use super::{Spec, alternatives};
use crate::allowance::{self, Allowance};
use crate::place;
use indexmap::IndexMap;
use penstock_api::Result;
use serde_json::Value;
use std::borrow::Cow;
use std::cmp::Reverse;

#[derive(Default)]
pub struct Branch {
    /// Rules for `@`, `$` and `#`, which take no key of the document.
    special: Vec<(Key, Action)>,
    literal: IndexMap<String, Action>,
    /// By rank.
    computed: Vec<(Key, Action)>,
    /// Whether a computed key might match a literal one. That decides the order of the result: the document's if so,
    /// and otherwise the literals first and in the specification's.
    overlaps: bool,
}

enum Action {
    Descend(Branch),
    Write(Vec<Path>),
}

impl Branch {
    pub fn new(spec: &Spec) -> Result<Branch, String> {
        let mut branch = Branch::default();
        if spec.is_empty() {
            return Err("an object in a shift needs at least one key".into());
        }
        for (text, right) in spec.iter().flat_map(|(keys, right)| alternatives(keys).map(move |text| (text, right))) {
            let (key, action) = (Key::parse(text)?, Action::new(right)?);
            let is_repeated = match &key {
                Key::Literal(name) => branch.literal.contains_key(name),
                _ => branch.special.iter().chain(&branch.computed).any(|(known, _)| *known == key),
            };
            match key {
                _ if is_repeated => return Err(format!("the key `{text}` comes twice")),
                Key::Current | Key::Name(_) if right.is_object() => {
                    return Err(format!("`{text}` cannot have keys below it"));
                }
                Key::Literal(name) => _ = branch.literal.insert(name, action),
                Key::Glob(_) | Key::Template(_) | Key::Index(_) => branch.computed.push((key, action)),
                _ => branch.special.push((key, action)),
            }
        }
        branch.computed.sort_by_cached_key(|(key, _)| rank(key));
        branch.overlaps = branch.computed.iter().any(|(key, _)| match key {
            Key::Glob(glob) => branch.literal.keys().any(|name| glob.matches(name).is_some()),
            _ => true,
        });
        Ok(branch)
    }

    pub fn shift(&self, document: &Value, allowance: &mut Allowance) -> Result<Value> {
        let mut run = Run { trail: Trail::new(document), result: Value::Null, allowance };
        run.descend(self)?;
        Ok(run.result)
    }
}

impl Action {
    fn new(right: &Value) -> Result<Action, String> {
        let path =
            |value: &Value| Path::parse(value.as_str().ok_or_else(|| format!("`{value}` is not a path to write to"))?);
        Ok(match right {
            Value::Object(spec) => Action::Descend(Branch::new(spec)?),
            Value::Array(paths) => Action::Write(paths.iter().map(path).collect::<Result<_, _>>()?),
            Value::Null => Action::Write(vec![]),
            _ => Action::Write(vec![path(right)?]),
        })
    }
}

fn rank(key: &Key) -> Rank {
    let spell = |piece: &Piece| match piece {
        Piece::Text(text) => text.clone(),
        Piece::Key(reference) => format!("&({},{})", reference.up, reference.group),
    };
    let text: String = match key {
        Key::Glob(glob) => return glob.rank(),
        Key::Template(template) => template.iter().map(spell).collect(),
        _ => String::new(),
    };
    (0, Reverse(text.len()), text)
}

struct Run<'a, 'r> {
    trail: Trail<'a>,
    result: Value,
    allowance: &'r mut Allowance,
}

impl<'a> Run<'a, '_> {
    fn descend(&mut self, branch: &'a Branch) -> Result<()> {
        let value = self.trail.value();
        branch.special.iter().try_for_each(|(key, action)| self.special(key, action))?;
        let in_document_order = branch.overlaps || !(value.is_object() || value.is_array());
        if !in_document_order {
            for (name, action) in &branch.literal {
                if let Some(child) = trail::child(value, name) {
                    self.enter(name.into(), vec![], child, action)?;
                }
            }
            if branch.computed.is_empty() {
                return Ok(());
            }
        }
        for (name, child) in trail::children(value) {
            // Lookups can bring the walk back to the same keys any number of times.
            self.allowance.spend(1)?;
            let literal = branch.literal.get(&*name).filter(|_| in_document_order);
            let rule = literal.map_or_else(|| self.first_match(branch, &name), |action| Ok(Some((vec![], action))));
            if let Some((groups, action)) = rule? {
                self.enter(name, groups, child, action)?;
            }
        }
        Ok(())
    }

    fn first_match(&self, branch: &'a Branch, name: &str) -> Result<Option<(Groups, &'a Action)>> {
        for (key, action) in &branch.computed {
            match key {
                Key::Glob(glob) if let Some(groups) = glob.matches(name) => return Ok(Some((groups, action))),
                Key::Template(template) if self.trail.fill(template)? == name => return Ok(Some((vec![], action))),
                _ => {}
            }
        }
        Ok(None)
    }

    fn enter(&mut self, name: Cow<'a, str>, groups: Groups, child: &'a Value, action: &'a Action) -> Result<()> {
        self.trail.push(name, groups, child);
        self.act(action, child)?;
        self.trail.count_match();
        Ok(())
    }

    fn special(&mut self, key: &'a Key, action: &'a Action) -> Result<()> {
        let (value, descends) = (self.trail.value(), matches!(action, Action::Descend(_)));
        let named = |trail: &mut Trail<'a>, name: String| {
            trail.push(name.clone().into(), vec![], value);
            Cow::Owned(Value::String(name))
        };
        let data = match key {
            Key::Constant(text) => named(&mut self.trail, text.clone()),
            Key::Name(reference) => {
                let name = self.trail.key(*reference)?.to_owned();
                named(&mut self.trail, name)
            }
            Key::Lookup(lookup) => {
                let Some(found) = self.trail.look_up(lookup)? else { return Ok(()) };
                self.trail.repeat(if descends { found } else { value });
                Cow::Borrowed(found)
            }
            _ => {
                self.trail.repeat(value);
                Cow::Borrowed(value)
            }
        };
        self.act(action, &data)?;
        if descends {
            self.trail.count_match();
        }
        Ok(())
    }

    /// Carries out the action at the last level of the trail, and leaves that level.
    fn act(&mut self, action: &'a Action, data: &Value) -> Result<()> {
        match action {
            Action::Descend(branch) => self.descend(branch)?,
            Action::Write(paths) => paths.iter().try_for_each(|path| self.write(path, data))?,
        }
        self.trail.pop();
        Ok(())
    }

    /// A second value in one place makes an array. Nothing is written where the path runs into another kind of value.
    fn write(&mut self, Path(keys): &Path, data: &Value) -> Result<()> {
        if keys.len() >= allowance::MAX_DEPTH {
            return Err(allowance::too_deep());
        }
        let steps: Option<Vec<_>> = keys.iter().map(|key| self.trail.step(key)).collect::<Result<_>>()?;
        let Some(steps) = steps else { return Ok(()) };
        let mut target = &mut self.result;
        for step in &steps {
            let Some(next) = place::enter(target, step, self.allowance)? else { return Ok(()) };
            target = next;
        }
        self.allowance.admit(data, steps.len())?;
        match target {
            Value::Null => *target = data.clone(),
            Value::Array(items) => items.push(data.clone()),
            first => *first = vec![first.take(), data.clone()].into(),
        }
        Ok(())
    }
}
