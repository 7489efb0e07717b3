//! The text of a result, which in NiFi is not Jackson's.

use crate::allowance::Allowance;
use penstock_api::Result;
use penstock_api::expression::json_path::{self, Escaping, Style};
use serde_json::Value;

/// Only the outermost keys and strings have their slashes and their characters beyond ASCII escaped.
pub fn compact(flat: &Value) -> String {
    let mut out = String::new();
    let write = |value: &Value, out: &mut String| {
        let escaping = if value.is_string() { Escaping::Thorough } else { Escaping::Required };
        Style { is_pretty: false, escaping }.write(value, out);
    };
    match flat {
        Value::Object(members) if !members.is_empty() => {
            for (place, (key, member)) in members.iter().enumerate() {
                out.push(if place == 0 { '{' } else { ',' });
                json_path::write_string(key, Escaping::Thorough, &mut out);
                out.push(':');
                write(member, &mut out);
            }
            out.push('}');
        }
        Value::Array(items) if !items.is_empty() => {
            for (place, item) in items.iter().enumerate() {
                out.push(if place == 0 { '[' } else { ',' });
                write(item, &mut out);
            }
            out.push(']');
        }
        _ => write(flat, &mut out),
    }
    out
}

/// Lays out compact JSON. A comma breaks the line unless the latest square bracket was an opening one.
pub fn pretty(compact: &str, allowance: &mut Allowance) -> Result<String> {
    let mut out = String::with_capacity(compact.len() * 2);
    let (mut depth, mut is_in_string, mut is_escaped, mut is_in_array) = (0, false, false, false);
    let mut break_line =
        |depth: usize, out: &mut String| allowance.spend(2 * depth).map(|()| out.extend(["\n", &"  ".repeat(depth)]));
    for c in compact.chars() {
        match c {
            _ if is_in_string || c == '"' => {
                is_in_string ^= c == '"' && !is_escaped;
                is_escaped = c == '\\' && !is_escaped;
                out.push(c);
            }
            '{' | ',' if c == '{' || !is_in_array => {
                depth += usize::from(c == '{');
                out.push(c);
                break_line(depth, &mut out)?;
            }
            '}' => {
                depth -= 1;
                break_line(depth, &mut out)?;
                out.push(c);
            }
            '[' | ']' => {
                is_in_array = c == '[';
                out.push_str(if is_in_array { "[ " } else { " ]" });
            }
            ',' => out.push_str(", "),
            ':' => out.push_str(" : "),
            _ => out.push(c),
        }
    }
    Ok(out)
}
