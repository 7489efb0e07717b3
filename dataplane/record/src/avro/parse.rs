//! Reads a schema from its JSON.

use super::{AvroSchema, Form, Node, Strictness};
use crate::{Field, Schema, TimeFormats, Type, Value, json, number};
use penstock_api::expression::json_path::Reading;
use serde_json::Value as Json;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub fn parse(text: &str, strictness: Strictness) -> Result<AvroSchema, String> {
    let document =
        Reading { allows_comments: true, ..Reading::default() }.read(text).map_err(|error| error.to_string())?;
    let mut parser = Parser { nodes: vec![], extents: vec![], named: HashMap::new(), strictness };
    let root = parser.node(&document, "")?;
    Ok(AvroSchema { text: document.to_string(), nodes: parser.nodes, root })
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_numeric()) && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

struct Parser {
    nodes: Vec<Node>,
    /// How many types each stands for with its references written out, and how deep they then nest.
    extents: Vec<(usize, usize)>,
    named: HashMap<String, usize>,
    strictness: Strictness,
}

impl Parser {
    fn node(&mut self, json: &Json, namespace: &str) -> Result<usize, String> {
        let name = match json {
            Json::String(name) => name,
            Json::Array(branches) => return self.union(branches, namespace),
            _ if let Some(Json::String(name)) = json.get("type") => name,
            _ if let Some(inner) = json.get("type") => return self.node(inner, namespace),
            _ => return Err(format!("`{:.100}` has no `type`", json.to_string())),
        };
        let whole = |unit_nanos| Form::Whole { unit_nanos };
        let (form, kind) = match (name.as_str(), json["logicalType"].as_str().unwrap_or_default()) {
            ("null", _) => (Form::Null, Type::String),
            ("boolean", _) => (Form::Boolean, Type::Boolean),
            ("int", "date") => (whole(1), Type::Date),
            ("int", "time-millis") => (whole(1_000_000), Type::Time),
            ("int", _) => (whole(1), Type::Int),
            ("long", "time-micros") => (whole(1000), Type::Time),
            ("long", "timestamp-millis") => (whole(1_000_000), Type::Timestamp),
            ("long", "timestamp-micros") => (whole(1000), Type::Timestamp),
            ("long", _) => (whole(1), Type::Long),
            ("float", _) => (Form::Float, Type::Float),
            ("double", _) => (Form::Double, Type::Double),
            ("bytes", _) => (Form::Bytes, binary(json)),
            ("string", "uuid") => (Form::String, Type::Uuid),
            ("string", _) => (Form::String, Type::String),
            ("array", _) => {
                let item = self.node(json.get("items").ok_or("an array needs `items`")?, namespace)?;
                (Form::Array(item), Type::Array(self.nodes[item].kind.clone().into(), self.is_nullable(item)))
            }
            ("map", _) => {
                let item = self.node(json.get("values").ok_or("a map needs `values`")?, namespace)?;
                (Form::Map(item), Type::Map(self.nodes[item].kind.clone().into(), self.is_nullable(item)))
            }
            ("record" | "error" | "enum" | "fixed", _) => return self.define(name, json, namespace),
            _ => {
                let known = self.named.get(&format!("{namespace}.{name}")).or(self.named.get(name));
                let known = known.or(self.named.get(&format!(".{name}")));
                return known.copied().ok_or_else(|| format!("there is no type `{name:.100}`"));
            }
        };
        let place = self.reserve();
        self.fill(place, form, kind)
    }

    fn union(&mut self, branches: &[Json], namespace: &str) -> Result<usize, String> {
        let places = branches.iter().map(|branch| self.node(branch, namespace)).collect::<Result<Vec<_>, _>>()?;
        if places.iter().any(|place| matches!(self.nodes[*place].form, Form::Union(..))) {
            return Err("a union cannot hold a union".into());
        }
        let nodes = places.iter().map(|place| &self.nodes[*place]);
        let options: Vec<Type> = nodes.filter(|it| !matches!(it.form, Form::Null)).map(|it| it.kind.clone()).collect();
        let kind = match options.len() {
            0 => Type::String,
            _ if options.contains(&Type::Any) => Type::Any,
            _ => Type::choice(options.clone()),
        };
        let place = self.reserve();
        self.fill(place, Form::Union(places, options), kind)
    }

    fn define(&mut self, what: &str, json: &Json, namespace: &str) -> Result<usize, String> {
        let full = json["name"].as_str().ok_or_else(|| format!("a {what} needs a `name`"))?;
        let (namespace, name) =
            full.rsplit_once('.').unwrap_or((json["namespace"].as_str().unwrap_or(namespace), full));
        self.check_name(name)?;
        let place = self.reserve();
        if self.named.insert(format!("{namespace}.{name}"), place).is_some() {
            return Err(format!("the type `{name:.100}` is defined twice"));
        }
        let list = |key: &str| json[key].as_array().ok_or_else(|| format!("`{name:.100}` needs an array of `{key}`"));
        let (form, kind) = match what {
            "fixed" => {
                let size = json["size"].as_u64().filter(|size| *size <= crate::MAX_RECORD_BYTES as u64);
                (Form::Fixed(size.ok_or_else(|| format!("`{name:.100}` needs a `size`"))? as usize), binary(json))
            }
            "enum" => {
                let symbols = list("symbols")?.iter().map(|symbol| symbol.as_str().map(str::to_owned));
                (Form::Enum, Type::Enum(symbols.collect::<Option<_>>().ok_or("a symbol is not a string")?))
            }
            _ => {
                let fields = list("fields")?.iter().map(|field| self.field(field, namespace));
                let (places, fields): (Vec<usize>, Vec<Field>) = fields.collect::<Result<_, _>>()?;
                let mut seen = HashSet::new();
                if let Some(field) = fields.iter().find(|field| !seen.insert(&field.name)) {
                    return Err(format!("the field `{:.100}` comes twice", field.name));
                }
                let mut schema = Schema::new(fields);
                schema.name = Some(name.into());
                (Form::Record(places), Type::Record(schema.into()))
            }
        };
        self.fill(place, form, kind)
    }

    fn field(&mut self, json: &Json, namespace: &str) -> Result<(usize, Field), String> {
        let name = json["name"].as_str().ok_or("a field needs a `name`")?;
        self.check_name(name)?;
        let place = self.node(json.get("type").ok_or_else(|| format!("`{name:.100}` needs a `type`"))?, namespace)?;
        let (kind, is_nullable) = (self.nodes[place].kind.clone(), self.is_nullable(place));
        let default = match json.get("default") {
            None | Some(Json::Null) => Ok(Value::Missing),
            Some(default) => match (&kind, default.as_i64()) {
                (Type::Date, Some(days)) => Ok(Value::from_days(days).unwrap_or_default()),
                (Type::Decimal { scale, .. }, _) if let Some(text) = default.as_str() => {
                    let bytes: Vec<u8> = text.chars().map(|c| c as u8).collect();
                    Ok(number::from_bytes(&bytes, *scale).map(Value::Decimal).unwrap_or_default())
                }
                _ => json::from_text(&default.to_string(), &Type::Any)
                    .and_then(|it| it.conform(&kind, &TimeFormats::NONE)),
            },
        };
        let default = match default {
            Err(error) if self.strictness == Strictness::Strict => {
                return Err(format!("the default of `{name}`: {error}"));
            }
            default => default.unwrap_or_default(),
        };
        let aliases =
            json["aliases"].as_array().into_iter().flatten().filter_map(Json::as_str).map(Arc::from).collect();
        Ok((place, Field { name: name.into(), kind, is_nullable, default, aliases }))
    }

    fn check_name(&self, name: &str) -> Result<(), String> {
        if self.strictness == Strictness::Strict && !is_name(name) {
            return Err(format!("the name `{name:.100}` may have only letters, digits and `_`, and no digit first"));
        }
        Ok(())
    }

    fn is_nullable(&self, place: usize) -> bool {
        match &self.nodes[place].form {
            Form::Union(branches, _) => branches.iter().any(|branch| self.is_nullable(*branch)),
            form => matches!(form, Form::Null),
        }
    }

    /// Until it is filled, a reference to it is a reference to a record from inside.
    fn reserve(&mut self) -> usize {
        self.nodes.push(Node { form: Form::Record(vec![]), kind: Type::Any });
        self.extents.push((1, 1));
        self.nodes.len() - 1
    }

    fn fill(&mut self, place: usize, form: Form, kind: Type) -> Result<usize, String> {
        const MAX_WEIGHT: usize = 1_000_000;
        let parts = match &form {
            Form::Array(item) | Form::Map(item) => std::slice::from_ref(item),
            Form::Union(parts, _) | Form::Record(parts) => parts,
            _ => &[],
        };
        let extents = parts.iter().map(|part| self.extents[*part]);
        let (weight, depth) = extents.fold((1, 1), |all, part| (all.0 + part.0, all.1.max(part.1 + 1)));
        self.extents[place] = (weight, depth);
        if weight > MAX_WEIGHT || depth > 2 * crate::MAX_DEPTH {
            return Err(format!("it stands for more than {MAX_WEIGHT} types, or they nest too deeply"));
        }
        self.nodes[place] = Node { form, kind };
        Ok(place)
    }
}

/// As the specification says, a logical type that is not valid is passed over.
fn binary(json: &Json) -> Type {
    let (precision, scale) = (json["precision"].as_u64().unwrap_or(0), json["scale"].as_u64().unwrap_or(0));
    let is_decimal =
        json["logicalType"] == "decimal" && (scale.max(1)..=number::MAX_DIGITS as u64).contains(&precision);
    if is_decimal { Type::Decimal { precision: precision as u32, scale: scale as u32 } } else { Type::Bytes }
}
