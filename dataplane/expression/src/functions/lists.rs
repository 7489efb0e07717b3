//! Text that is a delimited list.

use super::Input::{Boolean, Number, Text};
use super::{Function, on_text};
use crate::EvalError;
use crate::java_string::slice;
use crate::node::{Call, Env};
use crate::value::{Outcome, Value};
use std::collections::HashSet;

pub(super) const FUNCTIONS: &[Function] = &[
    on_text("getDelimitedField", &[Number, Text, Text, Text, Boolean], delimited_field).requiring(1),
    on_text("compactDelimitedList", &[Text], |call, env| {
        edit(call, env, |items| items.retain(|item| !item.is_empty()))
    }),
    on_text("trimDelimitedList", &[Text], |call, env| {
        edit(call, env, |items| {
            items.truncate(items.iter().rposition(|item| !item.is_empty()).map_or(0, |last| last + 1));
            items.drain(..items.iter().take_while(|item| item.is_empty()).count());
        })
    }),
    on_text("unique", &[Text], |call, env| {
        edit(call, env, |items| {
            let mut seen = HashSet::new();
            items.retain(|item| seen.insert(*item));
        })
    }),
];

fn edit<'a>(call: &'a Call, env: &Env<'a>, change: fn(&mut Vec<&str>)) -> Outcome<'a> {
    call.map_text(env, Value::EMPTY, |text| match call.argument(0).text(env)? {
        Some(delimiter) if !delimiter.is_empty() => {
            let mut items = text.split(&*delimiter).collect();
            change(&mut items);
            Value::built(items.join(&delimiter))
        }
        _ => Ok(Value::Text(text)),
    })
}

fn delimited_field<'a>(call: &'a Call, env: &Env<'a>) -> Outcome<'a> {
    let Some(text) = call.subject.text(env)?.filter(|text| !text.is_empty()) else { return Ok(Value::EMPTY) };
    let wanted = call.need(call.argument(0).whole(env)?, "the index")?;
    if wanted < 1 {
        return Ok(Value::EMPTY);
    }
    let (delimiter, quote, escape) = (mark(call, env, 1, ',')?, mark(call, env, 2, '"')?, mark(call, env, 3, '\\')?);
    if delimiter == quote || delimiter == escape || quote == escape {
        return Err(call.error("the delimiter, the quote and the escape must all differ"));
    }
    let strip = call.argument(4).boolean(env)? == Some(true);

    let (mut index, mut field, mut stripped) = (1, 0..text.len(), String::new());
    let (mut quoted, mut escaped) = (false, false);
    for (at, c) in text.char_indices() {
        if c == quote && !escaped {
            quoted = !quoted;
        } else if c == delimiter && !escaped && !quoted {
            if index == wanted {
                field.end = at;
                break;
            }
            index += 1;
            field.start = at + c.len_utf8();
        } else if strip && index == wanted && c != escape {
            stripped.push(c);
        }
        escaped = c == escape && !escaped;
    }
    match index == wanted {
        false => Ok(Value::EMPTY),
        true if strip => Value::built(stripped),
        true => Ok(Value::Text(slice(text, field))),
    }
}

fn mark(call: &Call, env: &Env, index: usize, default: char) -> Result<char, EvalError> {
    let Some(argument) = call.arguments.get(index) else { return Ok(default) };
    let mark = argument.text(env)?.and_then(|text| text.parse::<char>().ok()).filter(|mark| mark.len_utf16() == 1);
    mark.ok_or_else(|| call.error(format_args!("argument {} must be a single character", index + 1)))
}
