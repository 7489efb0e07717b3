//! The types of fields.

use crate::{Field, Schema, Value};
use std::fmt;
use std::sync::Arc;

/// A choice tries them in this order.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Boolean,
    Int,
    Long,
    BigInt,
    Float,
    Double,
    Decimal {
        precision: u32,
        scale: u32,
    },
    Timestamp,
    Date,
    Time,
    Uuid,
    Enum(Arc<[String]>),
    String,
    Record(Arc<Schema>),
    Choice(Arc<[Type]>),
    Bytes,
    /// The type of the items, and whether they may be null.
    Array(Arc<Type>, bool),
    /// The type of the values, and whether they may be null.
    Map(Arc<Type>, bool),
    /// Whatever the value is: that of a field outside the schema, or of a schema's reference to itself.
    Any,
}

impl Type {
    /// The narrowest type of a value. That of a null is a string, as in NiFi.
    pub fn of(value: &Value) -> Type {
        fn common<'v>(values: impl Iterator<Item = &'v Value>) -> Arc<Type> {
            let types = values.filter(|value| !value.is_null()).map(Type::of);
            types.reduce(|all, next| all.merge(&next)).unwrap_or(Type::String).into()
        }
        match value {
            Value::Missing | Value::Null | Value::Text(_) => Type::String,
            Value::Boolean(_) => Type::Boolean,
            Value::Int(_) => Type::Int,
            Value::Long(_) => Type::Long,
            Value::Float(_) => Type::Float,
            Value::Double(_) => Type::Double,
            Value::Decimal(digits) => {
                let scale = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len() as u32);
                Type::Decimal { precision: digits.bytes().filter(u8::is_ascii_digit).count() as u32, scale }
            }
            Value::Bytes(_) => Type::Bytes,
            Value::Date(_) => Type::Date,
            Value::Time(_) => Type::Time,
            Value::Timestamp(_) => Type::Timestamp,
            Value::Array(items) => Type::Array(common(items.iter()), items.iter().any(Value::is_null)),
            Value::Map(entries) => {
                Type::Map(common(entries.iter().map(|entry| &entry.1)), entries.iter().any(|entry| entry.1.is_null()))
            }
            Value::Record(record) if record.extras.is_empty() => Type::Record(record.schema().clone()),
            Value::Record(record) => {
                let extras = record.extras.iter().map(|(name, value)| Field::new(name.clone(), Type::of(value)));
                let fields = record.schema().fields().iter().cloned().chain(extras).collect();
                Type::Record(record.schema().with_fields(fields).into())
            }
        }
    }

    /// A choice of those types, or the only one.
    pub fn choice(mut types: Vec<Type>) -> Type {
        if types.len() == 1 { types.remove(0) } else { Type::Choice(types.into()) }
    }

    /// The types that a value of this one can have.
    pub fn options(&self) -> &[Type] {
        if let Type::Choice(options) = self { options } else { std::slice::from_ref(self) }
    }

    /// A type that holds the values of both. Two records become one with the fields of both, so that none is lost.
    pub fn merge(&self, other: &Type) -> Type {
        if self == other {
            return self.clone();
        }
        if *self == Type::Any || *other == Type::Any {
            return Type::Any;
        }
        let mut options = self.options().to_vec();
        for new in other.options() {
            if options.contains(new) {
                continue;
            }
            match options.iter().enumerate().find_map(|(place, known)| Some((place, known.widen(new)?))) {
                Some((place, wider)) => options[place] = wider,
                None => options.push(new.clone()),
            }
        }
        options.sort_by_key(Type::rank);
        Type::choice(options)
    }

    pub fn is_number(&self) -> bool {
        (Type::Int.rank()..Type::Timestamp.rank()).contains(&self.rank())
    }

    pub fn is_temporal(&self) -> bool {
        matches!(self, Type::Timestamp | Type::Date | Type::Time)
    }

    /// As NiFi spells it in `field.type`.
    pub fn name(&self) -> &'static str {
        const NAMES: &str = "BOOLEAN INT LONG BIGINT FLOAT DOUBLE DECIMAL TIMESTAMP DATE TIME UUID ENUM STRING RECORD \
                             CHOICE ARRAY ARRAY MAP CHOICE";
        NAMES.split(' ').nth(self.rank()).expect("a name for each")
    }

    pub(crate) fn rank(&self) -> usize {
        match self {
            Type::Boolean => 0,
            Type::Int => 1,
            Type::Long => 2,
            Type::BigInt => 3,
            Type::Float => 4,
            Type::Double => 5,
            Type::Decimal { .. } => 6,
            Type::Timestamp => 7,
            Type::Date => 8,
            Type::Time => 9,
            Type::Uuid => 10,
            Type::Enum(_) => 11,
            Type::String => 12,
            Type::Record(_) => 13,
            Type::Choice(_) => 14,
            Type::Bytes => 15,
            Type::Array(..) => 16,
            Type::Map(..) => 17,
            Type::Any => 18,
        }
    }

    fn widen(&self, other: &Type) -> Option<Type> {
        Some(match (self, other) {
            (Type::Record(one), Type::Record(other)) => Type::Record(one.merge(other)),
            (Type::Array(one, nulls), Type::Array(other, more)) => Type::Array(one.merge(other).into(), nulls | more),
            (Type::Map(one, nulls), Type::Map(other, more)) => Type::Map(one.merge(other).into(), nulls | more),
            (Type::Decimal { precision, scale }, Type::Decimal { precision: digits, scale: places }) => {
                let whole = precision.saturating_sub(*scale).max(digits.saturating_sub(*places));
                Type::Decimal { precision: whole + scale.max(places), scale: *scale.max(places) }
            }
            // A float cannot hold every int.
            (Type::Int | Type::Long, Type::Float) | (Type::Float, Type::Int | Type::Long) => Type::Double,
            (Type::BigInt, Type::Float | Type::Double) | (Type::Float | Type::Double, Type::BigInt) => return None,
            _ if self.is_number() && other.is_number() => std::cmp::max_by_key(self, other, |it| it.rank()).clone(),
            (Type::Uuid, Type::String) | (Type::String, Type::Uuid) => Type::String,
            _ => return None,
        })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Choice(options) => {
                out.write_str(&options.iter().map(Type::to_string).collect::<Vec<_>>().join(" or "))
            }
            Type::Enum(symbols) => write!(out, "enum of {:.200}", symbols.join(", ")),
            Type::Bytes => out.write_str("bytes"),
            _ => out.write_str(&self.name().to_lowercase()),
        }
    }
}
