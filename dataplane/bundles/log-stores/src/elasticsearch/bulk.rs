//! The lines of a bulk request.

use penstock_api::{Choice, Error, Result};
use serde_json::{Map, Value, json};

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Operation {
    /// Adds the document, or replaces the one with its id.
    #[choice("index")]
    Index,
    /// Adds it, unless its id is taken.
    #[choice("create")]
    Create,
    /// Changes the one with its id.
    #[choice("update")]
    Update,
    /// Changes that one, or else adds it.
    #[choice("upsert")]
    Upsert,
    /// Deletes that one.
    #[choice("delete")]
    Delete,
}

/// What is to be done with a document. Empty texts count as absent.
#[derive(Clone)]
pub struct Action {
    pub operation: Operation,
    pub index: String,
    pub mapping_type: String,
    pub id: String,
    pub script: Option<Value>,
    pub is_scripted_upsert: bool,
    pub templates: Option<Value>,
    /// Such as `routing`.
    pub members: Vec<(String, String)>,
}

impl Action {
    /// The document is JSON on one line. What would make the cluster refuse the whole request is an error here.
    pub fn lines(&self, document: &[u8]) -> Result<Vec<u8>> {
        const MAX_ID_BYTES: usize = 512;
        if self.index.is_empty() {
            return Err(Error::data("a document has no index"));
        }
        if self.id.len() > MAX_ID_BYTES {
            return Err(Error::data("a document's id has more than 512 bytes"));
        }
        if self.id.is_empty() && !matches!(self.operation, Operation::Index | Operation::Create) {
            return Err(Error::data(format_args!("a document has no id, which `{}` needs", self.operation)));
        }
        let own = [("_index", &self.index), ("_type", &self.mapping_type), ("_id", &self.id)];
        let members = self.members.iter().map(|(name, value)| (name.as_str(), value)).chain(own);
        let mut about: Map<_, _> =
            members.filter(|it| !it.1.is_empty()).map(|(name, value)| (name.into(), json!(value))).collect();
        about.extend(self.templates.clone().map(|templates| ("dynamic_templates".into(), templates)));
        let verb = if self.operation == Operation::Upsert { "update".into() } else { self.operation.to_string() };
        let mut lines = format!("{}\n", json!({ verb: about })).into_bytes();
        let wrapped = |before: &str| [before.as_bytes(), document, b"}\n"].concat();
        lines.extend(match (self.operation, &self.script) {
            (Operation::Index | Operation::Create, _) => [document, b"\n"].concat(),
            (Operation::Update, None) => wrapped(r#"{"doc":"#),
            (Operation::Upsert, None) => wrapped(r#"{"doc_as_upsert":true,"doc":"#),
            (Operation::Update, Some(script)) => format!("{}\n", json!({ "script": script })).into_bytes(),
            (Operation::Upsert, Some(script)) => {
                wrapped(&format!(r#"{{"script":{script},"scripted_upsert":{},"upsert":"#, self.is_scripted_upsert))
            }
            (Operation::Delete, _) => vec![],
        });
        Ok(lines)
    }
}

/// A script or templates, from text. Empty text and an empty object are none.
pub fn object(text: &str, what: &str) -> Result<Option<Value>> {
    if text.trim().is_empty() {
        return Ok(None);
    }
    let members: Map<_, _> = serde_json::from_str(text)
        .map_err(|error| Error::from(error).context(format_args!("{what} must be an object in JSON")))?;
    Ok((!members.is_empty()).then_some(members.into()))
}

/// Removes the members that are null or empty, at every depth.
pub fn prune(value: &mut Value) {
    match value {
        Value::Object(members) => members.retain(|_, member| {
            let is_empty = match &*member {
                Value::String(text) => text.is_empty(),
                Value::Array(items) => items.is_empty(),
                Value::Object(members) => members.is_empty(),
                other => other.is_null(),
            };
            prune(member);
            !is_empty
        }),
        Value::Array(items) => items.iter_mut().for_each(prune),
        _ => {}
    }
}
