//! Finds each `${...}` in a text, and undoes the `$$` escapes around them.
//!
//! NiFi halves dollars in more places than its guide says, and in fewer. Flows depend on the result, so it is kept.

use std::ops::Range;

/// The outermost expressions. One that is never closed is plain text, and so is everything after it.
pub(super) fn expressions(text: &str) -> Vec<Range<usize>> {
    braced(text, false)
}

/// The text of a value that holds no expression. Dollars are left alone unless something is escaped.
pub(super) fn unescape_plain_value(text: &str) -> String {
    let escaped = braced(text, true);
    if escaped.is_empty() {
        return text.to_owned();
    }
    let cuts: Vec<_> =
        [0].into_iter().chain(escaped.iter().flat_map(|r| [r.start, r.end])).chain([text.len()]).collect();
    cuts.windows(2).map(|cut| halve_leading_dollars(&text[cut[0]..cut[1]])).collect()
}

/// The text of a quoted string that holds no expression, where only the dollars before a brace are halved.
pub(super) fn unescape_quoted(text: &str) -> String {
    let (mut out, mut done) = (String::new(), 0);
    for Range { start, end } in braced(text, true) {
        out += &text[done..start];
        for piece in text[start..end].split_inclusive('{') {
            match piece.strip_suffix('{') {
                Some(before) => out.extend([halve_trailing_dollars(before), "{"]),
                None => out += piece,
            }
        }
        done = end;
    }
    out + &text[done..]
}

/// Turns each `$$` before the first brace into `$`.
pub(super) fn halve_leading_dollars(text: &str) -> String {
    let (head, tail) = text.split_at(text.find('{').unwrap_or(text.len()));
    head.replace("$$", "$") + tail
}

pub(super) fn halve_trailing_dollars(text: &str) -> &str {
    &text[..text.len() - trailing_dollars(text) / 2]
}

fn trailing_dollars(text: &str) -> usize {
    text.bytes().rev().take_while(|byte| *byte == b'$').count()
}

/// Balanced braces after an even number of dollars if `escaped`, and after an odd number if not.
fn braced(text: &str, escaped: bool) -> Vec<Range<usize>> {
    let (mut ranges, mut from) = (Vec::new(), 0);
    while let Some(found) = text[from..].find("${") {
        let brace = from + found + 1;
        let dollars = trailing_dollars(&text[..brace]);
        from = brace;
        if dollars.is_multiple_of(2) == escaped {
            let Some(end) = closing_brace(text, brace) else { break };
            ranges.push(brace - if escaped { dollars } else { 1 }..end);
            from = end;
        }
    }
    ranges
}

/// The offset just past the brace that closes the one at `open`.
fn closing_brace(text: &str, open: usize) -> Option<usize> {
    let (mut depth, mut quote) = (0usize, None);
    let mut bytes = (open..).zip(text[open..].bytes());
    while let Some((offset, byte)) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) if matches!(text.as_bytes().get(offset + 1), Some(b'\\' | b'\'' | b'"')) => _ = bytes.next(),
            (b'\'' | b'"', None) => quote = Some(byte),
            (_, Some(opening)) if byte == opening => quote = None,
            (b'{', None) => depth += 1,
            (b'}', None) if depth == 1 => return Some(offset + 1),
            (b'}', None) => depth -= 1,
            _ => {}
        }
    }
    None
}
