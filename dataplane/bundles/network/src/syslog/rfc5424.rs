//! The further fields of RFC 5424.

use super::Message;

/// `None` stands for `-`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rfc5424<'a> {
    /// Its body is only the free text, without a byte order mark.
    pub message: Message<'a>,
    pub application: Option<&'a str>,
    pub process: Option<&'a str>,
    pub message_id: Option<&'a str>,
    /// Each parameter's element, name and value. Escapes stay in a value, as in NiFi.
    pub data: Vec<[&'a str; 3]>,
}

/// Reads a whole message. Fields may be longer than the RFC allows.
pub fn parse_rfc5424(text: &str) -> Option<Rfc5424<'_>> {
    let (priority, rest) = text.strip_prefix('<')?.split_once('>')?;
    let mut fields = rest.splitn(7, ' ');
    let mut field = || fields.next().filter(|field| is_printable(field)).map(|field| (field != "-").then_some(field));
    let (version, timestamp, hostname) = (field()??, field()?, field()?);
    let (application, process, message_id) = (field()?, field()?, field()?);
    let is_number = |text: &str| (1..=3).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_time = |text: &str| super::message::iso_time(text.as_bytes()) == Some(text.len());
    if !is_number(priority) || !is_number(version) || !timestamp.is_none_or(is_time) {
        return None;
    }

    let (mut rest, mut data) = (fields.next()?, vec![]);
    if let Some(after) = rest.strip_prefix('-') {
        rest = after;
    } else {
        rest = element(rest, &mut data)?;
        while rest.starts_with('[') {
            rest = element(rest, &mut data)?;
        }
    }
    let body = if rest.is_empty() { rest } else { rest.strip_prefix(' ')? };
    let body = body.strip_prefix('\u{feff}').unwrap_or(body);
    let message = Message { priority, version: Some(version), timestamp, hostname, body };
    Some(Rfc5424 { message, application, process, message_id, data })
}

/// Reads `[id name="value"]`, and gives what follows.
fn element<'a>(text: &'a str, data: &mut Vec<[&'a str; 3]>) -> Option<&'a str> {
    let (id, mut rest) = name(text.strip_prefix('[')?)?;
    while let Some(after) = rest.strip_prefix(' ') {
        let (parameter, after) = name(after)?;
        let (quoted, mut is_escaped) = (after.strip_prefix("=\"")?, false);
        let end = quoted.bytes().position(|byte| {
            let is_end = byte == b'"' && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
            is_end
        })?;
        data.push([id, parameter, &quoted[..end]]);
        rest = &quoted[end + 1..];
    }
    rest.strip_prefix(']')
}

fn name(text: &str) -> Option<(&str, &str)> {
    const MAX_BYTES: usize = 256;
    Some(text.split_at(text.find([' ', '=', ']', '"'])?))
        .filter(|(name, _)| is_printable(name) && name.len() <= MAX_BYTES)
}

fn is_printable(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic())
}
