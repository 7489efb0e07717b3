//! Changes a document at the places that a path matches.

use super::PathError;
use super::grammar::Path;
use super::walk::{Context, Step};
use serde_json::Value;

pub(super) fn set(path: &Path, document: &mut Value, value: &Value) -> Result<(), PathError> {
    refuse_root(path)?;
    change(path, document, value, |target, value| {
        *target = value;
        Ok(())
    })
}

pub(super) fn add(path: &Path, document: &mut Value, value: &Value) -> Result<(), PathError> {
    change(path, document, value, |target, value| {
        match target {
            Value::Array(items) => items.push(value),
            Value::Null => {}
            _ => return Err(PathError::Mismatch("only an array can be added to")),
        }
        Ok(())
    })
}

pub(super) fn put(path: &Path, document: &mut Value, key: &str, value: &Value) -> Result<(), PathError> {
    change(path, document, value, |target, value| {
        match target {
            Value::Object(members) => _ = members.insert(key.to_owned(), value),
            Value::Null => {}
            _ => return Err(PathError::Mismatch("only an object takes a key")),
        }
        Ok(())
    })
}

pub(super) fn delete(path: &Path, document: &mut Value) -> Result<(), PathError> {
    refuse_root(path)?;
    for place in places(path, document)? {
        let Some((last, parents)) = place.split_last() else { continue };
        match (last, descend(document, parents)) {
            (Key::Member(name), Some(Value::Object(members))) => _ = members.shift_remove(name),
            (Key::Index(index), Some(Value::Array(items))) if *index < items.len() => _ = items.remove(*index),
            _ => {}
        }
    }
    Ok(())
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Member(String),
    Index(usize),
}

fn refuse_root(path: &Path) -> Result<(), PathError> {
    if path.segments.is_empty() { Err(PathError::Mismatch("the root cannot be replaced or removed")) } else { Ok(()) }
}

fn change(
    path: &Path,
    document: &mut Value,
    value: &Value,
    apply: impl Fn(&mut Value, Value) -> Result<(), PathError>,
) -> Result<(), PathError> {
    let copies = Context::new(value);
    for place in places(path, document)? {
        if let Some(target) = descend(document, &place) {
            apply(target, copies.copy(value)?)?;
        }
    }
    Ok(())
}

/// Last first, so that changing one place never moves another that is still to come.
fn places(path: &Path, document: &Value) -> Result<Vec<Vec<Key>>, PathError> {
    if path.function.is_some() {
        return Err(PathError::Mismatch("the result of a function cannot be changed"));
    }
    let (context, mut places) = (Context::new(document), Vec::new());
    context.each(&path.segments, document, &mut |_, trail| {
        let key = |step: &Step| match *step {
            Step::Member(name) => context.spend(2 + name.len() / 16).map(|()| Key::Member(name.to_owned())),
            Step::Index(index) => context.spend(2).map(|()| Key::Index(index)),
        };
        places.push(trail.iter().map(key).collect::<Result<Vec<_>, _>>()?);
        Ok(())
    })?;
    places.sort_unstable_by(|a, b| b.cmp(a));
    places.dedup();
    if places.is_empty() { Err(PathError::NotFound) } else { Ok(places) }
}

fn descend<'d>(document: &'d mut Value, keys: &[Key]) -> Option<&'d mut Value> {
    keys.iter().try_fold(document, |value, key| match key {
        Key::Member(name) => value.get_mut(name),
        Key::Index(index) => value.get_mut(index),
    })
}
