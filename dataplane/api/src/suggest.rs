//! Finds the name that a mistyped one was meant to be.

/// The candidate nearest to `typed`, if one is near enough to be a slip. Case, spaces and punctuation do not count.
pub fn suggest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = letters(typed);
    let allowed = typed.chars().count().div_ceil(3);
    let distance = |candidate: &str| {
        let candidate = letters(candidate);
        let edits = strsim::osa_distance(&typed, &candidate);
        let shared = typed.len().min(candidate.len());
        let cut_short = shared >= 4 && (candidate.starts_with(&typed) || typed.starts_with(&candidate));
        (edits <= allowed && edits < shared.max(1) || cut_short).then_some(edits)
    };
    let near = candidates.into_iter().filter_map(|candidate| Some((distance(candidate)?, candidate)));
    near.min_by_key(|(edits, _)| *edits).map(|(_, candidate)| candidate)
}

/// The end of a message: ``; did you mean `name`?``, or nothing.
pub fn did_you_mean<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    suggest(typed, candidates).map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}

/// Edit distance is quadratic, so only this much of a name is compared.
const COMPARED_CHARS: usize = 100;

fn letters(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).take(COMPARED_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use super::suggest;

    #[test]
    fn suggests_slips_and_nothing_else() {
        let keys = ["routes", "concurrent-tasks", "type", "a"];
        assert_eq!(suggest("rotues", keys), Some("routes"));
        assert_eq!(suggest("Concurrent Tasks", keys), Some("concurrent-tasks"));
        assert_eq!(suggest("concurrent", keys), Some("concurrent-tasks"));
        assert_eq!(suggest("colour", keys), None);
        assert_eq!(suggest("b", keys), None);
    }
}
