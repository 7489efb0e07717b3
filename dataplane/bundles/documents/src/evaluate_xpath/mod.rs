mod expression;
mod print;

use crate::destination::Destination;
use crate::{whole, xml};
use expression::XPath;
use penstock_api::{
    Charset, Choice, Component, Context, Dynamic, Error, Fault, FlowFile, Processor, Relationship, Result,
};
use penstock_text::findings::Findings;
use std::sync::Arc;
use uppsala::{Document, NodeKind, Parser, XPathValue, XmlError};

/// Puts what XPath expressions find into attributes, or in place of the content.
///
/// It has XPath 1.0, and `*:name` for a name in any namespace. NiFi has XPath 3.1: the rest of that is refused, and
/// numbers are computed and written as in 1.0. A document is at most 64 MB and nests at most 256 deep, and one
/// expression visits at most 50 million nodes.
///
/// Unlike in NiFi, an element that is taken out of a document keeps its default namespace, and a path to an attribute
/// as a `nodeset` sends the FlowFile to `failure`.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.EvaluateXPath", check = EvaluateXPath::prepare)]
pub struct EvaluateXPath {
    /// Where the results go. The content takes exactly one expression.
    #[property("Destination", default = "flowfile-content")]
    destination: Destination,
    /// How a result is written.
    #[property("Return Type", default = "auto-detect")]
    return_type: ReturnType,
    /// Whether a document may have a document type. Nothing outside the document is ever loaded. One that declares
    /// entities still fails, where NiFi would drop their text.
    #[property("Allow DTD", was = "Validate DTD", default = "false")]
    allows_dtd: bool,
    /// An XPath expression, under the name of its attribute.
    #[dynamic]
    paths: Dynamic<XPath>,
    /// FlowFiles that have their results. A `string` that finds nothing is empty.
    matched: Relationship,
    /// FlowFiles in which a `nodeset` finds nothing.
    unmatched: Relationship,
    /// FlowFiles that are not well-formed XML, or in which a `nodeset` finds anything but one node.
    #[relationship("failure", failure)]
    _failure: Relationship,
    #[state]
    search: Option<Arc<Search>>,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum ReturnType {
    /// `string` for attributes, and `nodeset` for the content.
    #[choice("auto-detect")]
    Auto,
    /// The one node that is found, as an indented XML document.
    #[choice("nodeset")]
    Node,
    /// The value, or the text of the first node.
    #[choice("string")]
    Text,
}

struct Search {
    paths: Dynamic<XPath>,
    wants_node: bool,
    allows_dtd: bool,
}

impl Processor for EvaluateXPath {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let search = self.search.as_ref().expect("prepared");
        if self.destination == Destination::Content {
            let Some(text) = whole::run(file, cx, search, Search::content).await? else { return Ok(self.unmatched) };
            file.set_content(cx.content(text.as_bytes()).await?);
        } else {
            let Some(found) = whole::run(file, cx, search, Search::attributes).await? else {
                return Ok(self.unmatched);
            };
            found.set_on(file);
        }
        Ok(self.matched)
    }
}

impl EvaluateXPath {
    fn prepare(&mut self) -> Result<(), Fault> {
        self.destination.check_paths(self.paths.len())?;
        let wants_node = match self.return_type {
            ReturnType::Auto => self.destination == Destination::Content,
            other => other == ReturnType::Node,
        };
        let paths = std::mem::take(&mut self.paths);
        self.search = Some(Arc::new(Search { paths, wants_node, allows_dtd: self.allows_dtd }));
        Ok(())
    }
}

impl Search {
    fn content(&self, bytes: &[u8]) -> Result<Option<String>> {
        self.with_document(bytes, |document| self.find(&self.paths[0], document))
    }

    fn attributes(&self, bytes: &[u8]) -> Result<Option<Findings>> {
        self.with_document(bytes, |document| {
            let mut found = Findings::default();
            for path in &self.paths {
                let Some(text) = self.find(path, document)? else { return Ok(None) };
                found.add(&path.0, &text)?;
            }
            Ok(Some(found).filter(|found| !found.is_empty()))
        })
    }

    fn with_document<T>(&self, bytes: &[u8], work: impl FnOnce(&Document) -> Result<T>) -> Result<T> {
        let text = match xml::charset(bytes)? {
            utf8 if utf8 == Charset::UTF_8 => str::from_utf8(bytes)?.into(),
            other => other.decode(bytes),
        };
        let parse = |knows_namespaces| {
            let parser = Parser::with_namespace_aware(knows_namespaces).with_max_depth(xml::MAX_DEPTH as u32);
            parser
                .with_forbid_dtd(!self.allows_dtd)
                .with_forbid_entities(true)
                .parse(text.trim_start_matches('\u{feff}'))
        };
        let parsed = match parse(true) {
            // NiFi does not mind a prefix that is not declared.
            Err(XmlError::Namespace(_)) => parse(false),
            other => other,
        };
        let mut document = parsed.map_err(|error| Error::data(error).context("the XML cannot be read"))?;
        if document.has_any_misc_kind(false, false, true) {
            join_text(&mut document);
        }
        document.prepare_xpath();
        work(&document)
    }

    fn find(&self, (name, path): &(String, XPath), document: &Document) -> Result<Option<String>> {
        let outcome = path.evaluate(document).and_then(|value| match value {
            _ if !self.wants_node => Ok(Some(value.to_string_value(document))),
            XPathValue::NodeSet(nodes) => match nodes[..] {
                [] => Ok(None),
                [node] => print::standalone(document, node).map(Some),
                _ => Err(Error::data(format_args!("it finds {} nodes, and a `nodeset` must be one", nodes.len()))),
            },
            _ => Err(Error::data("it gives a value and not a node; set `Return Type` to `string`")),
        });
        outcome.map_err(|error| error.context(format_args!("`{name}`")))
    }
}

/// To XPath, CDATA and the text around it are one node.
fn join_text(document: &mut Document) {
    for node in document.descendants(document.root()) {
        if document.text_content(node).is_none() || document.parent(node).is_none() {
            continue;
        }
        let mut joined = String::new();
        while let Some(next) = document.next_sibling(node)
            && let Some(text) = document.text_content(next)
        {
            joined.push_str(text);
            document.detach(next);
        }
        if let Some(NodeKind::Text(text) | NodeKind::CData(text)) =
            document.node_kind_mut(node).filter(|_| !joined.is_empty())
        {
            text.to_mut().push_str(&joined);
        }
    }
}
