//! Writes Avro's binary encoding.

use super::{AvroSchema, Form};
use crate::{Record, Schema, TimeFormats, Type, Value, number};
use penstock_api::{Error, Result};

static NO_FORMATS: TimeFormats = TimeFormats::NONE;

impl AvroSchema {
    /// Values are found by name, and converted to the schema's types.
    pub fn encode(&self, record: &Record, out: &mut Vec<u8>) -> Result<()> {
        match (&self.nodes[self.root].form, self.kind()) {
            (Form::Record(nodes), Type::Record(schema)) => self.encode_fields(nodes, schema, record, out),
            _ => Err(Error::data("the Avro schema is not that of a record")),
        }
    }

    fn encode_fields(&self, nodes: &[usize], schema: &Schema, record: &Record, out: &mut Vec<u8>) -> Result<()> {
        nodes.iter().enumerate().try_for_each(|(place, node)| {
            let outcome = self.encode_node(*node, record.value_for(schema, place), out);
            outcome.map_err(|error| error.context(format_args!("`{}`", schema.fields()[place].name)))
        })
    }

    fn encode_node(&self, place: usize, value: &Value, out: &mut Vec<u8>) -> Result<()> {
        let node = &self.nodes[place];
        if let Form::Union(branches, options) = &node.form {
            let is_null = |branch: &usize| matches!(self.nodes[*branch].form, Form::Null);
            let converted = value.coerce(&node.kind, &NO_FORMATS)?;
            let place = if converted.is_null() {
                branches.iter().position(is_null)
            } else {
                let option = if options.len() == 1 { Some(0) } else { Type::best(options, &converted, &NO_FORMATS) };
                option.and_then(|option| (0..branches.len()).filter(|place| !is_null(&branches[*place])).nth(option))
            };
            let place = place.ok_or_else(|| Error::data("its union has no branch for its value"))?;
            write_long(place as i64, out);
            return self.encode_node(branches[place], &converted, out);
        }
        let value = &*value.coerce(&node.kind, &NO_FORMATS)?;
        match (&node.form, &node.kind, value) {
            (Form::Null, ..) => {}
            (.., Value::Missing | Value::Null) => return Err(Error::data("it has no value, and may not be null")),
            (.., Value::Boolean(truth)) => out.push(u8::from(*truth)),
            (.., Value::Int(number)) => write_long((*number).into(), out),
            (.., Value::Long(number)) => write_long(*number, out),
            (.., Value::Float(real)) => out.extend(real.to_le_bytes()),
            (.., Value::Double(real)) => out.extend(real.to_le_bytes()),
            (Form::Whole { unit_nanos }, ..) => {
                write_long(value.ticks().unwrap_or_default().div_euclid(*unit_nanos).try_into()?, out);
            }
            (_, Type::Enum(symbols), Value::Text(text)) => {
                write_long(symbols.iter().position(|symbol| symbol == text).expect("it was converted") as i64, out);
            }
            (.., Value::Text(text)) => write_bytes(text.as_bytes(), out),
            (form, Type::Decimal { precision, scale }, Value::Decimal(digits)) => {
                let size = if let Form::Fixed(size) = form { Some(*size) } else { None };
                let bytes = number::to_column(digits, *precision, *scale, size)?;
                if size.is_some() { out.extend(bytes) } else { write_bytes(&bytes, out) }
            }
            (Form::Fixed(size), _, Value::Bytes(bytes)) if bytes.len() != *size => {
                return Err(Error::data(format_args!("it has {} bytes, and must have {size}", bytes.len())));
            }
            (Form::Fixed(_), _, Value::Bytes(bytes)) => out.extend_from_slice(bytes),
            (.., Value::Bytes(bytes)) => write_bytes(bytes, out),
            (Form::Array(item), _, Value::Array(items)) => {
                block(items, out, |value, out| self.encode_node(*item, value, out))?;
            }
            (Form::Map(item), _, Value::Map(entries)) => block(entries, out, |(key, value), out| {
                write_bytes(key.as_bytes(), out);
                self.encode_node(*item, value, out)
            })?,
            (Form::Record(nodes), Type::Record(schema), Value::Record(record)) => {
                self.encode_fields(nodes, schema, record, out)?;
            }
            _ => unreachable!("a value that was converted has its type's form"),
        }
        Ok(())
    }
}

#[inline]
pub fn write_long(number: i64, out: &mut Vec<u8>) {
    let mut bits = ((number << 1) ^ (number >> 63)) as u64;
    while bits >= 0x80 {
        out.push(bits as u8 | 0x80);
        bits >>= 7;
    }
    out.push(bits as u8);
}

/// Appends a length, and the bytes.
#[inline]
pub fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_long(bytes.len() as i64, out);
    out.extend_from_slice(bytes);
}

fn block<T>(items: &[T], out: &mut Vec<u8>, write: impl Fn(&T, &mut Vec<u8>) -> Result<()>) -> Result<()> {
    if !items.is_empty() {
        write_long(items.len() as i64, out);
        items.iter().try_for_each(|item| write(item, out))?;
    }
    out.push(0);
    Ok(())
}
