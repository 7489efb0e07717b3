//! The parts that request bodies share. As in NiFi, what is absent or null is left as it is.

use crate::refusal::{Refusal, Result};
use crate::running::snapshot::Item;
use penstock_flow::Text;
use penstock_flow::model::{Choice, Identity, Point};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

/// A text, or a number or a boolean that stands for one.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string, a number or a boolean")]
pub enum Scalar {
    Text(String),
    Number(serde_json::Number),
    Boolean(bool),
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    pub version: Option<u64>,
    pub client_id: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub struct Position {
    x: Option<f64>,
    y: Option<f64>,
}

/// Another element, by its id.
#[derive(Deserialize, JsonSchema)]
pub struct Reference {
    pub id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Naming {
    pub name: Option<String>,
    comments: Option<String>,
    position: Option<Position>,
}

impl From<Scalar> for Text {
    fn from(scalar: Scalar) -> Text {
        match scalar {
            Scalar::Text(text) => text.into(),
            Scalar::Number(number) => number.to_string().into(),
            Scalar::Boolean(truth) => truth.to_string().into(),
        }
    }
}

impl From<Position> for Point {
    fn from(Position { x, y }: Position) -> Point {
        Point { x: x.unwrap_or(0.0).round() as i32, y: y.unwrap_or(0.0).round() as i32 }
    }
}

impl Revision {
    /// As in NiFi, the client that made the last change need not know its number.
    pub fn check(&self, item: Item<'_>) -> Result<()> {
        let latest = item.revision();
        match self.version {
            Some(version) if version == latest.version => Ok(()),
            _ if self.client_id.is_some() && self.client_id == latest.client => Ok(()),
            Some(version) => Err(Refusal::conflict(format_args!(
                "The {} {} is at revision {}, and not {version}. Fetch it again.",
                item.words().noun,
                item.id(),
                latest.version
            ))),
            None => Err(Refusal::invalid("A revision with a version must be given.")),
        }
    }
}

impl Naming {
    pub fn apply(self, identity: &mut Identity) -> Result<()> {
        if self.name.as_ref().is_some_and(|name| name.trim().is_empty() && identity.name != name.as_str()) {
            return Err(Refusal::invalid("A name cannot be blank."));
        }
        set(&mut identity.name, self.name);
        set_or_clear(&mut identity.comments, self.comments);
        identity.position = self.position.map(Point::from).or(identity.position);
        Ok(())
    }
}

pub fn set<T>(setting: &mut T, given: Option<impl Into<T>>) {
    if let Some(given) = given {
        *setting = given.into();
    }
}

/// An empty text unsets it.
pub fn set_or_clear(setting: &mut Option<Text>, given: Option<impl Into<Text>>) {
    set(setting, given.map(|given| Some(given.into()).filter(|text| !text.is_empty())));
}

pub fn choice<C: Choice>(word: &str) -> Result<C> {
    C::parse(word).ok_or_else(|| {
        let words: Vec<_> = C::ALL.iter().map(|choice| choice.nifi_word()).collect();
        Refusal::invalid(format_args!("`{word}` is not one of {}.", words.join(", ")))
    })
}

pub fn set_choice<C: Choice>(setting: &mut C, given: Option<String>) -> Result<()> {
    set(setting, given.as_deref().map(choice::<C>).transpose()?);
    Ok(())
}

/// Without blanks or repeats, in their order.
pub fn distinct(names: Vec<String>) -> Vec<Text> {
    let mut seen = std::collections::HashSet::new();
    names.into_iter().filter(|name| !name.is_empty() && seen.insert(name.clone())).map(Text::from).collect()
}

/// A count in a reply. One that a parameter gives is left out, so that a client that sends the reply back keeps it.
pub fn number(text: &str) -> Option<u64> {
    text.trim().parse().ok()
}

pub fn point(point: Option<Point>) -> Value {
    let Point { x, y } = point.unwrap_or_default();
    json!({ "x": f64::from(x), "y": f64::from(y) })
}

pub fn texts(texts: &[Text]) -> Vec<&str> {
    texts.iter().map(Text::as_str).collect()
}

/// The fields of several objects.
pub fn joined<const N: usize>(parts: [Value; N]) -> Value {
    let fields = |part| if let Value::Object(fields) = part { Some(fields) } else { None };
    Value::Object(parts.into_iter().filter_map(fields).flatten().collect())
}
