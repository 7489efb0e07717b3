//! `getUri`, which quotes as `java.net.URI` does.

use crate::error::excerpt;
use crate::node::{Call, Env};
use crate::value::{Outcome, Value};
use std::net::Ipv6Addr;

pub(super) fn get_uri<'a>(call: &'a Call, env: &Env<'a>) -> Outcome<'a> {
    let part = |index| call.argument(index).text(env);
    let invalid = |what, text: &str| call.error(format_args!("{} is not a valid {what}", excerpt(text)));
    let mut out = String::new();
    let scheme = part(0)?;
    if let Some(scheme) = &scheme {
        if !scheme.starts_with(|c: char| c.is_ascii_alphabetic()) || !is_made_of(scheme, "+-.") {
            return Err(invalid("scheme", scheme));
        }
        out.extend([scheme, ":"]);
    }
    let port = call.need(part(3)?, "the port")?;
    let port =
        port.parse::<i32>().ok().filter(|port| *port >= -1).ok_or_else(|| invalid("port (-1 is none)", &port))?;
    if let Some(host) = part(2)? {
        out += "//";
        if let Some(user) = part(1)? {
            quote(&user, ";:&=+$,", &mut out);
            out.push('@');
        }
        match host.trim_matches(['[', ']']) {
            address if address.parse::<Ipv6Addr>().is_ok() => out.extend(["[", address, "]"]),
            _ if is_made_of(&host, "-.") => out += &host,
            _ => return Err(invalid("host", &host)),
        }
        if port >= 0 {
            out += &format!(":{port}");
        }
    }
    let path = part(4)?.unwrap_or_default();
    if scheme.is_some() && !path.is_empty() && !path.starts_with('/') {
        return Err(invalid("path, which must start with /", &path));
    }
    quote(&path, ":@&=+$,;/", &mut out);
    for (index, mark) in [(5, '?'), (6, '#')] {
        if let Some(text) = part(index)? {
            out.push(mark);
            quote(&text, ";/?:@&=+$,[]", &mut out);
        }
    }
    Value::built(out)
}

fn is_made_of(text: &str, punctuation: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

/// Leaves visible characters beyond ASCII alone.
fn quote(text: &str, allowed: &str, out: &mut String) {
    for c in text.chars() {
        let plain = if c.is_ascii() {
            c.is_ascii_alphanumeric() || "_-!.~'()*".contains(c) || allowed.contains(c)
        } else {
            !c.is_whitespace() && !c.is_control()
        };
        if plain {
            out.push(c);
        } else {
            out.extend(c.encode_utf8(&mut [0; 4]).bytes().map(percent_encoding::percent_encode_byte));
        }
    }
}
