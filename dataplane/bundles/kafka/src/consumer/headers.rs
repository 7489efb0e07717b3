//! Headers as attributes.

use super::member::Message;
use penstock_api::{Charset, Choice, FromText, Pattern};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

pub struct HeaderRules {
    pub names: Option<Pattern>,
    pub prefix: String,
    pub decoding: Decoding,
    pub repeats: Repeats,
}

#[derive(Clone, Copy)]
pub enum Decoding {
    Text(Charset),
    Hex,
}

#[derive(Choice, Clone, Copy)]
pub enum Repeats {
    /// The first counts.
    #[choice("Keep First")]
    First,
    /// The last counts.
    #[choice("Keep Latest")]
    Last,
    /// They are joined, with a comma and a space.
    #[choice("Comma-separated Merge")]
    Joined,
}

impl FromText for Decoding {
    fn from_text(text: &str) -> Result<Decoding, String> {
        if text.eq_ignore_ascii_case("hex") { Ok(Decoding::Hex) } else { Charset::from_text(text).map(Decoding::Text) }
    }
}

impl HeaderRules {
    pub fn attributes(&self, message: &Message) -> BTreeMap<String, String> {
        let (Some(names), mut attributes) = (&self.names, BTreeMap::new()) else { return BTreeMap::new() };
        for (name, value) in &message.headers {
            let Some(value) = value.as_ref().filter(|_| names.matches(name).unwrap_or(false)) else { continue };
            match (attributes.entry(format!("{}{name}", self.prefix)), self.repeats) {
                (Entry::Vacant(place), _) => drop(place.insert(self.text(value))),
                (Entry::Occupied(_), Repeats::First) => {}
                (Entry::Occupied(place), Repeats::Last) => *place.into_mut() = self.text(value),
                (Entry::Occupied(place), Repeats::Joined) => place.into_mut().extend([", ", &self.text(value)]),
            }
        }
        attributes
    }

    pub fn text(&self, value: &[u8]) -> String {
        match self.decoding {
            Decoding::Text(charset) => charset.decode(value).into(),
            Decoding::Hex => hex::encode(value),
        }
    }
}
