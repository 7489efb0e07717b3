use crate::destination::Destination;
use crate::query::{NullText, Path, Query};
use crate::whole;
use penstock_api::expression::json_path::PathError;
use penstock_api::{
    Choice, Component, Context, DataSize, Dynamic, Error, Fault, FlowFile, Processor, Relationship, Result,
};
use penstock_text::findings::Findings;
use std::sync::Arc;

/// Puts what JSON paths find into attributes, or in place of the content.
///
/// A document is at most 64 MB, and what the paths reach nests at most 127 deep. As in NiFi, whatever follows the first
/// value is passed over. Unlike NiFi, it accepts a byte order mark, and a path that cannot be applied, such as the sum
/// of no numbers, sends the FlowFile to `failure`.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.EvaluateJsonPath", check = EvaluateJsonPath::prepare)]
pub struct EvaluateJsonPath {
    /// Where the results go. The content takes exactly one path.
    #[property("Destination", default = "flowfile-content")]
    destination: Destination,
    /// What a result may be.
    #[property("Return Type", default = "auto-detect")]
    return_type: ReturnType,
    /// What a path that finds nothing does to its attribute.
    #[property("Path Not Found Behavior", default = "ignore", when = destination == Destination::Attribute)]
    if_missing: IfMissing,
    /// How a result that is null is written.
    #[property("Null Value Representation", default = "empty string")]
    null_text: NullText,
    /// The longest string that a document may hold.
    #[property("Max String Length", default = "20 MB")]
    max_string: DataSize,
    /// A JSON path, under the name of its attribute.
    #[dynamic]
    paths: Dynamic<Path>,
    /// FlowFiles that have their results.
    matched: Relationship,
    /// FlowFiles whose content was to be replaced, but the path found nothing.
    unmatched: Relationship,
    /// FlowFiles that are not JSON, or in which a path finds an object or an array where a scalar is needed.
    #[relationship("failure", failure)]
    _failure: Relationship,
    #[state]
    search: Option<Arc<Search>>,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum ReturnType {
    /// `scalar` for attributes, and `json` for the content.
    #[choice("auto-detect")]
    Auto,
    /// Any value.
    #[choice("json")]
    Json,
    /// Anything but an object or an array.
    #[choice("scalar")]
    Scalar,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum IfMissing {
    /// It makes it empty, and raises a bulletin.
    #[choice("warn")]
    Warn,
    /// It makes it empty.
    #[choice("ignore")]
    Ignore,
    /// It leaves it as it is.
    #[choice("skip")]
    Skip,
}

struct Search {
    query: Query,
    paths: Dynamic<Path>,
    needs_scalar: bool,
    if_missing: IfMissing,
}

impl Processor for EvaluateJsonPath {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let search = self.search.as_ref().expect("prepared");
        if self.destination == Destination::Content {
            let Some(text) = whole::run(file, cx, search, Search::content).await? else { return Ok(self.unmatched) };
            file.set_content(cx.content(text.as_bytes()).await?);
        } else {
            let (found, warnings) = whole::run(file, cx, search, Search::attributes).await?;
            warnings.into_iter().for_each(|warning| cx.warn(warning));
            found.set_on(file);
        }
        Ok(self.matched)
    }
}

impl EvaluateJsonPath {
    fn prepare(&mut self) -> Result<(), Fault> {
        self.destination.check_paths(self.paths.len())?;
        let query = Query::new(self.paths.iter().map(|(_, path)| path), self.max_string, self.null_text);
        let needs_scalar = match self.return_type {
            ReturnType::Auto => self.destination == Destination::Attribute,
            other => other == ReturnType::Scalar,
        };
        let (paths, if_missing) = (std::mem::take(&mut self.paths), self.if_missing);
        self.search = Some(Arc::new(Search { query, paths, needs_scalar, if_missing }));
        Ok(())
    }
}

impl Search {
    fn content(&self, bytes: &[u8]) -> Result<Option<String>> {
        let mut text = String::new();
        Ok(self.find(&self.paths[0].1, &self.query.parse(bytes)?, &mut text)?.then_some(text))
    }

    fn attributes(&self, bytes: &[u8]) -> Result<(Findings, Vec<String>)> {
        let document = self.query.parse(bytes)?;
        let (mut found, mut warnings, mut text) = (Findings::default(), vec![], String::new());
        for (name, path) in &self.paths {
            text.clear();
            match (self.find(path, &document, &mut text)?, self.if_missing) {
                (false, IfMissing::Skip) => continue,
                (false, IfMissing::Warn) => warnings.push(format!("`{name}`: there is nothing at {}", path.0.as_str())),
                _ => {}
            }
            found.add(name, &text)?;
        }
        Ok((found, warnings))
    }

    /// Appends the result, if there is one.
    fn find(&self, Path(path): &Path, document: &serde_json::Value, out: &mut String) -> Result<bool> {
        let value = match path.read(document) {
            Err(PathError::NotFound) => return Ok(false),
            other => other.map_err(|error| Error::data(error).context(path.as_str()))?,
        };
        if self.needs_scalar && (value.is_array() || value.is_object()) {
            let path = path.as_str();
            return Err(Error::data(format_args!("{path} gives an object or an array; set `Return Type` to `json`")));
        }
        self.query.write(&value, out);
        Ok(true)
    }
}
