//! An XPath expression, checked as far as it can be without a document.

use penstock_api::expression::java_regex::Regex;
use penstock_api::{Fault, Property, Result, Source, ValueKind, ValueSpec};
use uppsala::{Document, XPathEvaluator, XPathValue};

pub struct XPath {
    text: String,
    /// It keeps the expression compiled.
    evaluator: XPathEvaluator,
}

/// The words that may come before a parenthesis in XPath 1.0.
const CALLABLE: &str = "and or div mod comment node processing-instruction text boolean ceiling concat contains count \
    false floor id lang last local-name name namespace-uri normalize-space not number position round starts-with \
    string string-length substring substring-after substring-before sum translate true";

/// A literal, an axis, or a name with its prefix and the parenthesis after it.
const TOKEN: &str =
    r#"'[^']*'|"[^"]*"|[\p{L}-]+\s*::|(?:(\*|[\p{L}_][\p{L}\d._-]*):)?(\*|[\p{L}_][\p{L}\p{M}\d._-]*)(\s*\()?"#;

/// Syntax that only later versions have.
const LATER: &str =
    r"\$|\|\||=>|![^=]|/\s*\(|/\s*[\w-]+\(|\s(?:eq|ne|lt|le|gt|ge|to|is|as|of|idiv|union|intersect|except)\s";

impl XPath {
    pub fn evaluate(&self, document: &Document) -> Result<XPathValue> {
        Ok(self.evaluator.evaluate(document, document.root(), &self.text)?)
    }
}

impl Property for XPath {
    const VALUE: ValueSpec = ValueSpec::plain(ValueKind::Text);

    fn parse(source: &Source<'_>) -> Result<XPath, Fault> {
        let mut evaluator = XPathEvaluator::new().with_max_node_visits(50_000_000);
        evaluator.add_namespace("xml", "http://www.w3.org/XML/1998/namespace");
        let path = XPath { text: respell(source.text)?, evaluator };
        match path.evaluate(&Document::new()) {
            Ok(_) => Ok(path),
            Err(error) if Regex::new(LATER).and_then(|later| later.is_found(source.text)) == Ok(true) => {
                Err(Fault::unsupported(format_args!("it is not XPath 1.0: {error}")))
            }
            Err(error) => Err(Fault::invalid(error)),
        }
    }
}

/// Spells out each `*:name`. It also checks prefixes and functions, which the evaluator does only on reaching them.
fn respell(text: &str) -> Result<String, Fault> {
    let (tokens, mut out, mut done) = (Regex::new(TOKEN).expect("valid"), String::new(), 0);
    for token in tokens.captures_iter(text) {
        let token = token.map_err(Fault::invalid)?;
        let is_known = |name| name == "*" || CALLABLE.split(' ').any(|known| known == name);
        match (token.get(1), token.get(2), token.get(3)) {
            (prefix, Some(name), Some(_)) if prefix.is_some() || !is_known(name) => {
                return Err(Fault::unsupported(format_args!("`{})` is not in XPath 1.0", &text[token.range()])));
            }
            (Some("*"), Some(name), _) => {
                out.extend([&text[done..token.range().start], "*[local-name()='", name, "']"]);
                done = token.range().end;
            }
            (Some(prefix), Some(name), _) if prefix != "xml" => {
                return Err(Fault::invalid(format_args!("the prefix `{prefix}` cannot be declared; write `*:{name}`")));
            }
            _ => {}
        }
    }
    Ok(out + &text[done..])
}
