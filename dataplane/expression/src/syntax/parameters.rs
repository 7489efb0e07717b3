//! `#{name}` references and their `##` escapes.

use super::Fault;
use crate::Parameters;

/// Replaces the references in literal text that began at `offset`. Each `##` before a brace is one `#`.
pub(super) fn substitute(text: &str, offset: usize, lookup: Option<Parameters>) -> Result<String, Fault> {
    let Some(lookup) = lookup else { return Ok(text.to_owned()) };
    let (mut out, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("#{")
        && let Some((inside, after)) = after.split_once('}')
    {
        let plain = before.trim_end_matches('#');
        let hashes = before.len() - plain.len() + 1;
        let name = inside.strip_prefix('\'').and_then(|name| name.strip_suffix('\'')).unwrap_or(inside);
        out += &before[..plain.len() + hashes / 2];
        if hashes.is_multiple_of(2) {
            out.extend(["{", inside, "}"]);
        } else if name.contains('\'') {
            out.extend(["#{", inside, "}"]);
        } else {
            out += &value(name, offset + text.len() - rest.len() + before.len(), lookup)?;
        }
        rest = after;
    }
    Ok(out + rest)
}

pub(super) fn value(name: &str, offset: usize, lookup: Parameters) -> Result<String, Fault> {
    lookup(name).ok_or_else(|| Fault::new(offset, format_args!("the parameter '{name}' is not defined")))
}
