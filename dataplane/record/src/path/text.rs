//! The functions on text. Places and lengths are in UTF-16 units, as in Java.

use super::functions::{Arguments, Body, Function, MANY};
use crate::Value;
use data_encoding::{BASE64, BASE64_NOPAD};
use penstock_api::expression::java_regex::Replacement;
use penstock_api::expression::{self, MAX_TEXT_BYTES, trim};
use penstock_api::{Charset, Error, FromText, Result};

type Changed = Result<Option<Value>>;

pub const FUNCTIONS: &[Function] = &[
    Function("substring", 3..=3, Body::Each(substring)),
    Function("substringBefore", 2..=2, Body::Each(|it, call| cut(it, call, |text, at| Some(text.split_once(at)?.0)))),
    Function(
        "substringBeforeLast",
        2..=2,
        Body::Each(|it, call| cut(it, call, |text, at| Some(text.rsplit_once(at)?.0))),
    ),
    Function("substringAfter", 2..=2, Body::Each(|it, call| cut(it, call, |text, at| Some(text.split_once(at)?.1)))),
    Function(
        "substringAfterLast",
        2..=2,
        Body::Each(|it, call| cut(it, call, |text, at| Some(text.rsplit_once(at)?.1))),
    ),
    Function("replace", 3..=3, Body::Each(replace)),
    Function("replaceRegex", 3..=3, Body::Each(replace_regex)),
    Function("toUpperCase", 1..=1, Body::EachOrNull(|it, _| Ok(Some(Value::Text(it.text().to_uppercase()))))),
    Function("toLowerCase", 1..=1, Body::EachOrNull(|it, _| Ok(Some(Value::Text(it.text().to_lowercase()))))),
    Function("trim", 1..=1, Body::EachOrNull(|it, _| Ok(Some(trim(&it.text()).into())))),
    Function("padLeft", 2..=3, Body::EachOrNull(|it, call| pad(it, call, true))),
    Function("padRight", 2..=3, Body::EachOrNull(|it, call| pad(it, call, false))),
    Function("concat", 1..=MANY, Body::One(|call| join(call, 0, ""))),
    Function("join", 2..=MANY, Body::One(|call| join(call, 1, &call.text(0)?.unwrap_or_default()))),
    Function("toString", 2..=2, Body::Each(to_string)),
    Function("toBytes", 2..=2, Body::Each(|it, call| Ok(Some(Value::Bytes(charset(call)?.encode(&it.text()).into()))))),
    Function("base64Encode", 1..=1, Body::Each(|it, _| recode(it, |bytes| Ok(BASE64.encode(bytes).into())))),
    Function("base64Decode", 1..=1, Body::Each(|it, _| recode(it, from_base64))),
    Function("hash", 2..=2, Body::Each(hash)),
    Function("uuid5", 1..=2, Body::EachOrNull(uuid5)),
    Function("contains", 2..=2, Body::Test(|it, call| search(it, call, |text, part| text.contains(part)))),
    Function("startsWith", 2..=2, Body::Test(|it, call| search(it, call, |text, part| text.starts_with(part)))),
    Function("endsWith", 2..=2, Body::Test(|it, call| search(it, call, |text, part| text.ends_with(part)))),
    Function("containsRegex", 2..=2, Body::Test(|it, call| fits(it, call, false))),
    Function("matchesRegex", 2..=2, Body::Test(|it, call| fits(it, call, true))),
    Function("isEmpty", 1..=1, Body::Test(|it, _| Ok(it.text().is_empty()))),
    Function("isBlank", 1..=1, Body::Test(|it, _| Ok(it.text().trim().is_empty()))),
];

fn substring(value: &Value, call: Arguments) -> Changed {
    let units: Vec<u16> = value.text().encode_utf16().collect();
    let place = |index: i64| usize::try_from(if index < 0 { units.len() as i64 + 1 + index } else { index }).ok();
    let range = call.whole(1)?.and_then(place).zip(call.whole(2)?.and_then(place));
    let part = range.and_then(|(start, end)| units.get(start..end.min(units.len()))).unwrap_or_default();
    Ok(Some(Value::Text(char::decode_utf16(part.iter().copied()).map(|c| c.unwrap_or('?')).collect())))
}

fn cut(value: &Value, call: Arguments, part: for<'t> fn(&'t str, &str) -> Option<&'t str>) -> Changed {
    Ok(call.text(1)?.filter(|mark| !mark.is_empty()).and_then(|mark| part(&value.text(), &mark).map(Value::from)))
}

fn replace(value: &Value, call: Arguments) -> Changed {
    let (text, Some(old), Some(new)) = (value.text(), call.text(1)?, call.text(2)?) else { return Ok(None) };
    check_size(text.matches(&*old).count().saturating_mul(new.len()))?;
    Ok(Some(Value::Text(text.replace(&*old, &new))))
}

fn replace_regex(value: &Value, call: Arguments) -> Changed {
    let (Some(regex), Some(new)) = (call.regex()?, call.text(2)?) else { return Ok(None) };
    Ok(Some(Value::Text(regex.replace_all(&value.text(), &Replacement::new(&new))?.into_owned())))
}

fn pad(value: &Value, call: Arguments, is_left: bool) -> Changed {
    let Some(length) = call.whole(1)? else { return Ok(Some("".into())) };
    let (text, filler) = (value.text(), call.text(2)?.filter(|filler| !filler.is_empty()).unwrap_or("_".into()));
    let missing = usize::try_from(length).unwrap_or(0).saturating_sub(text.encode_utf16().count());
    check_size(missing)?;
    let padding: String = filler.chars().cycle().take(missing).collect();
    Ok((!value.is_null()).then(|| Value::Text(if is_left { padding + &text } else { text.into_owned() + &padding })))
}

/// As in Java, a null is the word `null`.
fn join(call: Arguments, first: usize, separator: &str) -> Result<Value> {
    let mut joined = String::new();
    let hits = call.all(first)?.flat_map(|hit| if first > 0 { hit.flatten() } else { [hit].into() });
    for (place, hit) in hits.enumerate() {
        joined.extend([if place > 0 { separator } else { "" }, if hit.is_null() { "null" } else { "" }]);
        joined.push_str(&hit.value().text());
        check_size(joined.len())?;
    }
    Ok(Value::Text(joined))
}

fn to_string(value: &Value, call: Arguments) -> Changed {
    let text = match value {
        Value::Bytes(bytes) => charset(call)?.decode(bytes),
        _ => value.text(),
    };
    Ok(Some(Value::Text(text.into_owned())))
}

fn charset(call: Arguments) -> Result<Charset> {
    call.text(1)?.map_or(Ok(Charset::UTF_8), |name| Charset::from_text(&name).map_err(Error::data))
}

/// Text stays text, and bytes stay bytes.
fn recode(value: &Value, change: fn(&[u8]) -> Result<Vec<u8>>) -> Changed {
    match value {
        Value::Text(text) => Ok(Some((*String::from_utf8_lossy(&change(text.as_bytes())?)).into())),
        Value::Bytes(bytes) => Ok(Some(Value::Bytes(change(bytes)?))),
        _ => Err(Error::data("it takes a string or bytes")),
    }
}

fn from_base64(bytes: &[u8]) -> Result<Vec<u8>> {
    Ok(if bytes.ends_with(b"=") { BASE64.decode(bytes) } else { BASE64_NOPAD.decode(bytes) }?)
}

fn hash(value: &Value, call: Arguments) -> Changed {
    let algorithm = call.text(1)?.filter(|name| !name.is_empty());
    Ok(algorithm.map(|name| expression::digest(&name, value.text().as_bytes())).transpose()?.map(Value::Text))
}

fn uuid5(value: &Value, call: Arguments) -> Changed {
    if value.is_null() {
        return Ok(Some(Value::Text(uuid::Uuid::nil().to_string())));
    }
    Ok(Some(Value::Text(expression::uuid5(call.text(1)?.as_deref(), &value.text())?)))
}

fn search(value: &Value, call: Arguments, test: fn(&str, &str) -> bool) -> Result<bool> {
    Ok(!value.is_null() && call.text(1)?.is_some_and(|part| test(&value.text(), &part)))
}

fn fits(value: &Value, call: Arguments, is_whole: bool) -> Result<bool> {
    let Some(regex) = call.regex()?.filter(|_| !value.is_null()) else { return Ok(false) };
    Ok(if is_whole { regex.matches(&value.text()) } else { regex.is_found(&value.text()) }?)
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_TEXT_BYTES {
        return Err(Error::data(format_args!("the text would be longer than {} MB", MAX_TEXT_BYTES >> 20)));
    }
    Ok(())
}
