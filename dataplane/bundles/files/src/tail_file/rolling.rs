//! Finding the rotated forms of a file.

use super::mark::{Identity, modified_ns};
use crate::{details, listing};
use penstock_api::{FromText, Pattern};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

/// The glob as a regular expression, in the parts between which the file's name goes.
#[derive(Clone)]
pub struct RollingPattern(Vec<String>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Rotated {
    pub modified_ns: i64,
    pub path: PathBuf,
    pub identity: Identity,
}

impl RollingPattern {
    /// Oldest first.
    pub fn find(&self, live: &Path) -> Vec<Rotated> {
        const COMPRESSED: [&str; 7] = [".gz", ".bz2", ".xz", ".zst", ".zip", ".lz4", ".Z"];
        let live_name = live.file_name().unwrap_or_default().to_string_lossy();
        let Ok(pattern) = self.pattern(details::split_extension(&live_name).0) else { return vec![] };
        let is_wanted = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name != live_name
                && !COMPRESSED.contains(&details::split_extension(&name).1)
                && listing::matches(&pattern, &name)
        };
        let directory = live.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut found = vec![];
        // A directory that is gone has no rotated files.
        let _ = listing::walk(directory, false, is_wanted, |path, metadata| {
            found.push(Rotated { modified_ns: modified_ns(&metadata), path, identity: Identity::of(&metadata) });
            ControlFlow::Continue(())
        });
        found.sort();
        found
    }

    fn pattern(&self, stem: &str) -> Result<Pattern, String> {
        Pattern::from_text(&self.0.join(&stem.chars().map(literal).collect::<String>()))
    }
}

impl FromText for RollingPattern {
    fn from_text(text: &str) -> Result<RollingPattern, String> {
        let (mut in_class, mut in_group) = (false, false);
        let translate = |part: &str| {
            let (mut characters, mut regex) = (part.chars().peekable(), String::new());
            while let Some(character) = characters.next() {
                match (character, in_class) {
                    ('\\', _) => regex.extend(characters.next().map(literal)),
                    ('-' | ']', true) | ('[', false) => regex.push(character),
                    ('*', false) => regex.push_str(".*"),
                    ('?', false) => regex.push('.'),
                    ('{', false) => regex.push_str("(?:"),
                    (',', false) if in_group => regex.push('|'),
                    ('}', false) if in_group => regex.push(')'),
                    _ => regex.push_str(&literal(character)),
                }
                if character == '[' && !in_class && characters.next_if_eq(&'!').is_some() {
                    regex.push('^');
                }
                in_class = if in_class { character != ']' } else { character == '[' };
                in_group = if in_group { character != '}' } else { character == '{' && !in_class };
            }
            regex
        };
        let pattern = RollingPattern(text.split("${filename}").map(translate).collect());
        pattern
            .pattern("name")
            .map(|_| pattern)
            .map_err(|_| format!("`{text}` has a bracket or a brace that is not closed"))
    }
}

fn literal(character: char) -> String {
    if character.is_ascii_punctuation() { format!("\\{character}") } else { character.into() }
}
