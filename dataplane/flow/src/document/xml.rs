//! XML as a tree: an element with children or attributes is a map, and any other is its text.

use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion, escape};

use super::{Cursor, Entry, Node, Unreadable, Value, check_size};
use crate::{Place, Text};

/// The root element. A document type is refused, so no entity is ever defined or fetched.
pub fn parse(source: &str) -> Result<Entry, Unreadable> {
    let mut reader = Reader::from_str(source);
    reader.config_mut().expand_empty_elements = true;
    let mut cursor = Cursor::new(source);
    let (mut open, mut root, mut nodes) = (Vec::<Element>::new(), None, 0);
    loop {
        let at = cursor.place(reader.buffer_position() as usize);
        let unreadable = |cause: &dyn std::fmt::Display| Unreadable::new(at, format!("cannot read the XML: {cause}"));
        let mut append = |text: &str| match open.last_mut() {
            Some(element) => {
                element.text.push_str(text);
                Ok(())
            }
            None if text.trim().is_empty() => Ok(()),
            None => Err(unreadable(&"there is text outside the root element")),
        };
        match reader.read_event().map_err(|error| unreadable(&error))? {
            Event::Start(_) if root.is_some() => return Err(unreadable(&"there is a second root element")),
            Event::Start(start) => {
                let element = Element::new(&start, at).map_err(|error| unreadable(&error))?;
                nodes += 1 + element.children.len();
                check_size(open.len(), nodes, at)?;
                open.push(element);
            }
            Event::End(_) => {
                let closed = open.pop().map(Element::close);
                match open.last_mut() {
                    Some(parent) => parent.children.extend(closed),
                    None => root = closed,
                }
            }
            Event::Text(text) => append(&text)?,
            Event::CData(text) => append(&text)?,
            Event::GeneralRef(name) => {
                append(&entity(&name).ok_or_else(|| unreadable(&format_args!("`&{};` is not known", &*name)))?)?;
            }
            Event::DocType(_) => return Err(unreadable(&"a flow may not have a DOCTYPE; remove it")),
            Event::Eof => return root.ok_or_else(|| unreadable(&"it ends before its root element does")),
            _ => {}
        }
    }
}

struct Element {
    name: Text,
    text: String,
    children: Vec<Entry>,
}

impl Element {
    fn new(start: &BytesStart, at: Place) -> quick_xml::Result<Self> {
        let mut children = Vec::new();
        for attribute in start.attributes() {
            let attribute = attribute?;
            let name: &str = attribute.key.as_ref();
            if !name.starts_with("xmlns") && !name.starts_with("xsi:") {
                let value = Value::Scalar(attribute.normalized_value(XmlVersion::Implicit1_0)?.into_owned());
                children.push((Text::new(name, at), Node { at, value }));
            }
        }
        Ok(Self { name: Text::new(start.local_name().into_inner(), at), text: String::new(), children })
    }

    fn close(self) -> Entry {
        let at = self.name.at;
        let value = if self.children.is_empty() { Value::Scalar(self.text) } else { Value::Map(self.children) };
        (self.name, Node { at, value })
    }
}

fn entity(name: &BytesRef) -> Option<String> {
    let character = name.resolve_char_ref().ok()?.map(String::from);
    character.or_else(|| escape::resolve_xml_entity(name).map(str::to_owned))
}
