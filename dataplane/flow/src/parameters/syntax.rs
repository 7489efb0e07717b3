//! Finds `#{name}`, `#{'quoted name'}` and their `##` escapes.

/// The names of the parameters that `text` refers to, inside Expression Language or not.
pub fn references(text: &str) -> impl Iterator<Item = &str> {
    pieces(text).into_iter().filter_map(|piece| match piece {
        Piece::Reference(name) => Some(name),
        Piece::Literal(_) => None,
    })
}

pub fn is_only_a_reference(text: &str) -> bool {
    matches!(pieces(text)[..], [Piece::Reference(_)])
}

/// Text that substitution turns back into `text`.
pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    let mut rest = text;
    while let Some((start, open, close)) = braces(rest) {
        escaped.extend([&rest[..open], &rest[start..=close]]);
        rest = &rest[close + 1..];
    }
    escaped + rest
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Piece<'a> {
    /// Never empty.
    Literal(&'a str),
    Reference(&'a str),
}

/// Only a run of `#` that ends in `{…}` is special: each pair is one `#`, and an odd one out starts a reference.
pub(super) fn pieces(text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut rest = text;
    while let Some((start, open, close)) = braces(rest) {
        let hashes = open - start;
        let halved = Piece::Literal(&rest[..start + hashes / 2]);
        match name(&rest[open + 1..close]) {
            _ if hashes.is_multiple_of(2) => pieces.extend([halved, Piece::Literal(&rest[open..=close])]),
            Some(name) => pieces.extend([halved, Piece::Reference(name)]),
            None => pieces.push(Piece::Literal(&rest[..=close])),
        }
        rest = &rest[close + 1..];
    }
    pieces.push(Piece::Literal(rest));
    pieces.retain(|piece| *piece != Piece::Literal(""));
    pieces
}

/// Where the next `#…#{…}` starts, opens and closes.
fn braces(text: &str) -> Option<(usize, usize, usize)> {
    let open = text.find("#{")? + 1;
    Some((text[..open].trim_end_matches('#').len(), open, open + text[open..].find('}')?))
}

/// Braces that hold any other use of quotes are not a reference.
fn name(inside: &str) -> Option<&str> {
    let name = inside.strip_prefix('\'').and_then(|quoted| quoted.strip_suffix('\'')).unwrap_or(inside);
    (!name.contains('\'')).then_some(name)
}
