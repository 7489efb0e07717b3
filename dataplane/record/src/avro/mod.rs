//! Avro's schemas, which are also how NiFi spells any schema, and its binary encoding.

mod decode;
mod describe;
mod encode;
mod parse;

pub use decode::Input;
pub use encode::{write_bytes, write_long};

use crate::{Schema, Type, Value};
use penstock_api::{Error, Result};
use std::sync::Arc;

/// A schema as its encoding needs it. Types refer to each other by their places, so they can be recursive.
pub struct AvroSchema {
    /// Compact JSON.
    pub text: String,
    nodes: Vec<Node>,
    root: usize,
}

struct Node {
    form: Form,
    /// What its values are in a record.
    kind: Type,
}

enum Form {
    Null,
    Boolean,
    /// An int or a long. A time or a timestamp counts in units of that many nanoseconds.
    Whole {
        unit_nanos: i128,
    },
    Float,
    Double,
    Bytes,
    String,
    Fixed(usize),
    Enum,
    Array(usize),
    Map(usize),
    /// The places of the branches, and their types.
    Union(Vec<usize>, Vec<Type>),
    Record(Vec<usize>),
}

/// Whether names and defaults must be as Avro demands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    Strict,
    Lax,
}

impl AvroSchema {
    pub fn parse(text: &str, strictness: Strictness) -> Result<AvroSchema> {
        parse::parse(text, strictness)
            .map_err(|cause| Error::data(format_args!("the Avro schema is not valid: {cause}")))
    }

    /// What its values are in a record.
    pub fn kind(&self) -> &Type {
        &self.nodes[self.root].kind
    }

    /// The schema of its records, whose identifier is its name. It keeps its text.
    pub fn records(self: &Arc<AvroSchema>) -> Result<Schema> {
        let Type::Record(own) = self.kind() else {
            return Err(Error::data(format_args!("the Avro schema is of the type {}, and no record", self.kind())));
        };
        let mut schema = own.with_fields(own.fields().to_vec());
        (schema.identifier, schema.avro) = (own.name.clone(), self.clone().into());
        Ok(schema)
    }

    /// A value as Avro's own library prints it, which is JSON with logical types left as numbers.
    pub fn print(&self, input: &mut Input, out: &mut Vec<u8>) -> Result<()> {
        self.print_node(self.root, input, 0, out)
    }

    /// Passes one value.
    pub fn skip(&self, input: &mut Input) -> Result<()> {
        self.decode_node(self.root, input, &mut Value::Null, 0)
    }
}

impl Schema {
    pub fn from_avro(text: &str, strictness: Strictness) -> Result<Schema> {
        Arc::new(AvroSchema::parse(text, strictness)?).records()
    }

    /// The Avro schema that it was made from, or else one that is made for it as NiFi makes it.
    pub fn avro(&self) -> Result<&Arc<AvroSchema>> {
        if let Some(known) = self.avro.get() {
            return Ok(known);
        }
        let made = AvroSchema::parse(&describe::describe(self)?.to_string(), Strictness::Lax)?;
        Ok(self.avro.get_or_init(|| made.into()))
    }
}
