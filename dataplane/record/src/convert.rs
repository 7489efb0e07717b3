//! Values as other types, by NiFi's rules.

use crate::{Record, TimeFormats, Type, Value, number};
use penstock_api::{Error, Result};
use std::borrow::Cow;

impl Value {
    /// Becomes what text means in a type. Blank text is a null of any type that is not text.
    #[inline]
    pub fn set_parsed(&mut self, text: &str, kind: &Type, formats: &TimeFormats) -> Result<()> {
        match kind {
            Type::String | Type::Any => self.set_text(text),
            Type::Int if let Ok(number) = text.parse() => *self = Value::Int(number),
            Type::Long if let Ok(number) = text.parse() => *self = Value::Long(number),
            Type::Double if let Some(real) = number::real(text) => *self = Value::Double(real),
            Type::Boolean if matches!(text, "true" | "false") => *self = Value::Boolean(text == "true"),
            _ => return self.set_parsed_slowly(text, kind, formats),
        }
        Ok(())
    }

    /// The value in a type. What is inside a record, an array or a map is left as it is.
    #[inline]
    pub fn coerce(&self, kind: &Type, formats: &TimeFormats) -> Result<Cow<'_, Value>> {
        if self.is_exactly(kind) || self.is_null() {
            return Ok(Cow::Borrowed(self));
        }
        self.convert(kind, formats).ok_or_else(|| mismatch(self, kind, formats))
    }

    /// As [`Value::coerce`], with all that is inside.
    pub fn conform(&self, kind: &Type, formats: &TimeFormats) -> Result<Value> {
        let kind = kind.choose(self, formats)?;
        Ok(match (kind, self) {
            (Type::Array(item, _), Value::Array(items)) => {
                Value::Array(items.iter().map(|value| value.conform(item, formats)).collect::<Result<_>>()?)
            }
            (Type::Map(item, _), Value::Map(_) | Value::Record(_)) => {
                let entry = |(key, value): (&str, &Value)| Ok((key.to_owned(), value.conform(item, formats)?));
                Value::Map(self.members().map(entry).collect::<Result<_>>()?)
            }
            (Type::Record(schema), Value::Map(_) | Value::Record(_)) => {
                let mut record = Record::new(schema.clone());
                for (name, value) in self.members() {
                    match schema.place(name) {
                        Some(place) => {
                            let value = value.conform(&schema.fields()[place].kind, formats);
                            record.values[place] = value.map_err(|error| error.context(format_args!("`{name}`")))?;
                        }
                        None => record.extras.push((name.into(), value.clone())),
                    }
                }
                record.into()
            }
            _ => self.coerce(kind, formats)?.into_owned(),
        })
    }

    /// Whether it needs no conversion.
    #[inline]
    pub fn is_exactly(&self, kind: &Type) -> bool {
        match (kind, self) {
            (Type::Any, _)
            | (Type::String, Value::Text(_))
            | (Type::Boolean, Value::Boolean(_))
            | (Type::Int, Value::Int(_))
            | (Type::Long, Value::Long(_))
            | (Type::Float, Value::Float(_))
            | (Type::Double, Value::Double(_))
            | (Type::Decimal { .. }, Value::Decimal(_))
            | (Type::Bytes, Value::Bytes(_))
            | (Type::Date, Value::Date(_))
            | (Type::Time, Value::Time(_))
            | (Type::Timestamp, Value::Timestamp(_))
            | (Type::Array(..), Value::Array(_))
            | (Type::Map(..), Value::Map(_))
            | (Type::Record(_), Value::Record(_)) => true,
            (Type::BigInt, Value::Decimal(digits)) => !digits.contains('.'),
            (Type::Enum(symbols), Value::Text(text)) => symbols.contains(text),
            (Type::Uuid, Value::Text(text)) => text.len() == 36 && uuid::Uuid::try_parse(text).is_ok(),
            _ => false,
        }
    }

    /// Whether it can be converted, with all that is inside. With `is_closed`, a record may have no further fields.
    pub fn fits(&self, kind: &Type, formats: &TimeFormats, is_closed: bool) -> bool {
        let inside = |value: &Value, kind: &Type| value.is_null() || value.fits(kind, formats, is_closed);
        match (kind, self) {
            (Type::Choice(options), _) => options.iter().any(|option| self.fits(option, formats, is_closed)),
            (Type::Array(item, _), Value::Array(items)) => items.iter().all(|value| inside(value, item)),
            (Type::Map(item, _), Value::Map(_) | Value::Record(_)) => self.members().all(|it| inside(it.1, item)),
            (Type::Record(schema), Value::Record(record)) => {
                let fits = |(place, field): (usize, &crate::Field)| match record.value_for(schema, place) {
                    Value::Missing | Value::Null => field.is_nullable,
                    value => value.fits(&field.kind, formats, is_closed),
                };
                schema.fields().iter().enumerate().all(fits)
                    && (!is_closed || record.present().all(|(name, ..)| schema.place(name).is_some()))
            }
            (Type::String, Value::Record(_)) => false,
            _ => self.coerce(kind, formats).is_ok_and(|value| !value.is_null()),
        }
    }

    /// A number of any type, rounded if need be.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Value::Int(number) => Some((*number).into()),
            Value::Long(number) => Some(*number as f64),
            // By its digits, so that 1.1 does not become 1.100000023841858.
            Value::Float(real) => number::with_text(*real, true, number::real),
            Value::Double(real) => Some(*real),
            Value::Decimal(digits) => digits.parse().ok(),
            _ => None,
        }
    }

    /// A number without its fraction, or a date or a time in milliseconds since 1970.
    pub fn as_i64(&self) -> Option<i64> {
        match self {
            Value::Int(number) => Some((*number).into()),
            Value::Long(number) => Some(*number),
            Value::Float(_) | Value::Double(_) => {
                (self.as_f64().filter(|real| real.is_finite())? as i128).try_into().ok()
            }
            Value::Decimal(digits) => digits.split('.').next()?.parse().ok(),
            _ => Some(self.instant()?.millis()),
        }
    }

    fn set_parsed_slowly(&mut self, text: &str, kind: &Type, formats: &TimeFormats) -> Result<()> {
        let mut options = kind.options();
        let sorted;
        if !options.is_sorted_by_key(Type::rank) {
            sorted = {
                let mut sorted = options.to_vec();
                sorted.sort_by_key(Type::rank);
                sorted
            };
            options = &sorted;
        }
        for option in options {
            let is_alone = options.len() == 1;
            match option {
                Type::String => self.set_text(text),
                _ if let Some(value) = parse(text, option, formats, is_alone) => *self = value,
                _ => continue,
            }
            return Ok(());
        }
        if !text.trim().is_empty() {
            return Err(mismatch(&text.into(), kind, formats));
        }
        *self = Value::Null;
        Ok(())
    }

    fn convert(&self, kind: &Type, formats: &TimeFormats) -> Option<Cow<'_, Value>> {
        Some(Cow::Owned(match (kind, self) {
            (Type::Choice(_), _) => return self.coerce(kind.choose(self, formats).ok()?, formats).ok(),
            (Type::Map(..), Value::Record(_)) => {
                Value::Map(self.members().map(|(name, value)| (name.into(), value.clone())).collect())
            }
            (Type::Record(_), Value::Map(_)) => self.conform(kind, formats).ok()?,
            (Type::String, _) => Value::Text(self.text().into_owned()),
            (_, Value::Text(text)) => {
                let mut value = Value::Null;
                value.set_parsed(text, kind, formats).ok()?;
                value
            }
            (Type::Int, _) if self.is_number() => Value::Int(self.as_i64()?.try_into().ok()?),
            (Type::Long, _) => Value::Long(self.as_i64()?),
            (Type::BigInt, _) if self.is_number() => Value::Decimal(self.as_i64()?.to_string()),
            (Type::Float, _) => Value::Float(self.as_f64()? as f32),
            (Type::Double, _) => Value::Double(self.as_f64()?),
            (Type::Decimal { .. }, _) if self.is_number() => Value::Decimal(number::decimal(&self.text())?),
            (Type::Timestamp, Value::Float(_) | Value::Double(_)) => Value::from_epoch_seconds(self.as_f64()?, kind)?,
            (Type::Timestamp | Type::Date | Type::Time, _) => match self.instant() {
                Some(instant) => Value::from_instant(instant, kind)?,
                None => Value::from_epoch(self.as_i64()?, kind)?,
            },
            (Type::Uuid, Value::Bytes(bytes)) => Value::Text(uuid::Uuid::from_slice(bytes).ok()?.to_string()),
            (Type::Bytes, Value::Array(items)) => {
                let byte =
                    |item: &Value| item.as_i64().filter(|number| (-128..256).contains(number)).map(|it| it as u8);
                Value::Bytes(items.iter().map(byte).collect::<Option<_>>()?)
            }
            (Type::Array(..), Value::Bytes(bytes)) => {
                Value::Array(bytes.iter().map(|byte| Value::Int((*byte as i8).into())).collect())
            }
            _ => return None,
        }))
    }
}

impl Type {
    /// Of a choice, the option that suits a value best. Any other type is its own only option.
    #[inline]
    pub fn choose(&self, value: &Value, formats: &TimeFormats) -> Result<&Type> {
        match self {
            Type::Choice(options) if !value.is_null() => {
                let place = Type::best(options, value, formats).ok_or_else(|| mismatch(value, self, formats))?;
                Ok(&options[place])
            }
            _ => Ok(self),
        }
    }

    /// The place of the option that loses least of a value.
    pub fn best(options: &[Type], value: &Value, formats: &TimeFormats) -> Option<usize> {
        let first = |test: &dyn Fn(&Type) -> bool| options.iter().position(test);
        let mut exact = (0..options.len()).filter(|place| value.is_exactly(&options[*place]));
        if let Some(place) = exact.next().filter(|_| !value.is_nested() || exact.next().is_none()) {
            return Some(place);
        }
        let is_wider =
            |option: &Type| value.is_number() && option.is_number() && option.rank() > Type::of(value).rank();
        (first(&|option| is_wider(option) && *option != Type::Float))
            .or_else(|| first(&|option| *option != Type::String && value.fits(option, formats, true)))
            .or_else(|| first(&|option| *option != Type::String && value.fits(option, formats, false)))
            .or_else(|| first(&|option| value.fits(option, formats, false)))
    }
}

/// Among other options, a date or a time must fit its pattern if it has one, so that no number is taken for one.
fn parse(text: &str, kind: &Type, formats: &TimeFormats, is_alone: bool) -> Option<Value> {
    let trimmed = if is_alone { text.trim() } else { text };
    Some(match kind {
        Type::Boolean if trimmed.eq_ignore_ascii_case("true") => Value::Boolean(true),
        Type::Boolean if trimmed.eq_ignore_ascii_case("false") => Value::Boolean(false),
        Type::Int => Value::Int(trimmed.parse().ok()?),
        Type::Long => Value::Long(trimmed.parse().ok()?),
        Type::BigInt => Value::Decimal(number::decimal(trimmed).filter(|digits| !digits.contains('.'))?),
        Type::Float => Value::Float(number::real(trimmed)?),
        Type::Double => Value::Double(number::real(trimmed)?),
        Type::Decimal { .. } => Value::Decimal(number::decimal(trimmed)?),
        _ if kind.is_temporal() && !is_alone && formats.pattern(kind).is_some() => formats.by_pattern(text, kind)?,
        _ if kind.is_temporal() => formats.parse(trimmed, kind)?,
        Type::Uuid => Value::Text(uuid::Uuid::try_parse(trimmed).ok()?.to_string()),
        Type::Enum(symbols) => Value::Text(symbols.iter().find(|symbol| *symbol == text)?.clone()),
        Type::Bytes => Value::Bytes(text.into()),
        _ => return None,
    })
}

#[cold]
fn mismatch(value: &Value, kind: &Type, formats: &TimeFormats) -> Error {
    let hint = match formats.pattern(kind) {
        _ if !kind.is_temporal() => String::new(),
        Some(pattern) => format!(" in the format `{}`", pattern.as_str()),
        None => format!("; set the format of a {kind}"),
    };
    Error::data(format_args!("`{:.100}` is not of the type {kind}{hint}", value.text()))
}
