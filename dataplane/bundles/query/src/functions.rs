//! The functions of Calcite and NiFi that SQLite lacks, or has in another sense. Each gives null for a null.

use crate::cells;
use crate::translate::cast_type;
use penstock_api::{Error, FromText, Result};
use penstock_record::{Field, Record, RecordPath, TimeFormats, Type, Value, number};
use rusqlite::Connection;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::{Value as Cell, ValueRef};

type Body = Box<dyn Fn(&Context) -> Result<Cell> + Send>;
type Real = fn(f64) -> f64;

pub fn register(connection: &Connection) -> rusqlite::Result<()> {
    let add = |name: &str, arguments, body: Body| {
        let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
        connection.create_scalar_function(name, arguments, flags, move |call| {
            if (0..call.len()).any(|place| call.get_raw(place) == ValueRef::Null) {
                return Ok(Cell::Null);
            }
            body(call).map_err(|error| rusqlite::Error::UserFunctionError(error.to_string().into()))
        })
    };
    for arguments in 2..=4 {
        add("cast_to", arguments, Box::new(cast))?;
    }
    add("extract", 2, Box::new(extract))?;
    add("upper", 1, Box::new(|call| Ok(text(call, 0)?.to_uppercase().into())))?;
    add("lower", 1, Box::new(|call| Ok(text(call, 0)?.to_lowercase().into())))?;
    for name in ["char_length", "character_length"] {
        add(name, 1, Box::new(|call| Ok(Cell::Integer(text(call, 0)?.chars().count() as i64))))?;
    }
    add("power", 2, Box::new(|call| Ok(real(call, 0)?.powf(real(call, 1)?).into())))?;
    add("mod", 2, Box::new(remainder))?;
    for (name, body) in [("sqrt", f64::sqrt as Real), ("ln", f64::ln), ("log10", f64::log10), ("exp", f64::exp)] {
        add(name, 1, Box::new(move |call| Ok(body(real(call, 0)?).into())))?;
    }
    for (name, round) in [("floor", f64::floor as Real), ("ceil", f64::ceil), ("ceiling", f64::ceil)] {
        let body = move |call: &Context| match call.get_raw(0) {
            ValueRef::Integer(whole) => Ok(whole.into()),
            _ => Ok(round(real(call, 0)?).into()),
        };
        add(name, 1, Box::new(body))?;
    }
    let kinds =
        [("", Type::Any), ("_string", Type::String), ("_int", Type::Int), ("_long", Type::Long), ("_date", Type::Long)];
    for (suffix, kind) in kinds.into_iter().chain([("_float", Type::Double), ("_double", Type::Double)]) {
        add(&format!("rpath{suffix}"), 2, Box::new(move |call| select(call, &kind)))?;
    }
    connection.create_collation("digits", |one, other| {
        let reals = one.parse::<f64>().ok().zip(other.parse::<f64>().ok());
        reals.map_or(one.cmp(other), |(one, other)| one.total_cmp(&other)).then_with(|| exact(one).cmp(exact(other)))
    })
}

/// Without the zeros that end a fraction.
fn exact(digits: &str) -> &str {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }
}

fn text(call: &Context, place: usize) -> Result<String> {
    Ok(cells::load(call.get_raw(place), &Type::String)?.text().into_owned())
}

fn real(call: &Context, place: usize) -> Result<f64> {
    cells::load(call.get_raw(place), &Type::Double)?.as_f64().ok_or_else(|| Error::data("an empty string is no number"))
}

fn remainder(call: &Context) -> Result<Cell> {
    match (call.get_raw(0), call.get_raw(1)) {
        (ValueRef::Integer(one), ValueRef::Integer(other)) => {
            one.checked_rem(other).map(Cell::Integer).ok_or_else(|| Error::data("MOD divides by zero"))
        }
        _ => Ok((real(call, 0)? % real(call, 1)?).into()),
    }
}

/// Unlike SQLite's own, it fails for text that is not of the type. After the type come its length, or its precision
/// and scale.
fn cast(call: &Context) -> Result<Cell> {
    let name = text(call, 1)?;
    let kind = cast_type(&name).ok_or_else(|| Error::data(format_args!("CAST has no type `{name:.50}`")))?;
    let value = match (cells::load(call.get_raw(0), &kind)?, call.len()) {
        (Value::Text(text), 3) => Value::Text(text.chars().take(real(call, 2)? as usize).collect()),
        (value @ Value::Double(_), 4) if let Some(digits) = number::decimal(&value.text()) => {
            let scale = real(call, 3)?.min(number::MAX_DIGITS as f64) as u32;
            Value::from(&*number::rescale(&digits, scale)).coerce(&kind, &TimeFormats::NONE)?.into_owned()
        }
        (value, _) => value,
    };
    cells::store(&value, &kind)
}

fn extract(call: &Context) -> Result<Cell> {
    let time: jiff::civil::DateTime = text(call, 0)?.parse()?;
    Ok(Cell::Integer(match &*text(call, 1)?.to_ascii_uppercase() {
        "YEAR" => time.year().into(),
        "QUARTER" => ((time.month() + 2) / 3).into(),
        "MONTH" => time.month().into(),
        "DAY" => time.day().into(),
        "HOUR" => time.hour().into(),
        "MINUTE" => time.minute().into(),
        "SECOND" => time.second().into(),
        unit => return Err(Error::data(format_args!("EXTRACT has no unit `{unit:.50}`"))),
    }))
}

/// The path starts at a record, or at each record of an array.
fn select(call: &Context, kind: &Type) -> Result<Cell> {
    let path = call.get_or_create_aux(1, |text| RecordPath::from_text(text.as_str().unwrap_or_default()))?;
    let value = cells::load(call.get_raw(0), &Type::Any)?;
    let value = value.conform(&Type::of(&value), &TimeFormats::NONE)?;
    let mut found = vec![];
    for item in if let Value::Array(items) = value { items } else { vec![value] } {
        let record = match item {
            Value::Record(record) => *record,
            other => Record::of([(Field::new("root", Type::of(&other)), other)]),
        };
        found.extend(path.select(&record)?.into_iter().filter(|hit| !hit.is_null()).map(|hit| hit.into_value()));
    }
    match found.len() {
        0 => Ok(Cell::Null),
        1 => cells::store(&*found[0].coerce(kind, &TimeFormats::NONE)?, &Type::of(&found[0])),
        _ if *kind == Type::Any => cells::store(&Value::Array(found), kind),
        _ => Err(Error::data("a RecordPath selects more than one value")),
    }
}
