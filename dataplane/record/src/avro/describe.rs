//! The Avro schema of a schema that had none, with the names that NiFi gives.

use super::parse::is_name;
use crate::{Field, Schema, Type};
use penstock_api::{Error, Result};
use serde_json::{Value as Json, json};
use std::collections::HashSet;

pub fn describe(schema: &Schema) -> Result<Json> {
    let fields = Names::default().fields(schema, "")?;
    Ok(json!({ "type": "record", "name": "nifiRecord", "namespace": "org.apache.nifi", "fields": fields }))
}

/// Those that are taken.
#[derive(Default)]
struct Names(HashSet<String>);

impl Names {
    fn fields(&mut self, schema: &Schema, prefix: &str) -> Result<Vec<Json>> {
        let mut own = Names(schema.fields().iter().map(|field| field.name.to_string()).collect());
        let describe = |field: &Field| {
            let name = if is_name(&field.name) { field.name.to_string() } else { own.unique(&mend(&field.name)) };
            let kind = self.kind(&field.kind, &name, prefix, field.is_nullable);
            let kind = kind.map_err(|error| error.context(format_args!("`{}`", field.name)))?;
            let mut json = json!({ "name": name, "type": kind });
            if !field.default.is_null() {
                json["default"] = serde_json::from_str(&crate::json::to_text(&field.default)?)?;
            }
            let aliases: Vec<&str> = field.names().filter(|alias| *alias != name).collect();
            if !aliases.is_empty() {
                json["aliases"] = aliases.into();
            }
            Ok(json)
        };
        schema.fields().iter().map(describe).collect()
    }

    fn kind(&mut self, kind: &Type, name: &str, prefix: &str, is_nullable: bool) -> Result<Json> {
        let logical = |base: &str, name: &str| json!({ "type": base, "logicalType": name });
        let mut branches: Vec<Json> = vec![];
        for option in kind.options() {
            let branch = match option {
                Type::Boolean | Type::Int | Type::Long | Type::Float | Type::Double | Type::Bytes => {
                    option.to_string().into()
                }
                Type::BigInt | Type::String => "string".into(),
                Type::Decimal { precision, scale } => {
                    json!({ "type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale })
                }
                Type::Timestamp => logical("long", "timestamp-millis"),
                Type::Date => logical("int", "date"),
                Type::Time => logical("int", "time-millis"),
                Type::Uuid => logical("string", "uuid"),
                Type::Enum(symbols) => {
                    json!({ "type": "enum", "name": self.unique(name), "doc": "", "symbols": **symbols })
                }
                Type::Record(schema) => {
                    let own = self.unique(&format!("{prefix}{name}Type"));
                    json!({ "type": "record", "name": own, "fields": self.fields(schema, &format!("{prefix}{name}_"))? })
                }
                Type::Array(item, nulls) => json!({ "type": "array", "items": self.kind(item, name, prefix, *nulls)? }),
                Type::Map(item, nulls) => json!({ "type": "map", "values": self.kind(item, name, prefix, *nulls)? }),
                Type::Choice(_) | Type::Any => {
                    return Err(Error::data("it has no Avro type; give the writer a schema"));
                }
            };
            // A union may have each type only once, unless it has a name.
            let base = |json: &Json| json.get("name").or(json.get("type")).unwrap_or(json).clone();
            if !branches.iter().any(|known| base(known) == base(&branch)) {
                branches.push(branch);
            }
        }
        branches.extend(is_nullable.then(|| "null".into()));
        Ok(if branches.len() == 1 { branches.remove(0) } else { branches.into() })
    }

    fn unique(&mut self, name: &str) -> String {
        let mut candidates = [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name}{number}")));
        candidates.find(|candidate| self.0.insert(candidate.clone())).expect("there is no last number")
    }
}

fn mend(name: &str) -> String {
    let mended = |(place, c): (usize, char)| if c.is_alphabetic() || place > 0 && c.is_numeric() { c } else { '_' };
    if name.is_empty() { "UNNAMED_FIELD".into() } else { name.char_indices().map(mended).collect() }
}
