//! Takes the elements that are records from a document, one at a time.
//!
//! An element becomes its text, or a map of its attributes and children, in which a name that repeats has an array.

use crate::window::Window;
use indexmap::IndexMap;
use penstock_api::{Error, Result};
use penstock_record::{MAX_DEPTH, MAX_FIELDS, Pull, Value};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion, escape};
use std::fmt::Display;

#[derive(Clone)]
pub struct Naming {
    /// `None` if attributes are left out.
    pub attribute_prefix: Option<String>,
    pub content: Option<String>,
}

pub struct Elements {
    naming: Naming,
    is_array: bool,
    place: Place,
}

enum Place {
    Before,
    /// In the root of that name, whose children are the records.
    Inside(String),
    After,
}

type Members = IndexMap<String, Vec<Value>>;

impl Elements {
    pub fn new(naming: Naming, is_array: bool) -> Elements {
        Elements { naming, is_array, place: Place::Before }
    }

    pub fn pull(&mut self, window: &mut Window, mut take: impl FnMut(Value) -> Result<()>) -> Result<Pull> {
        loop {
            let (mut reader, rest) = (Reader::from_str(window.rest()), window.rest());
            reader.config_mut().allow_unmatched_ends = true;
            let outcome = self.step(&mut reader);
            // The parser passes over a U+FEFF at its start without counting it.
            let at = reader.buffer_position() as usize + if rest.starts_with('\u{feff}') { 3 } else { 0 };
            match outcome {
                // Whatever comes near the end may go on, or may be bad only because it is cut.
                _ if at + "<![CDATA[".len() >= rest.len() && !window.is_last() => return Ok(Pull::NeedsInput),
                Ok(_) if at == 0 && !rest.is_empty() => return Err(window.locate(0, malformed("it cannot be read"))),
                Ok((place, element)) => {
                    let (has_ended, is_record) = (rest.is_empty(), element.is_some());
                    element.map_or(Ok(()), &mut take).map_err(|error| window.locate(0, error))?;
                    window.consume(at);
                    self.place = place.unwrap_or(std::mem::replace(&mut self.place, Place::After));
                    if has_ended || is_record {
                        return Ok(if is_record { Pull::Record } else { Pull::End });
                    }
                }
                Err(error) => return Err(window.locate(at.min(rest.len()), error)),
            }
        }
    }

    /// Reads one token or one record, and gives the new place if that has changed.
    fn step(&self, reader: &mut Reader<&[u8]>) -> Result<(Option<Place>, Option<Value>)> {
        Ok(match (next(reader)?, &self.place) {
            (Event::Start(tag), Place::Before) if self.is_array => {
                (Some(Place::Inside(tag.name().into_inner().into())), None)
            }
            (Event::Empty(_), Place::Before) if self.is_array => (Some(Place::After), None),
            (Event::Start(_) | Event::Empty(_), Place::After) => {
                return Err(malformed("it has more than one root element"));
            }
            (event @ (Event::Start(_) | Event::Empty(_)), place) => {
                (matches!(place, Place::Before).then_some(Place::After), Some(self.element(&event, reader, 0)?))
            }
            (Event::End(tag), Place::Inside(root)) if tag.name().into_inner() == root => (Some(Place::After), None),
            (Event::End(tag), _) => {
                return Err(malformed(format_args!("</{:.100}> closes nothing", tag.name().into_inner())));
            }
            (Event::Eof, Place::Before) => return Err(malformed("it has no root element")),
            (Event::Eof, Place::Inside(root)) => return Err(malformed(format_args!("<{root:.100}> is not closed"))),
            (Event::Text(text), Place::Before | Place::After) if !text.trim_ascii().is_empty() => {
                return Err(malformed("it has text outside the root element"));
            }
            _ => (None, None),
        })
    }

    fn element(&self, start: &Event, reader: &mut Reader<&[u8]>, depth: usize) -> Result<Value> {
        let (Event::Start(tag) | Event::Empty(tag)) = start else { unreachable!("the caller has seen a tag") };
        if depth >= MAX_DEPTH / 2 {
            return Err(Error::data(format_args!("the XML nests more than {} deep", MAX_DEPTH / 2)));
        }
        let (mut members, mut text) = (self.attributes(tag)?, String::new());
        let mut is_open = matches!(start, Event::Start(_));
        while is_open {
            match next(reader)? {
                ref event @ (Event::Start(ref child) | Event::Empty(ref child)) => {
                    add(&mut members, child.local_name().into_inner(), self.element(event, reader, depth + 1)?)?;
                }
                Event::Text(piece) => text.push_str(&piece.xml10_content()),
                Event::CData(piece) => text.push_str(&piece.xml10_content()),
                Event::GeneralRef(name) => match (name.resolve_char_ref()?, escape::resolve_xml_entity(&name)) {
                    (Some(character), _) => text.push(character),
                    (_, Some(known)) => text.push_str(known),
                    _ => return Err(malformed(format_args!("`&{:.100};` is not one of XML's own entities", &*name))),
                },
                Event::End(_) => is_open = false,
                Event::Eof => return Err(malformed(format_args!("<{:.100}> is not closed", tag.name().into_inner()))),
                _ => {}
            }
        }
        let text = (!text.trim().is_empty()).then_some(Value::Text(text));
        if members.is_empty() && depth > 0 {
            return Ok(text.into());
        }
        if let Some((name, text)) = self.naming.content.as_ref().zip(text) {
            add(&mut members, name, text)?;
        }
        let single = |mut values: Vec<Value>| if values.len() == 1 { values.remove(0) } else { Value::Array(values) };
        Ok(Value::Map(members.into_iter().map(|(name, values)| (name, single(values))).collect()))
    }

    fn attributes(&self, tag: &BytesStart) -> Result<Members> {
        let mut members = Members::new();
        let Some(prefix) = &self.naming.attribute_prefix else { return Ok(members) };
        // The parser's check for repeats takes quadratic time.
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(malformed)?;
            if attribute.key.as_namespace_binding().is_none() {
                let value = Value::Text(attribute.normalized_value(XmlVersion::Implicit1_0)?.into_owned());
                add(&mut members, &[prefix, attribute.key.local_name().into_inner()].concat(), value)?;
            }
        }
        Ok(members)
    }
}

fn add(members: &mut Members, name: &str, value: Value) -> Result<()> {
    match members.get_mut(name) {
        Some(values) => values.push(value),
        None => _ = members.insert(name.into(), vec![value]),
    }
    let too_many = || Error::data(format_args!("an element has more than {MAX_FIELDS} different children"));
    (members.len() <= MAX_FIELDS).then_some(()).ok_or_else(too_many)
}

fn next<'t>(reader: &mut Reader<&'t [u8]>) -> Result<Event<'t>> {
    reader.read_event().map_err(|error| malformed(Error::from(error)))
}

fn malformed(cause: impl Display) -> Error {
    Error::data(format_args!("the XML is not well-formed: {cause:.200}", cause = cause.to_string()))
}
