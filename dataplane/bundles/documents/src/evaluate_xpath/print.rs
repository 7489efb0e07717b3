//! Writes one node as a document, laid out as NiFi does it.

use crate::xml::DECLARATION;
use penstock_api::{Error, Result};
use std::collections::BTreeMap;
use uppsala::{Document, Element, NodeId, NodeKind};

const INDENT: usize = 3;
/// Attributes that need more room than this get a line each.
const WIDTH: usize = 80;

pub fn standalone(document: &Document, node: NodeId) -> Result<String> {
    let mut printer = Printer { document, top: node, out: DECLARATION.into() };
    match document.node_kind(node) {
        Some(NodeKind::Attribute(..)) => {
            return Err(Error::data("an attribute cannot be a document; set `Return Type` to `string`"));
        }
        Some(NodeKind::Text(_) | NodeKind::CData(_)) => printer.node(node, None),
        kind => {
            let nodes = if matches!(kind, Some(NodeKind::Document)) { document.children(node) } else { vec![node] };
            printer.lines(nodes.into_iter(), 0);
            printer.out.push('\n');
        }
    }
    Ok(printer.out)
}

struct Printer<'d> {
    document: &'d Document<'d>,
    top: NodeId,
    out: String,
}

impl Printer<'_> {
    /// Markup starts a line unless it follows text. Says whether the last was markup.
    fn lines(&mut self, nodes: impl Iterator<Item = NodeId>, depth: usize) -> bool {
        let mut follows_markup = true;
        for node in nodes {
            match self.document.text_content(node) {
                Some(text) if text.trim_ascii().is_empty() => continue,
                None if follows_markup => self.break_line(INDENT * depth),
                text => follows_markup = text.is_none(),
            }
            self.node(node, Some(depth));
        }
        follows_markup
    }

    /// With no depth, white space stays as it is.
    fn node(&mut self, node: NodeId, depth: Option<usize>) {
        match self.document.node_kind(node) {
            Some(NodeKind::Text(text) | NodeKind::CData(text)) => self.escape(text, false),
            Some(NodeKind::Comment(text)) => self.out.extend(["<!--", text, "-->"]),
            Some(NodeKind::ProcessingInstruction(instruction)) => {
                let data = instruction.data.as_deref().unwrap_or_default();
                self.out.extend(["<?", &instruction.target, if data.is_empty() { "" } else { " " }, data, "?>"]);
            }
            Some(NodeKind::Element(element)) => self.element(node, element, depth),
            _ => {}
        }
    }

    fn element(&mut self, node: NodeId, element: &Element, depth: Option<usize>) {
        let (document, name) = (self.document, element.name.prefixed_name());
        self.out.extend(["<", &name]);
        self.attributes(node, element, depth.map(|depth| INDENT * depth + name.chars().count() + 2));
        if document.first_child(node).is_none() {
            return self.out.push_str("/>");
        }
        self.out.push('>');
        let keeps_space =
            element.attributes.iter().any(|it| it.name.prefixed_name() == "xml:space" && it.value == "preserve");
        let is_all_text = document.children_iter(node).all(|child| document.text_content(child).is_some());
        match depth.filter(|_| !keeps_space && !is_all_text) {
            Some(depth) if self.lines(document.children_iter(node), depth + 1) => self.break_line(INDENT * depth),
            Some(_) => {}
            None => document.children_iter(node).for_each(|child| self.node(child, None)),
        }
        self.out.extend(["</", &name, ">"]);
    }

    /// Namespaces come first, and both they and the attributes by name. The top element declares all that are in scope.
    fn attributes(&mut self, node: NodeId, element: &Element, column: Option<usize>) {
        let (document, mut all) = (self.document, BTreeMap::new());
        let scope = std::iter::successors(Some(node), |inner| document.parent(*inner).filter(|_| node == self.top));
        for (prefix, uri) in
            scope.filter_map(|node| document.element(node)).flat_map(|element| &element.namespace_declarations)
        {
            all.entry((false, if prefix.is_empty() { "xmlns".into() } else { format!("xmlns:{prefix}") }))
                .or_insert(uri);
        }
        all.extend(element.attributes.iter().map(|it| ((true, it.name.prefixed_name().into_owned()), &it.value)));
        let width: usize = all
            .iter()
            .map(|((is_plain, name), value)| name.len() + value.chars().count() + if *is_plain { 8 } else { 4 })
            .sum();
        for (place, ((_, name), value)) in all.into_iter().enumerate() {
            match column.filter(|_| place > 0 && width > WIDTH) {
                Some(column) => self.break_line(column),
                None => self.out.push(' '),
            }
            self.out.extend([&name, "=\""]);
            self.escape(value, true);
            self.out.push('"');
        }
    }

    fn escape(&mut self, text: &str, is_attribute: bool) {
        for c in text.chars() {
            match c {
                '<' => self.out.push_str("&lt;"),
                '>' => self.out.push_str("&gt;"),
                '&' => self.out.push_str("&amp;"),
                '\r' => self.out.push_str("&#xD;"),
                '"' if is_attribute => self.out.push_str("&#34;"),
                '\n' if is_attribute => self.out.push_str("&#xA;"),
                '\t' if is_attribute => self.out.push_str("&#x9;"),
                _ => self.out.push(c),
            }
        }
    }

    fn break_line(&mut self, column: usize) {
        self.out.push('\n');
        self.out.extend(std::iter::repeat_n(' ', column));
    }
}
