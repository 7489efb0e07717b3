//! Parses only the members that some paths can reach, which spares building the rest.

use super::JsonPath;
use super::grammar::Segment;
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use std::fmt;

/// The members of an object that matter, or `None` if all of the value does.
#[derive(Clone, Debug)]
pub struct Selection(Option<Vec<(String, Selection)>>);

impl Selection {
    pub const ALL: Selection = Selection(None);

    pub fn of<'p>(paths: impl IntoIterator<Item = &'p JsonPath>) -> Selection {
        let mut root = Selection(Some(Vec::new()));
        for path in paths {
            // A filter or a function's argument may look anywhere in the document.
            let looks_around = path.source.rfind('$').is_some_and(|at| at > 0);
            root.add(if looks_around { &[] } else { &path.path.segments });
        }
        root
    }

    pub(super) fn parse(&self, text: &str) -> Result<Value, serde_json::Error> {
        self.deserialize(&mut serde_json::Deserializer::from_str(text))
    }

    fn add(&mut self, segments: &[Segment]) {
        match (&mut self.0, segments) {
            (Some(members), [Segment::Members(names), rest @ ..]) if let [name] = &names[..] => {
                let place = members.iter().position(|member| member.0 == *name).unwrap_or_else(|| {
                    members.push((name.clone(), Selection(Some(Vec::new()))));
                    members.len() - 1
                });
                members[place].1.add(rest);
            }
            _ => self.0 = None,
        }
    }
}

impl<'de> DeserializeSeed<'de> for &Selection {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        match &self.0 {
            None => Value::deserialize(input),
            Some(members) => input.deserialize_any(Members(members)),
        }
    }
}

/// Makes `false` of an array or a scalar, since no member can be found in it either way.
struct Members<'s>(&'s [(String, Selection)]);

macro_rules! pass_over {
    ($($method:ident: $scalar:ty),*) => {$(
        fn $method<E: Error>(self, _: $scalar) -> Result<Value, E> {
            Ok(Value::Bool(false))
        }
    )*};
}

impl<'de> Visitor<'de> for Members<'_> {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let mut kept = Map::with_capacity(self.0.len());
        while let Some(member) = input.next_key_seed(Name(self.0))? {
            match member {
                Some((name, inner)) => _ = kept.insert(name.clone(), input.next_value_seed(inner)?),
                None => _ = input.next_value::<IgnoredAny>()?,
            }
        }
        Ok(kept.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, input: A) -> Result<Value, A::Error> {
        IgnoredAny.visit_seq(input).map(|_| Value::Bool(false))
    }

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    pass_over!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);
}

/// Looks a key up without copying it.
struct Name<'s>(&'s [(String, Selection)]);

impl<'de, 's> DeserializeSeed<'de> for Name<'s> {
    type Value = Option<&'s (String, Selection)>;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Self::Value, D::Error> {
        input.deserialize_str(self)
    }
}

impl<'s> Visitor<'_> for Name<'s> {
    type Value = Option<&'s (String, Selection)>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a key")
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<Self::Value, E> {
        Ok(self.0.iter().find(|member| member.0 == name))
    }
}
