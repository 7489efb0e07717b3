//! Checks records against a schema, and remembers which fields were at fault.

use penstock_record::{Record, Schema, TimeFormats, Type, Value};
use std::collections::BTreeSet;
use std::fmt;

#[derive(Clone, Copy)]
pub struct Rules {
    pub allows_extras: bool,
    pub is_strict: bool,
}

#[derive(Default)]
pub struct Findings {
    /// The paths of fields, for each kind of fault.
    fields: [BTreeSet<String>; 3],
    /// That of the record that is being checked.
    path: String,
}

#[derive(Clone, Copy)]
enum Fault {
    Missing,
    Extra,
    Mistyped,
}

impl Findings {
    /// Says whether the record is valid.
    pub fn check(&mut self, record: &Record, schema: &Schema, rules: Rules) -> bool {
        let mut is_valid = true;
        for (place, field) in schema.fields().iter().enumerate() {
            is_valid &= match record.value_for(schema, place) {
                value if value.is_null() => field.is_nullable || self.note(Fault::Missing, &field.name),
                value => self.check_value(value, &field.kind, &field.name, rules),
            };
        }
        for (name, ..) in record.present().filter(|member| !rules.allows_extras && schema.place(member.0).is_none()) {
            is_valid &= self.note(Fault::Extra, name);
        }
        is_valid
    }

    fn check_value(&mut self, value: &Value, kind: &Type, name: &str, rules: Rules) -> bool {
        let mut inside = |value: &Value, kind: &Type, is_nullable: bool| match value.is_null() {
            true => is_nullable || self.note(Fault::Mistyped, name),
            false => self.check_value(value, kind, name, rules),
        };
        match (kind, value) {
            (Type::Array(item, nulls), Value::Array(items)) => items.iter().all(|value| inside(value, item, *nulls)),
            (Type::Map(item, nulls), Value::Map(_) | Value::Record(_)) => {
                value.members().all(|it| inside(it.1, item, *nulls))
            }
            (Type::Record(schema), Value::Record(record)) => {
                let outer = self.path.len();
                self.path.extend(["/", name]);
                let is_valid = self.check(record, schema, rules);
                self.path.truncate(outer);
                is_valid
            }
            (Type::Choice(options), _) => {
                options.iter().any(|option| Findings::default().check_value(value, option, name, rules))
                    || self.note(Fault::Mistyped, name)
            }
            _ if rules.is_strict => has_type(value, kind) || self.note(Fault::Mistyped, name),
            _ => value.fits(kind, &TimeFormats::NONE, false) || self.note(Fault::Mistyped, name),
        }
    }

    /// Always `false`.
    fn note(&mut self, fault: Fault, name: &str) -> bool {
        const MAX_FIELDS: usize = 1000;
        let fields = &mut self.fields[fault as usize];
        if fields.len() < MAX_FIELDS {
            fields.insert(format!("{}/{name}", self.path));
        }
        false
    }
}

/// A number also has every type that holds it.
fn has_type(value: &Value, kind: &Type) -> bool {
    match (kind, value) {
        (Type::Long | Type::BigInt, Value::Int(_) | Value::Long(_)) | (Type::Double, Value::Float(_)) => true,
        (Type::Float | Type::Double, Value::Int(_) | Value::Long(_)) => {
            value.as_i64().is_some_and(|whole| whole.unsigned_abs() <= 1 << if *kind == Type::Float { 24 } else { 53 })
        }
        (Type::Float, Value::Double(real)) => real.abs() <= f32::MAX.into(),
        (Type::Decimal { .. }, _) => value.is_number(),
        _ => value.is_exactly(kind),
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kinds = ["missing", "not in the schema", "of the wrong type"].into_iter().zip(&self.fields);
        let parts = kinds.filter(|(_, fields)| !fields.is_empty());
        let parts =
            parts.map(|(kind, fields)| format!("{kind}: {}", Vec::from_iter(fields.iter().cloned()).join(", ")));
        out.write_str(&Vec::from_iter(parts).join("; "))
    }
}
