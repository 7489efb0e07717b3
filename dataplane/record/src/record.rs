//! A record: values by the fields of a schema.

use crate::{Field, Schema, Type, Value};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Record {
    schema: Arc<Schema>,
    /// One for each field of the schema.
    pub values: Vec<Value>,
    /// What the input had beyond the schema. It is written only by a schema that names it.
    pub extras: Vec<(Arc<str>, Value)>,
    /// Whether it was read from JSON, has no null, and is unchanged. NiFi writes such a record as it was read.
    pub is_as_read: bool,
    /// The JSON that it was read from, if [`Record::is_as_read`] and it is not nested.
    pub(crate) source: String,
}

impl Record {
    /// One whose values are all missing.
    pub fn new(schema: Arc<Schema>) -> Record {
        Record::with_values(schema, vec![])
    }

    pub fn with_values(schema: Arc<Schema>, mut values: Vec<Value>) -> Record {
        values.resize(schema.fields().len(), Value::Missing);
        Record { schema, values, extras: vec![], is_as_read: false, source: String::new() }
    }

    /// One with a schema that is made for those values. Of two with one name, the later counts.
    pub fn of(members: impl IntoIterator<Item = (Field, Value)>) -> Record {
        let (mut fields, mut values) = (Vec::<Field>::new(), vec![]);
        for (field, value) in members {
            match fields.iter().position(|known| known.name == field.name) {
                Some(place) => (fields[place], values[place]) = (field, value),
                None => {
                    fields.push(field);
                    values.push(value);
                }
            }
        }
        Record::with_values(Schema::new(fields).into(), values)
    }

    #[inline]
    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// Gets ready to be filled. The old values stay for the sake of their buffers, so set every one of them.
    #[inline]
    pub fn reuse(&mut self, schema: &Arc<Schema>) {
        if !Arc::ptr_eq(&self.schema, schema) {
            self.adopt(schema);
        }
        self.extras.clear();
        self.is_as_read = false;
    }

    /// The value at a place of the schema, or else the field's default.
    #[inline]
    pub fn at(&self, place: usize) -> &Value {
        let value = &self.values[place];
        if value.is_null() { or_default(value, &self.schema.fields()[place]) } else { value }
    }

    /// By name or alias, inside the schema or outside.
    pub fn get(&self, name: &str) -> &Value {
        match self.schema.place(name) {
            Some(place) => self.at(place),
            None => self.extra(name).unwrap_or(&Value::Missing),
        }
    }

    /// The value for the field at a place of a schema, which need not be its own.
    #[inline]
    pub fn value_for<'r>(&'r self, schema: &'r Schema, place: usize) -> &'r Value {
        if std::ptr::eq(schema, &*self.schema) { self.at(place) } else { self.find(&schema.fields()[place], place) }
    }

    /// The name, type and value of all that the input had, inside the schema and then outside.
    pub fn present(&self) -> impl Iterator<Item = (&str, &Type, &Value)> {
        let fields = self.schema.fields().iter().zip(&self.values).filter(|(_, value)| **value != Value::Missing);
        let extras = self.extras.iter().map(|(name, value)| (&**name, &Type::Any, value));
        fields.map(|(field, value)| (&*field.name, &field.kind, value)).chain(extras)
    }

    pub fn extra(&self, name: &str) -> Option<&Value> {
        self.extras.iter().rev().find(|extra| *extra.0 == *name).map(|extra| &extra.1)
    }

    /// Takes another schema, whose fields start with those of the one that it has.
    pub(crate) fn adopt(&mut self, schema: &Arc<Schema>) {
        self.schema = schema.clone();
        self.values.resize(schema.fields().len(), Value::Missing);
    }

    fn find<'r>(&'r self, field: &'r Field, likely: usize) -> &'r Value {
        let mut found = &Value::Missing;
        for name in field.names() {
            let value = match self.schema.place_near(name, likely) {
                Some(place) => self.at(place),
                None => self.extra(name).unwrap_or(&Value::Missing),
            };
            match value {
                Value::Missing => {}
                Value::Null => found = value,
                _ => return value,
            }
        }
        or_default(found, field)
    }
}

impl Default for Record {
    fn default() -> Record {
        Record::new(Schema::empty())
    }
}

impl PartialEq for Record {
    fn eq(&self, other: &Record) -> bool {
        self.schema == other.schema && self.values == other.values && self.extras == other.extras
    }
}

fn or_default<'v>(null: &'v Value, field: &'v Field) -> &'v Value {
    if field.default.is_null() { null } else { &field.default }
}
