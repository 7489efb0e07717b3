//! What the values of a column mean.

use crate::column::Values;
use parquet::basic::{ConvertedType as Converted, LogicalType as Logical, TimeUnit, Type as Physical};
use parquet::schema::types::Type as Element;
use penstock_api::{Error, Result};
use penstock_record::{Type, Value, number};

pub struct Scalar {
    pub kind: Type,
    is_unsigned: bool,
    /// For a time or a timestamp.
    unit_nanos: i128,
}

impl Scalar {
    pub fn of(element: &Element) -> Scalar {
        let (info, physical) = (element.get_basic_info(), element.get_physical_type());
        // The library fills in the older annotation wherever there is one that means the same.
        let (converted, logical) = (info.converted_type(), info.logical_type_ref());
        let kind = match (converted, logical, physical) {
            (Converted::DECIMAL, ..) => {
                Type::Decimal { precision: element.get_precision() as u32, scale: element.get_scale() as u32 }
            }
            (Converted::UTF8 | Converted::ENUM | Converted::JSON, ..) => Type::String,
            (Converted::DATE, ..) => Type::Date,
            (Converted::TIME_MILLIS | Converted::TIME_MICROS, ..) | (_, Some(Logical::Time(_)), _) => Type::Time,
            (Converted::TIMESTAMP_MILLIS | Converted::TIMESTAMP_MICROS, ..)
            | (_, Some(Logical::Timestamp(_)), _)
            | (.., Physical::INT96) => Type::Timestamp,
            (Converted::UINT_64, ..) => Type::BigInt,
            (Converted::UINT_32, ..) | (.., Physical::INT64) => Type::Long,
            (_, Some(Logical::Uuid), _) => Type::Uuid,
            (.., Physical::BOOLEAN) => Type::Boolean,
            (.., Physical::INT32) => Type::Int,
            (.., Physical::FLOAT) => Type::Float,
            (.., Physical::DOUBLE) => Type::Double,
            (.., Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) => Type::Bytes,
        };
        let unit_nanos = match (converted, logical) {
            (Converted::TIME_MILLIS | Converted::TIMESTAMP_MILLIS, _) => 1_000_000,
            (Converted::TIME_MICROS | Converted::TIMESTAMP_MICROS, _) => 1000,
            (_, Some(Logical::Time(time))) => nanos_of(&time.unit),
            (_, Some(Logical::Timestamp(time))) => nanos_of(&time.unit),
            _ => 1,
        };
        Scalar { kind, is_unsigned: matches!(converted, Converted::UINT_32 | Converted::UINT_64), unit_nanos }
    }

    /// `None` if there is no such value, or it is not of its type.
    pub fn get(&self, values: &Values, place: usize, slot: &mut Value) -> Option<()> {
        const JULIAN_DAY_OF_1970: i128 = 2_440_588;
        *slot = match values {
            Values::Booleans(all) => Value::Boolean(*all.get(place)?),
            Values::Floats(all) => Value::Float(*all.get(place)?),
            Values::Doubles(all) => Value::Double(*all.get(place)?),
            Values::Ints(all) if self.is_unsigned => Value::Long(all.get(place)?.cast_unsigned().into()),
            Values::Longs(all) if self.is_unsigned => Value::Decimal(all.get(place)?.cast_unsigned().to_string()),
            Values::Ints(all) => self.whole((*all.get(place)?).into())?,
            Values::Longs(all) => self.whole(*all.get(place)?)?,
            Values::Stamps(all) => {
                let &[low, high, day] = all.get(place)?.data() else { return None };
                let days = i128::from(day.cast_signed()) - JULIAN_DAY_OF_1970;
                Value::from_nanos(days * 86_400_000_000_000 + (i128::from(high) << 32 | i128::from(low)))?
            }
            Values::Bytes(all) => return self.bytes(all.get(place)?.data(), slot),
            Values::Fixed(all) => return self.bytes(all.get(place)?.data(), slot),
        };
        Some(())
    }

    /// Appends a value that is of its type, and gives about how much memory that took.
    pub fn put(&self, value: &Value, values: &mut Values) -> Result<usize> {
        let ticks = || value.ticks().unwrap_or_default().div_euclid(self.unit_nanos);
        match (values, value, &self.kind) {
            (Values::Booleans(all), Value::Boolean(truth), _) => all.push(*truth),
            (Values::Floats(all), Value::Float(real), _) => all.push(*real),
            (Values::Doubles(all), Value::Double(real), _) => all.push(*real),
            (Values::Ints(all), Value::Int(number), _) => all.push(*number),
            (Values::Longs(all), Value::Long(number), _) => all.push(*number),
            (Values::Ints(all), Value::Date(_) | Value::Time(_), _) => all.push(ticks().try_into()?),
            (Values::Longs(all), Value::Time(_) | Value::Timestamp(_), _) => all.push(ticks().try_into()?),
            (Values::Bytes(all), value, kind) => {
                let bytes = match (value, kind) {
                    (Value::Decimal(digits), Type::Decimal { precision, scale }) => {
                        number::to_column(digits, *precision, *scale, None)?
                    }
                    (Value::Bytes(bytes), _) => bytes.clone(),
                    _ => value.text().into_owned().into_bytes(),
                };
                return Ok(48 + all.push_mut(bytes.into()).len());
            }
            _ => return Err(Error::data(format_args!("`{:.100}` is not of the type {}", value.text(), self.kind))),
        }
        Ok(8)
    }

    fn whole(&self, number: i64) -> Option<Value> {
        match self.kind {
            Type::Int => number.try_into().ok().map(Value::Int),
            Type::Date => Value::from_days(number),
            Type::Time => Value::from_nanos_of_day(i128::from(number) * self.unit_nanos),
            Type::Timestamp => Value::from_nanos(i128::from(number) * self.unit_nanos),
            Type::Decimal { scale, .. } => number::from_bytes(&number.to_be_bytes(), scale).map(Value::Decimal),
            _ => Some(Value::Long(number)),
        }
    }

    fn bytes(&self, bytes: &[u8], slot: &mut Value) -> Option<()> {
        match self.kind {
            Type::String => slot.set_text(str::from_utf8(bytes).ok()?),
            Type::Decimal { scale, .. } => *slot = Value::Decimal(number::from_bytes(bytes, scale)?),
            Type::Uuid => slot.set_text(uuid::Uuid::from_slice(bytes).ok()?.hyphenated().encode_lower(&mut [0; 36])),
            _ => *slot = Value::Bytes(bytes.into()),
        }
        Some(())
    }
}

fn nanos_of(unit: &TimeUnit) -> i128 {
    match unit {
        TimeUnit::MILLIS => 1_000_000,
        TimeUnit::MICROS => 1000,
        TimeUnit::NANOS => 1,
    }
}
