//! Makes room in a document that is being built.

use crate::allowance::Allowance;
use penstock_api::Result;
use serde_json::{Map, Value};
use std::borrow::Cow;

/// One step down into a document.
pub enum Step<'a> {
    Member(Cow<'a, str>),
    Item(usize),
    /// A new last item.
    Append,
}

/// The place below `parent`, which is null if it is new. A null parent becomes an object or an array. `None` if the
/// parent is of another kind than the step needs.
pub fn enter<'v>(parent: &'v mut Value, step: &Step, allowance: &mut Allowance) -> Result<Option<&'v mut Value>> {
    if parent.is_null() {
        *parent = if matches!(step, Step::Member(_)) { Map::new().into() } else { Value::Array(vec![]) };
        allowance.admit(parent, 0)?;
    }
    let (items, index) = match (parent, step) {
        (Value::Object(members), Step::Member(name)) => {
            if !members.contains_key(&**name) {
                allowance.spend(name.len())?;
                return Ok(Some(members.entry(&**name).or_insert(Value::Null)));
            }
            return Ok(members.get_mut(&**name));
        }
        (Value::Array(items), Step::Item(index)) => (items, *index),
        (Value::Array(items), Step::Append) => {
            items.push(Value::Null);
            return Ok(items.last_mut());
        }
        _ => return Ok(None),
    };
    allowance.pad(items, index.saturating_add(1))?;
    Ok(items.get_mut(index))
}
