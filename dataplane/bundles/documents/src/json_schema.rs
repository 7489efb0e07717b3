//! JSON Schemas, which never load anything from outside themselves.

use crate::json;
use boon::{CompileError, Compiler, Draft, SchemaIndex, Schemas, SchemeUrlLoader, ValidationError};
use penstock_api::expression::json_path::Reading;
use penstock_api::{Choice, Fault};
use serde_json::{Map, Value};
use std::{io, thread};

#[derive(Choice, Clone, Copy)]
pub enum Version {
    /// Draft 4.
    #[choice("DRAFT_4", "Draft 4")]
    Draft4,
    /// Draft 6.
    #[choice("DRAFT_6", "Draft 6")]
    Draft6,
    /// Draft 7.
    #[choice("DRAFT_7", "Draft 7")]
    Draft7,
    /// Draft 2019-09, in which `format` checks nothing.
    #[choice("DRAFT_2019_09", "Draft 2019-09")]
    Draft2019,
    /// Draft 2020-12, in which `format` checks nothing.
    #[choice("DRAFT_2020_12", "Draft 2020-12")]
    Draft2020,
}

pub struct Schema {
    compiled: Schemas,
    root: SchemaIndex,
}

impl Schema {
    /// The version counts if the schema has no `$schema`.
    pub fn new(text: &str, version: Version) -> Result<Schema, Fault> {
        let reading = Reading { allows_comments: true, keeps_long_integers: false, ..Reading::default() };
        let schema = json::parse(text, &reading).map_err(Fault::invalid)?;
        with_stack_for(&schema, || Schema::compile(schema.clone(), version)).map_err(Fault::environment)?
    }

    /// What is wrong with the document, if anything is.
    pub fn complaints(&self, document: &Value) -> io::Result<Option<String>> {
        with_stack_for(document, || self.compiled.validate(document, self.root).err().map(|error| describe(&error)))
    }

    fn compile(schema: Value, version: Version) -> Result<Schema, Fault> {
        const LOCATION: &str = "schema:///schema.json";
        let (mut compiler, mut compiled) = (Compiler::new(), Schemas::new());
        // The default loader reads files. This one knows no scheme.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        compiler.set_default_draft(match version {
            Version::Draft4 => Draft::V4,
            Version::Draft6 => Draft::V6,
            Version::Draft7 => Draft::V7,
            Version::Draft2019 => Draft::V2019_09,
            Version::Draft2020 => Draft::V2020_12,
        });
        compiler.add_resource(LOCATION, schema).map_err(refusal)?;
        let root = compiler.compile(LOCATION, &mut compiled).map_err(refusal)?;
        Ok(Schema { compiled, root })
    }
}

/// The validator recurses several times for each level of what it checks, which a deep value would make overflow.
fn with_stack_for<T: Send>(value: &Value, work: impl FnOnce() -> T + Send) -> io::Result<T> {
    if !is_deeper(value, 8) {
        return Ok(work());
    }
    thread::scope(|scope| {
        let outcome = thread::Builder::new().stack_size(256 << 20).spawn_scoped(scope, work)?.join();
        Ok(outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn is_deeper(value: &Value, levels: usize) -> bool {
    let mut children =
        value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(Map::values));
    children.any(|child| levels == 0 || is_deeper(child, levels - 1))
}

fn refusal(error: CompileError) -> Fault {
    match error {
        CompileError::LoadUrlError { url, .. } | CompileError::UnsupportedUrlScheme { url } => {
            Fault::unsupported(format_args!("the schema refers to {url}, which is not loaded; put that in its `$defs`"))
        }
        CompileError::ValidationError { src, .. } => {
            let complaints = describe(&src);
            match ["look-around", "backreferences"].into_iter().find(|feature| complaints.contains(feature)) {
                Some(feature) => Fault::unsupported(format_args!("a pattern in a schema cannot use {feature}")),
                None => Fault::invalid(format_args!("the schema is not valid: {complaints}")),
            }
        }
        CompileError::InvalidRegex { .. } => Fault::unsupported(format_args!("{error:#}")),
        _ => Fault::invalid(format_args!("the schema is not valid: {error:#}")),
    }
}

/// The first hundred causes, each after the place that it is about.
fn describe(error: &ValidationError) -> String {
    let (mut open, mut causes) = (vec![error], vec![]);
    while let Some(error) = open.pop().filter(|_| causes.len() < 100) {
        open.extend(error.causes.iter().rev());
        if error.causes.is_empty() {
            let cause = format!("${}: {}", error.instance_location, error.kind);
            causes.push(cause.chars().take(1000).collect::<String>());
        }
    }
    format!("[{}]", causes.join(", "))
}
