use crate::json_schema::{Schema, Version};
use crate::json_schema_registry::JsonSchemaRegistry;
use crate::{json, whole};
use penstock_api::expression::json_path::Reading;
use penstock_api::{
    Attribute, Charset, Choice, Component, Context, DataSize, Error, Expr, Fault, FlowFile, Processor, Relationship,
    Result, Service,
};
use penstock_text::lines::{self, Lines};
use penstock_text::{long_work, resource};
use std::sync::Arc;

/// Checks JSON against a JSON Schema.
///
/// A document is at most 64 MB and nests at most 127 deep. It may have comments. JSON Lines of any size stream, with
/// lines of up to 16 million characters.
///
/// Unlike in NiFi, a schema must be valid for its draft, its `$ref`s cannot lead to other files or URLs, and its
/// patterns cannot look around or refer back. The errors are worded differently, and an empty FlowFile goes to
/// `failure`.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.ValidateJson", routing, check = ValidateJson::prepare)]
pub struct ValidateJson {
    /// Where the schema is.
    #[property("Schema Access Strategy", default = "SCHEMA_CONTENT_PROPERTY")]
    access: Access,
    /// The schema's name in the registry.
    #[property("Schema Name", default = "${schema.name}", when = access == Access::Name)]
    name: Expr,
    /// The service that holds the schemas.
    #[property("JSON Schema Registry", when = access == Access::Name, required)]
    registry: Option<Service<JsonSchemaRegistry>>,
    /// The schema, or the path of a file that holds it. It cannot be a URL.
    #[property("JSON Schema", when = access == Access::Content, required)]
    text: Option<String>,
    /// The draft of a schema that has no `$schema`.
    #[property(
        "JSON Schema Version",
        was = "Schema Version",
        default = "DRAFT_2020_12",
        when = access == Access::Content
    )]
    version: Version,
    /// What the content holds.
    #[property("Input Format", default = "FLOW_FILE")]
    format: Format,
    /// The longest string that a document may hold.
    #[property("Max String Length", default = "20 MB")]
    max_string: DataSize,
    /// FlowFiles that fit the schema.
    valid: Relationship,
    /// FlowFiles that are JSON, but do not fit it.
    invalid: Relationship,
    /// FlowFiles that are not JSON, or name a schema that the registry lacks.
    #[relationship("failure", failure)]
    _failure: Relationship,
    /// Why it does not fit, as `[$/place: cause, ...]`, with at most a hundred causes.
    #[writes("json.validation.errors")]
    errors: Attribute,
    #[state]
    schema: Option<Arc<Schema>>,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Access {
    /// In a registry.
    #[choice("SCHEMA_NAME_PROPERTY", "Schema Name Property")]
    Name,
    /// In JSON Schema.
    #[choice("SCHEMA_CONTENT_PROPERTY", "JSON Schema Property")]
    Content,
}

#[derive(Choice, Clone, Copy)]
enum Format {
    /// One document.
    #[choice("FLOW_FILE", "FlowFile")]
    Document,
    /// A document on each line that is not blank. The first that does not fit decides.
    #[choice("JSON_LINES", "JSON Lines")]
    Lines,
}

impl Processor for ValidateJson {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let schema = match self.access {
            Access::Name => self.registry.as_ref().expect("required").get(&self.name.text(file)?)?,
            Access::Content => self.schema.as_ref().expect("prepared"),
        };
        let complaints = match self.format {
            Format::Document => whole::run(file, cx, schema, self.check()).await?,
            Format::Lines => self.check_lines(schema, file, cx).await?,
        };
        let Some(complaints) = complaints else { return Ok(self.valid) };
        file.set(self.errors, complaints);
        Ok(self.invalid)
    }
}

impl ValidateJson {
    fn prepare(&mut self) -> Result<(), Fault> {
        if let Some(text) = &self.text {
            self.schema = Some(Arc::new(Schema::new(&resource::read(text)?, self.version)?));
        }
        Ok(())
    }

    fn check(&self) -> impl FnOnce(&Schema, &[u8]) -> Result<Option<String>> + use<> {
        let reading = Reading { keeps_long_integers: false, ..json::with_comments(self.max_string) };
        move |schema, bytes| schema.complaints(&json::parse(&json::decode(bytes)?, &reading)?).map_err(Error::retry)
    }

    async fn check_lines(&self, schema: &Arc<Schema>, file: &FlowFile, cx: &Context) -> Result<Option<String>> {
        let mut lines = Lines::new(file.content(), Charset::UTF_8, lines::MAX_LINE_LENGTH);
        while let Some(line) = lines.next().await? {
            if !line.text.trim().is_empty() {
                let outcome = long_work::run(cx, line.text.as_bytes(), schema, self.check()).await;
                if let Some(complaints) =
                    outcome.map_err(|error| error.context(format_args!("line {}", line.number)))?
                {
                    return Ok(Some(format!("JSON at line {} is invalid: {complaints}", line.number)));
                }
            }
            cx.breathe().await;
        }
        Ok(None)
    }
}
