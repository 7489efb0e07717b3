//! Sets values, and widens the schema to hold them.

use super::{Trail, Turn};
use crate::{Field, Record, Schema, TimeFormats, Type, Value};
use std::sync::Arc;

/// It remembers the schemas that it has made, so that a stream of records shares them.
#[derive(Default)]
pub struct Editor {
    known: Vec<Widening>,
}

struct Widening {
    from: Arc<Schema>,
    name: Arc<str>,
    kind: Type,
    to: Arc<Schema>,
}

impl Editor {
    /// The field is added if need be, and gets a type that holds `kind` too. Nothing is set below a null. The root can
    /// only become another record.
    pub fn set(&mut self, record: &mut Record, trail: &Trail, value: Value, kind: &Type) {
        match (trail.0.split_first(), value) {
            (Some((turn, rest)), value) => self.set_field(record, turn, rest, value, kind),
            (None, Value::Record(new)) => *record = *new,
            (None, _) => {}
        }
    }

    fn set_field(&mut self, record: &mut Record, turn: &Turn, rest: &[Turn], mut value: Value, kind: &Type) {
        let schema = record.schema().clone();
        let (place, name) = match turn {
            Turn::Field(place) if let Some(field) = schema.fields().get(*place) => (Some(*place), &field.name),
            Turn::Named(name) => (schema.place(name), name),
            _ => return,
        };
        let declared = place.map_or(&Type::Any, |place| &schema.fields()[place].kind);
        if rest.is_empty() {
            settle(&mut value, declared);
            if place.is_none() || !value.is_null() || !schema.fields()[place.unwrap_or(0)].is_nullable {
                self.widen(record, name, kind);
            }
            record.extras.retain(|extra| extra.0 != *name);
            let slot = &mut record.values[place.unwrap_or(schema.fields().len())];
            record.is_as_read &= *slot == value;
            *slot = if value == Value::Missing { Value::Null } else { value };
            return;
        }
        let slot = match place {
            Some(place) => &mut record.values[place],
            None if let Some(extra) = record.extras.iter_mut().rfind(|extra| extra.0 == *name) => &mut extra.1,
            None => return,
        };
        record.is_as_read &= slot.is_null();
        if let Some(needed) = self.set_inside(slot, declared, rest, value, kind).filter(|_| place.is_some()) {
            self.widen(record, name, &needed);
        }
    }

    /// Gives a type that the slot's own must now hold.
    fn set_inside(
        &mut self,
        slot: &mut Value,
        own: &Type,
        turns: &[Turn],
        mut value: Value,
        kind: &Type,
    ) -> Option<Type> {
        let Some((turn, rest)) = turns.split_first() else {
            settle(&mut value, own);
            *slot = value;
            return (!slot.is_null() && !slot.is_exactly(own)).then(|| kind.clone());
        };
        let inner = if let Type::Array(inner, _) | Type::Map(inner, _) = own { inner } else { &Type::String };
        match (slot, turn) {
            (Value::Record(record), _) => {
                self.set_field(record, turn, rest, value, kind);
                Some(Type::Record(record.schema().clone()))
            }
            (Value::Array(items), Turn::Item(place)) => {
                Some(Type::Array(self.set_inside(items.get_mut(*place)?, inner, rest, value, kind)?.into(), false))
            }
            (Value::Map(entries), Turn::Named(key)) => {
                let entry = match entries.iter().rposition(|entry| entry.0 == **key) {
                    Some(place) => &mut entries[place],
                    None if rest.is_empty() => entries.push_mut((key.to_string(), Value::Null)),
                    None => return None,
                };
                Some(Type::Map(self.set_inside(&mut entry.1, inner, rest, value, kind)?.into(), false))
            }
            _ => None,
        }
    }

    fn widen(&mut self, record: &mut Record, name: &Arc<str>, kind: &Type) {
        const MAX_KNOWN: usize = 256;
        let from = record.schema();
        let is_known = |it: &&Widening| Arc::ptr_eq(&it.from, from) && it.name == *name && it.kind == *kind;
        if let Some(known) = self.known.iter().find(is_known) {
            return record.adopt(&known.to);
        }
        let to = from.merge(&Schema::new(vec![Field::new(name.clone(), kind.clone())]).into());
        if self.known.len() == MAX_KNOWN {
            self.known.clear();
        }
        self.known.push(Widening { from: from.clone(), name: name.clone(), kind: kind.clone(), to: to.clone() });
        record.adopt(&to);
    }
}

/// Text that is put in a field of numbers or booleans becomes one if it can, unless that would lose leading zeros.
fn settle(value: &mut Value, declared: &Type) {
    let Value::Text(text) = value else { return };
    let is_padded = matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..] | [b'+' | b' ', ..]);
    let mut parsed = Value::Null;
    let mut options =
        declared.options().iter().filter(|kind| !is_padded && (kind.is_number() || **kind == Type::Boolean));
    if options.any(|kind| parsed.set_parsed(text, kind, &TimeFormats::NONE).is_ok() && !parsed.is_null()) {
        *value = parsed;
    }
}
