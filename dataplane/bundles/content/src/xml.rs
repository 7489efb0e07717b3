//! A small XML document as a tree. A document type is passed over, so no entity is defined or fetched.

use penstock_api::{Error, Result};
use quick_xml::events::Event;
use quick_xml::{Reader, XmlVersion, escape};

#[derive(Default)]
pub struct Element {
    pub name: String,
    pub text: String,
    attributes: Vec<(String, String)>,
    children: Vec<Element>,
}

impl Element {
    /// The root element.
    pub fn parse(source: &str) -> Result<Element> {
        const MAX_DEPTH: usize = 32;
        const MAX_ELEMENTS: usize = 50_000;
        let (mut reader, mut open, mut count) = (Reader::from_str(source), vec![Element::default()], 0);
        reader.config_mut().expand_empty_elements = true;
        loop {
            let depth = open.len();
            let current = open.last_mut().expect("the document is never closed");
            match reader.read_event()? {
                Event::Start(_) if depth > MAX_DEPTH || count == MAX_ELEMENTS => {
                    return Err(Error::data("the XML has too many elements, or nests them too deeply"));
                }
                Event::Start(start) => {
                    let mut element = Element { name: start.local_name().into_inner().into(), ..Element::default() };
                    for attribute in start.attributes() {
                        let attribute = attribute?;
                        let value = attribute.normalized_value(XmlVersion::Implicit1_0)?.into_owned();
                        element.attributes.push((attribute.key.into_inner().into(), value));
                    }
                    open.push(element);
                    count += 1;
                }
                Event::End(_) if depth > 1 => {
                    let closed = open.pop().expect("just seen");
                    if depth == 2 {
                        return Ok(closed);
                    }
                    open[depth - 2].children.push(closed);
                }
                Event::Text(text) => current.text.push_str(&text),
                Event::CData(text) => current.text.push_str(&text),
                Event::GeneralRef(name) => match (name.resolve_char_ref()?, escape::resolve_xml_entity(&name)) {
                    (Some(character), _) => current.text.push(character),
                    (_, Some(text)) => current.text.push_str(text),
                    _ => return Err(Error::data(format_args!("the XML entity `{}` is not known", &*name))),
                },
                Event::End(_) | Event::Eof => return Err(Error::data("the XML has no whole root element")),
                _ => {}
            }
        }
    }

    pub fn get(&self, attribute: &str) -> Option<&str> {
        self.attributes.iter().find(|(name, _)| name == attribute).map(|(_, value)| &**value)
    }

    pub fn children(&self, name: &str) -> impl Iterator<Item = &Element> {
        self.children.iter().filter(move |child| child.name == name)
    }
}
