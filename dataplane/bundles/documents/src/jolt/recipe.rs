//! The right side of a `modify` rule: a value, a lookup, or `=function(arguments)`.

use super::functions::{self, Function, Number};
use super::key::{Key, Lookup};
use super::path::Path;
use super::trail::Trail;
use serde_json::Value;

pub enum Recipe {
    Operand(Operand),
    /// With no parentheses there are no operands, and the function gets the value that is there.
    Call {
        function: Function,
        operands: Vec<Operand>,
        is_squash: bool,
    },
}

pub enum Operand {
    Literal(Value),
    Lookup(Lookup),
    /// `^name` reads a context, which NiFi leaves empty.
    Nothing,
}

impl Recipe {
    pub fn new(right: &Value) -> Result<Recipe, String> {
        let Some(text) = right.as_str() else { return Ok(Recipe::Operand(Operand::Literal(right.clone()))) };
        let Some(call) = text.strip_prefix('=') else {
            return Operand::new(text, |text| text.into()).map(Recipe::Operand);
        };
        let (name, mut operands) = match call.split_once('(') {
            Some((name, rest)) => {
                // Jolt drops the last character without looking at it.
                let inside = rest.char_indices().next_back().map(|(last, _)| &rest[..last]);
                (name, arguments(inside.ok_or_else(|| format!("`{text}` needs a closing parenthesis"))?)?)
            }
            None => (call, vec![]),
        };
        Ok(match functions::named(name) {
            Some(function) => Recipe::Call { function, operands, is_squash: name.ends_with("quashNulls") },
            // Jolt takes a function that it does not know for its first argument.
            None => Recipe::Operand(operands.drain(..).next().unwrap_or(Operand::Nothing)),
        })
    }

    /// Jolt squashes nulls in the document itself, so that takes effect in every mode.
    pub fn edits_in_place(&self) -> bool {
        matches!(self, Recipe::Call { operands, is_squash: true, .. } if operands.is_empty())
    }

    /// The trail ends at the key that is to be written.
    pub fn compute(&self, trail: &Trail, is_present: bool) -> Option<Value> {
        let (function, operands) = match self {
            Recipe::Operand(operand) => return operand.value(trail)?.cloned(),
            Recipe::Call { function, operands, .. } => (function, operands),
        };
        match &operands[..] {
            [] => function(is_present.then(|| trail.value()).as_slice()),
            [operand] => function(operand.value(trail)?.as_slice()),
            _ => {
                let value = |operand| Some(Operand::value(operand, trail)?.unwrap_or(&Value::Null));
                function(&operands.iter().map(value).collect::<Option<Vec<_>>>()?)
            }
        }
    }
}

impl Operand {
    fn new(text: &str, literal: fn(&str) -> Value) -> Result<Operand, String> {
        match text.as_bytes().first() {
            Some(b'^') => Ok(Operand::Nothing),
            Some(b'@') => match Path::parse(text)?.0.pop() {
                Some(Key::Lookup(lookup)) => Ok(Operand::Lookup(lookup)),
                _ => Err(format!("`{text}` is not a lookup, such as `@(1,name)`")),
            },
            _ => Ok(Operand::Literal(literal(text))),
        }
    }

    /// `None` if it refers to a level that does not exist, which spoils the whole recipe.
    fn value<'a>(&'a self, trail: &Trail<'a>) -> Option<Option<&'a Value>> {
        match self {
            Operand::Literal(value) => Some(Some(value)),
            Operand::Lookup(lookup) => trail.look_up(lookup).ok(),
            Operand::Nothing => Some(None),
        }
    }
}

/// Commas separate them, except in quotes or parentheses. Calls do not nest.
fn arguments(text: &str) -> Result<Vec<Operand>, String> {
    let (mut is_quoted, mut is_enclosed) = (false, false);
    let separates = |c| {
        match c {
            '\'' => is_quoted = !is_quoted,
            '(' | ')' if !is_quoted => is_enclosed = c == '(',
            _ => {}
        }
        c == ',' && !is_quoted && !is_enclosed
    };
    text.split(separates).map(|argument| Operand::new(argument.trim(), literal)).collect()
}

fn literal(text: &str) -> Value {
    match text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        Some(inside) => inside.into(),
        None if text.is_empty() => Value::Null,
        None if let Ok(truth) = text.to_ascii_lowercase().parse::<bool>() => truth.into(),
        None => Number::parse(text).map_or_else(|| text.into(), Value::from),
    }
}
