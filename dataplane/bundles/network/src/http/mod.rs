//! HTTP/1.1 for the components that serve it and call it.

pub mod admission;
pub mod body;
pub mod gunzip;
pub mod multipart;
pub mod protocols;
pub mod refusal;
pub mod server;
mod spelling;
mod watch;
mod wire;

/// Names as their sender spelled them, and values, in order.
pub type Headers = Vec<(String, String)>;

/// The first value of a header.
pub fn header<'a>(headers: &'a [(String, String)], name: &str) -> Option<&'a str> {
    headers.iter().find(|header| header.0.eq_ignore_ascii_case(name)).map(|header| header.1.as_str())
}

/// A header's value is UTF-8 if it can be, and otherwise Latin-1.
pub fn header_text(value: &[u8]) -> String {
    str::from_utf8(value).map_or_else(|_| value.iter().copied().map(char::from).collect(), str::to_owned)
}

/// A parameter of a header such as `form-data; name="a"`, without its quotes.
pub fn parameter(header: &str, name: &str) -> Option<String> {
    parameter_between(header, ';', name)
}

pub fn parameter_between(header: &str, separator: char, name: &str) -> Option<String> {
    let (mut pieces, mut is_quoted, mut chars) = (vec![String::new()], false, header.chars().peekable());
    while let Some(c) = chars.next() {
        match c {
            '"' => is_quoted = !is_quoted,
            _ if c == separator && !is_quoted => pieces.push(String::new()),
            // Other backslashes stay, since browsers send Windows paths unescaped.
            '\\' if is_quoted => pieces.last_mut()?.push(chars.next_if(|next| *next == '"').unwrap_or(c)),
            _ => pieces.last_mut()?.push(c),
        }
    }
    let mut pairs = pieces.iter().filter_map(|piece| piece.split_once('='));
    pairs.find(|pair| pair.0.trim().eq_ignore_ascii_case(name)).map(|pair| pair.1.trim().to_owned())
}
