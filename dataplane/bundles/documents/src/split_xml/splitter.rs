//! Checks that XML tokens make a document, and writes those that lie below a depth.

use crate::xml::{DECLARATION, MAX_DEPTH};
use penstock_api::{Error, Result};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{XmlVersion, escape};
use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;

pub struct Splitter {
    depth: usize,
    /// The name of each open element, and how many declarations were in scope before it.
    open: Vec<(String, usize)>,
    /// The `xmlns` attributes in scope, from the outside in.
    declarations: Vec<(String, String)>,
    has_begun: bool,
    has_root: bool,
}

const MAX_DECLARATIONS: usize = 1024;

impl Splitter {
    pub fn new(depth: usize) -> Splitter {
        Splitter { depth, open: vec![], declarations: vec![], has_begun: false, has_root: false }
    }

    /// Says whether the token ends a new document.
    pub fn take(&mut self, event: Event, out: &mut String) -> Result<bool> {
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        match event {
            Event::Start(tag) => self.start(&tag, out)?,
            Event::Empty(tag) => return self.start(&tag, out).and_then(|()| self.end(tag.name().into_inner(), out)),
            Event::End(tag) => return self.end(tag.name().into_inner(), out),
            Event::Text(text) if self.open.is_empty() && text.trim_ascii().is_empty() => {}
            Event::Text(text) if text.contains("]]>") => return Err(malformed("`]]>` ends no CDATA")),
            Event::Text(text) => self.text(&text.xml10_content(), out)?,
            Event::CData(text) => self.text(&text.xml10_content(), out)?,
            Event::GeneralRef(name) => match (name.resolve_char_ref()?, escape::resolve_xml_entity(&name)) {
                (Some(character), _) => self.text(character.encode_utf8(&mut [0; 4]), out)?,
                (_, Some(text)) => self.text(text, out)?,
                _ => return Err(malformed(format_args!("the entity `{:.100}` is not known", &*name))),
            },
            Event::DocType(_) => return Err(Error::data("the XML has a document type, which is not allowed")),
            Event::Decl(_) if !is_first => return Err(malformed("its declaration is not at the very start")),
            Event::Decl(_) | Event::Comment(_) | Event::PI(_) | Event::Eof => {}
        }
        Ok(false)
    }

    /// Takes a U+FEFF, which inside an element is text.
    pub fn mark(&self, out: &mut String) {
        out.extend((self.open.len() > self.depth).then_some('\u{feff}'));
    }

    pub fn finish(&self) -> Result<()> {
        match self.open.last() {
            Some((name, _)) => Err(malformed(format_args!("<{name:.100}> is not closed"))),
            None if self.has_root => Ok(()),
            None => Err(malformed("it has no root element")),
        }
    }

    fn start(&mut self, tag: &BytesStart, out: &mut String) -> Result<()> {
        if self.open.is_empty() && std::mem::replace(&mut self.has_root, true) {
            return Err(malformed("it has more than one root element"));
        }
        let (name, outer, mut attributes) = (tag.name().into_inner(), self.declarations.len(), vec![]);
        // The parser's own check for repeats takes quadratic time.
        let mut seen = HashSet::new();
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(malformed)?;
            let (key, value) = (attribute.key.into_inner(), attribute.normalized_value(XmlVersion::Implicit1_0)?);
            if !seen.insert(key) || attribute.value.contains('<') {
                return Err(malformed(format_args!("the attribute `{key:.100}` comes twice, or holds a `<`")));
            }
            check_characters(&value)?;
            if key == "xmlns" || key.starts_with("xmlns:") {
                self.declarations.push((key.into(), value.to_string()));
            }
            attributes.push((key, value));
        }
        if self.open.len() == MAX_DEPTH || self.declarations.len() > MAX_DECLARATIONS {
            let limits = format_args!("{MAX_DEPTH} nested elements or {MAX_DECLARATIONS} namespaces in scope");
            return Err(Error::data(format_args!("the XML is past the limit of {limits}")));
        }
        seen.iter().chain([&name]).try_for_each(|name| self.check_name(name))?;
        self.open.push((name.into(), outer));
        if self.open.len() > self.depth {
            let is_top = self.open.len() == self.depth + 1;
            let in_scope = self.declarations.iter().filter(|(key, _)| is_top && !seen.contains(&**key));
            let inherited = BTreeMap::from_iter(in_scope.map(|(key, uri)| (&**key, &**uri)));
            out.extend([if is_top { DECLARATION } else { "" }, "<", name]);
            for (key, value) in attributes.iter().map(|(key, value)| (*key, &**value)).chain(inherited) {
                out.extend([" ", key, "=\"", &escape::escape(value), "\""]);
            }
            out.push('>');
        }
        Ok(())
    }

    fn end(&mut self, name: &str, out: &mut String) -> Result<bool> {
        let Some((_, outer)) = self.open.pop().filter(|(open, _)| open == name) else {
            return Err(malformed(format_args!("</{name:.100}> does not close the open element")));
        };
        self.declarations.truncate(outer);
        if self.open.len() >= self.depth {
            out.extend(["</", name, ">"]);
        }
        Ok(self.open.len() == self.depth)
    }

    fn text(&self, text: &str, out: &mut String) -> Result<()> {
        if self.open.is_empty() {
            return Err(malformed("it has text outside the root element"));
        }
        if self.open.len() > self.depth {
            out.push_str(&escape::escape(text));
        }
        check_characters(text)
    }

    fn check_name(&self, name: &str) -> Result<()> {
        let is_letter = |c: char| c.is_ascii_alphabetic() || c == '_' || !c.is_ascii();
        let is_word = |word: &str| {
            word.starts_with(is_letter) && word.chars().all(|c| is_letter(c) || matches!(c, '0'..='9' | '-' | '.'))
        };
        let is_declared = |prefix| self.declarations.iter().any(|(key, _)| key.strip_prefix("xmlns:") == Some(prefix));
        match name.split_once(':') {
            _ if !name.splitn(2, ':').all(is_word) => Err(malformed(format_args!("`{name:.100}` is not a name"))),
            Some((prefix, _)) if !matches!(prefix, "xml" | "xmlns") && !is_declared(prefix) => {
                Err(malformed(format_args!("the prefix `{prefix:.100}` is not declared")))
            }
            _ => Ok(()),
        }
    }
}

fn check_characters(text: &str) -> Result<()> {
    let control = text.bytes().find(|byte| *byte < b' ' && !matches!(byte, b'\t' | b'\n' | b'\r'));
    control.map_or(Ok(()), |byte| Err(malformed(format_args!("it holds the control character {byte:#04x}"))))
}

fn malformed(cause: impl Display) -> Error {
    Error::data(format_args!("the XML is not well-formed: {cause}"))
}
