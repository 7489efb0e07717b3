//! From flat to nested.

use super::{Mode, Notation};
use crate::allowance::{self, Allowance};
use crate::place::{self, Step};
use penstock_api::{Error, Result};
use serde_json::Value;

impl Notation {
    /// `depth` is how deep the value lies already.
    pub(super) fn unflatten(&self, value: Value, depth: usize, allowance: &mut Allowance) -> Result<Value> {
        let members = match value {
            Value::Array(items) => {
                return items.into_iter().map(|item| self.unflatten(item, depth + 1, allowance)).collect();
            }
            Value::Object(members) if !members.is_empty() => members,
            other => return Ok(other),
        };
        let mut nested = Value::Null;
        for (key, member) in members {
            let (mut target, mut depth) = (&mut nested, depth);
            for step in self.steps(&key) {
                depth += 1;
                if depth > allowance::MAX_DEPTH {
                    return Err(allowance::too_deep());
                }
                let clash = || Error::data(format_args!("the key `{key:.200}` contradicts an earlier one"));
                target = place::enter(target, &step, allowance)?.ok_or_else(clash)?;
            }
            *target = if member.is_array() { self.unflatten(member, depth, allowance)? } else { member };
        }
        Ok(nested)
    }

    /// There is at least one.
    fn steps<'k>(&self, key: &'k str) -> Vec<Step<'k>> {
        let most = allowance::MAX_DEPTH + 1;
        if self.mode == Mode::Dots {
            return key
                .split(self.separator)
                .take(most)
                .map(|name| index(name).unwrap_or(Step::Member(name.into())))
                .collect();
        }
        let (mut steps, mut rest) = (vec![], key);
        while let Some(first) = rest.chars().next().filter(|_| steps.len() < most) {
            let step;
            (step, rest) = match (bracketed(rest), rest.find([self.separator, '[', ']']).unwrap_or(rest.len())) {
                (Some((step, after)), _) => (Some(step), after),
                (None, 0) => (None, &rest[first.len_utf8()..]),
                (None, end) => (Some(Step::Member(rest[..end].into())), &rest[end..]),
            };
            steps.extend(step);
        }
        if steps.is_empty() { vec![Step::Member(key.into())] } else { steps }
    }
}

/// A `[1]` or a `["name"]` that starts the text, and what follows it.
fn bracketed(text: &str) -> Option<(Step<'_>, &str)> {
    let inside = text.strip_prefix('[')?.trim_start();
    let after = |rest| str::trim_start(rest).strip_prefix(']');
    match inside.strip_prefix('"') {
        Some(name) => name
            .match_indices('"')
            .find_map(|(end, _)| Some((Step::Member(name[..end].into()), after(&name[end + 1..])?))),
        None => {
            let (digits, rest) = inside.split_at(inside.find(|c: char| !c.is_ascii_digit())?);
            index(digits).zip(after(rest))
        }
    }
}

fn index(digits: &str) -> Option<Step<'static>> {
    let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| Step::Item(digits.parse().unwrap_or(usize::MAX)))
}
