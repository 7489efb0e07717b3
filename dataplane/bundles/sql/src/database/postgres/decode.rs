//! PostgreSQL's binary forms of the common types.

use crate::database::{Column, Kind, Outcome, Row};
use crate::sql::local_text;
use jiff::SignedDuration;
use jiff::civil::DateTime;
use penstock_record::Value;
use std::fmt::Write;
use tokio_postgres::fallible_iterator::FallibleIterator;
use tokio_postgres::types::{FromSql, Kind as Shape, Type};

type Decoded<T> = Result<T, Box<dyn std::error::Error + Sync + Send>>;

const EPOCH: DateTime = DateTime::constant(2000, 1, 1, 0, 0, 0, 0);
const EPOCH_DAYS: i64 = 10_957;

struct Cell(Value);

pub fn column(column: &tokio_postgres::Column) -> Column {
    const HEADER_BYTES: i32 = 4;
    // The scale has eleven bits, and may be negative.
    let size = (column.type_modifier() >= HEADER_BYTES).then(|| column.type_modifier() - HEADER_BYTES).map(|bits| {
        let scale = ((bits & 0x7ff) ^ 0x400) - 0x400;
        (((bits >> 16) - scale.min(0)) as u32, scale.max(0) as u32)
    });
    let scalar = |kind: &Type| match kind.schema() {
        "pg_catalog" if *kind == Type::NUMERIC => Kind::Decimal(size),
        "pg_catalog" => Kind::of_postgres(kind.name()),
        _ => Kind::Other,
    };
    let kind = match column.type_().kind() {
        _ if !is_known(column.type_()) => Kind::Other,
        Shape::Array(item) => Kind::Array(scalar(item).into()),
        _ => scalar(column.type_()),
    };
    Column { name: column.name().into(), kind, table: None }
}

pub fn is_known(kind: &Type) -> bool {
    match kind.kind() {
        Shape::Enum(_) => true,
        Shape::Array(item) => is_known(item),
        _ if matches!(*kind, Type::JSON | Type::JSONB | Type::UUID | Type::VOID | Type::XML) => true,
        _ => kind.schema() == "pg_catalog" && Kind::of_postgres(kind.name()) != Kind::Other,
    }
}

pub fn row(row: &tokio_postgres::Row) -> Outcome<Row> {
    let mut values = Vec::with_capacity(row.len());
    for place in 0..row.len() {
        values.push(row.try_get::<_, Cell>(place)?.0);
    }
    Ok(values)
}

impl FromSql<'_> for Cell {
    fn from_sql(kind: &Type, raw: &[u8]) -> Decoded<Cell> {
        value(kind, raw).map(Cell)
    }

    fn from_sql_null(_: &Type) -> Decoded<Cell> {
        Ok(Cell(Value::Null))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

fn value(kind: &Type, raw: &[u8]) -> Decoded<Value> {
    let long = || raw.try_into().map(i64::from_be_bytes);
    let int = || raw.try_into().map(i32::from_be_bytes);
    let infinity = |is_negative| Value::from(if is_negative { "-infinity" } else { "infinity" });
    let beyond = "it is beyond the year 9999";
    Ok(match *kind {
        Type::BOOL => Value::Boolean(raw != [0]),
        Type::INT2 => Value::Int(i16::from_be_bytes(raw.try_into()?).into()),
        Type::INT4 => Value::Int(int()?),
        Type::INT8 => Value::Long(long()?),
        Type::OID => Value::Long(int()?.cast_unsigned().into()),
        Type::FLOAT4 => Value::Float(f32::from_be_bytes(raw.try_into()?)),
        Type::FLOAT8 => Value::Double(f64::from_be_bytes(raw.try_into()?)),
        Type::NUMERIC => numeric(raw)?,
        Type::BYTEA => Value::Bytes(raw.into()),
        Type::DATE if matches!(int()?, i32::MIN | i32::MAX) => infinity(int()? < 0),
        Type::DATE => Value::from_days(i64::from(int()?) + EPOCH_DAYS).ok_or(beyond)?,
        Type::TIME => Value::from_nanos_of_day(i128::from(long()?) * 1000).unwrap_or_else(|| "24:00:00".into()),
        Type::TIMESTAMP | Type::TIMESTAMPTZ if matches!(long()?, i64::MIN | i64::MAX) => infinity(long()? < 0),
        Type::TIMESTAMP => {
            Value::Text(local_text(EPOCH.checked_add(SignedDuration::from_micros(long()?)).map_err(|_| beyond)?))
        }
        Type::TIMESTAMPTZ => {
            Value::from_nanos((i128::from(long()?) + i128::from(EPOCH_DAYS) * 86_400_000_000) * 1000).ok_or(beyond)?
        }
        Type::UUID => {
            let hex = format!("{:032x}", u128::from_be_bytes(raw.try_into()?));
            Value::Text([&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"))
        }
        Type::JSONB => str::from_utf8(raw.get(1..).unwrap_or_default())?.into(),
        _ if let Shape::Array(item) = kind.kind() => array(item, raw)?,
        _ => str::from_utf8(raw)?.into(),
    })
}

/// Four numbers (the count, the weight, the sign and the scale), and then digits in base 10,000.
fn numeric(raw: &[u8]) -> Decoded<Value> {
    let words = Vec::from_iter(raw.as_chunks().0.iter().map(|word| u16::from_be_bytes(*word)));
    let [_, weight, sign, scale, ref digits @ ..] = words[..] else { return Err("a number is cut short".into()) };
    let mut text = match sign {
        0 => String::new(),
        0x4000 => "-".into(),
        0xd000 => return Ok("Infinity".into()),
        0xf000 => return Ok("-Infinity".into()),
        _ => return Ok("NaN".into()),
    };
    let weight = i32::from(weight.cast_signed());
    let digit = |power: i32| usize::try_from(weight - power).ok().and_then(|at| digits.get(at)).copied().unwrap_or(0);
    write!(text, "{}", digit(weight.max(0)))?;
    (0..weight).rev().try_for_each(|power| write!(text, "{:04}", digit(power)))?;
    if scale > 0 {
        let end = text.len() + 1 + usize::from(scale);
        text.push('.');
        (1..=i32::from(scale.div_ceil(4))).try_for_each(|place| write!(text, "{:04}", digit(-place)))?;
        text.truncate(end);
    }
    Ok(Value::Decimal(text))
}

fn array(item: &Type, raw: &[u8]) -> Decoded<Value> {
    let array = postgres_protocol::types::array_from_sql(raw)?;
    let mut items: Vec<Value> =
        array.values().map(|raw| raw.map_or(Ok(Value::Null), |it| value(item, it))).collect()?;
    let lengths: Vec<usize> = array.dimensions().map(|dimension| Ok(dimension.len.max(1) as usize)).collect()?;
    for length in lengths.into_iter().skip(1).rev() {
        items = items.chunks(length).map(|inner| Value::Array(inner.into())).collect();
    }
    Ok(Value::Array(items))
}
