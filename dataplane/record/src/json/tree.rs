//! Values as the trees that Jolt and JSON paths work on.

use crate::{Field, Record, Schema, Type, Value};
use penstock_api::expression::json_path::{Reading, long_integer};
use serde_json::Value as Json;

/// A record has every field of its schema. Dates and times are milliseconds since 1970.
pub fn to_tree(value: &Value) -> Json {
    let member = |(name, value): (&str, &Value)| (name.to_owned(), to_tree(value));
    match value {
        Value::Missing | Value::Null => Json::Null,
        Value::Boolean(truth) => (*truth).into(),
        Value::Text(text) => text.as_str().into(),
        Value::Float(_) | Value::Double(_) => value.as_f64().into(),
        Value::Decimal(digits) => Reading::default().read(digits).unwrap_or_else(|_| digits.as_str().into()),
        Value::Bytes(bytes) => bytes.iter().map(|byte| *byte as i8).collect(),
        Value::Array(items) => items.iter().map(to_tree).collect(),
        Value::Map(_) => Json::Object(value.members().map(member).collect()),
        Value::Record(record) => {
            let fields =
                record.schema().fields().iter().zip(0..).map(|(field, place)| (&*field.name, record.at(place)));
            Json::Object(fields.chain(record.extras.iter().map(|extra| (&*extra.0, &extra.1))).map(member).collect())
        }
        _ => value.as_i64().into(),
    }
}

/// An object becomes a record, with a schema that is made for it.
pub fn from_tree(json: &Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(truth) => Value::Boolean(*truth),
        Json::Number(number) => match number.as_i64() {
            Some(whole) => whole.try_into().map_or(Value::Long(whole), Value::Int),
            None if number.is_u64() => Value::Decimal(number.to_string()),
            None => number.as_f64().map(Value::Double).into(),
        },
        Json::String(text) => {
            long_integer(json).map_or_else(|| text.as_str().into(), |digits| Value::Decimal(digits.into()))
        }
        Json::Array(items) => Value::Array(items.iter().map(from_tree).collect()),
        Json::Object(members) => {
            let values = Vec::from_iter(members.values().map(from_tree));
            let fields = members.keys().zip(&values).map(|(name, value)| Field::new(name.as_str(), Type::of(value)));
            Record::with_values(Schema::new(fields.collect()).into(), values).into()
        }
    }
}
