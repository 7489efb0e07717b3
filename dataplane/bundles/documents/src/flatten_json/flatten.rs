//! From nested to flat.

use super::{Mode, Notation};
use crate::allowance::Allowance;
use penstock_api::expression::json_path::Reading;
use penstock_api::{Error, Result};
use serde_json::{Map, Value};
use std::fmt::Write;

impl Notation {
    pub(super) fn flatten(&self, value: Value, allowance: &mut Allowance) -> Result<Value> {
        if self.opens(&value) {
            let mut flat = Map::new();
            self.gather(value, &mut String::new(), &mut flat, allowance)?;
            return Ok(flat.into());
        }
        match value {
            Value::Array(items) => items.into_iter().map(|item| self.flatten(item, allowance)).collect(),
            // NiFi writes these out in full, and not with an exponent.
            Value::Number(number)
                if let Some(large) =
                    number.as_f64().filter(|n| number.is_f64() && n.abs() >= 1e7 && n.fract() == 0.0) =>
            {
                Ok(Reading::default().read(&large.to_string())?)
            }
            other => Ok(other),
        }
    }

    /// Whether what it holds gets keys of its own.
    fn opens(&self, value: &Value) -> bool {
        match (value, self.mode) {
            (Value::Object(members), _) => !members.is_empty(),
            (Value::Array(items), Mode::Normal | Mode::Dots) => !items.is_empty(),
            (Value::Array(items), Mode::KeepPrimitiveArrays) => {
                items.iter().any(|item| item.is_array() || item.is_object())
            }
            _ => false,
        }
    }

    fn gather(
        &self,
        value: Value,
        path: &mut String,
        flat: &mut Map<String, Value>,
        allowance: &mut Allowance,
    ) -> Result<()> {
        let (length, opens) = (path.len(), self.opens(&value));
        match value {
            Value::Object(members) if opens => members.into_iter().try_for_each(|(name, member)| {
                path.truncate(length);
                self.add_name(&name, path)?;
                self.gather(member, path, flat, allowance)
            }),
            Value::Array(items) if opens => items.into_iter().enumerate().try_for_each(|(index, item)| {
                path.truncate(length);
                if self.mode == Mode::Dots {
                    write!(path, "{}{index}", self.separator)
                } else {
                    write!(path, "[{index}]")
                }?;
                self.gather(item, path, flat, allowance)
            }),
            leaf => {
                allowance.spend(length)?;
                flat.insert(path.clone(), self.flatten(leaf, allowance)?);
                Ok(())
            }
        }
    }

    fn add_name(&self, name: &str, path: &mut String) -> Result<()> {
        let is_reserved = !self.ignores_reserved && name.contains([self.separator, '[', ']']);
        if is_reserved && self.mode == Mode::Dots && name.contains(self.separator) {
            return Err(Error::data("a key holds the separator, which `dot notation` cannot write"));
        }
        if is_reserved || name.is_empty() && self.mode != Mode::Dots {
            path.extend(["[\"", name, "\"]"]);
        } else {
            path.extend((!path.is_empty()).then_some(self.separator));
            path.push_str(name);
        }
        Ok(())
    }
}
