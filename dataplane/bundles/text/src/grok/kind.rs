//! The types that a field can be converted to.

use penstock_api::expression::java_time::{self, Instant, Pattern, Zone};
use serde_json::Value;

pub enum Kind {
    String,
    Boolean,
    Byte,
    Short,
    Int,
    Long,
    Float,
    Double,
    /// Its value is ISO 8601 in UTC. With no pattern, that is also what it reads.
    DateTime(Option<Pattern>),
}

impl Kind {
    /// Reads `name`, `name:type` or `name:date:pattern`, in which `;` does as well as `:`.
    pub(super) fn split(label: &str) -> Result<(&str, Kind), String> {
        let mut parts = label.splitn(3, [':', ';']);
        let name = parts.next().unwrap_or_default();
        let kind = match &*parts.next().unwrap_or("string").to_ascii_lowercase() {
            "string" | "text" => Kind::String,
            "boolean" => Kind::Boolean,
            "byte" => Kind::Byte,
            "short" => Kind::Short,
            "int" | "integer" => Kind::Int,
            "long" => Kind::Long,
            "float" => Kind::Float,
            "double" => Kind::Double,
            "datetime" | "date" => {
                Kind::DateTime(parts.next().map(Pattern::new).transpose().map_err(|error| error.to_string())?)
            }
            other => return Err(format!("`{other}` is not a Grok type, such as `int`, `double` or `date`")),
        };
        Ok((name, kind))
    }

    /// The error is worded as Java's, since it becomes a field.
    pub(super) fn convert(&self, text: &str) -> Result<Value, String> {
        let number = match self {
            Kind::String => return Ok(unquote(text).into()),
            Kind::Boolean => return Ok(text.eq_ignore_ascii_case("true").into()),
            Kind::DateTime(pattern) => {
                let failure = || format!("java.time.format.DateTimeParseException: Text '{text}' could not be parsed");
                let mut out = String::new();
                let instant = instant(text.trim(), pattern.as_ref()).ok_or_else(failure)?;
                return java_time::write_instant(instant, &mut out).map(|()| out.into()).map_err(|_| failure());
            }
            Kind::Byte => text.parse::<i8>().ok().map(Value::from),
            Kind::Short => text.parse::<i16>().ok().map(Value::from),
            Kind::Int => text.parse::<i32>().ok().map(Value::from),
            Kind::Long => text.parse::<i64>().ok().map(Value::from),
            // Widening a float directly would show digits that it never had.
            Kind::Float => {
                text.trim().parse::<f32>().ok().and_then(|float| float.to_string().parse::<f64>().ok()).map(Value::from)
            }
            Kind::Double => text.trim().parse::<f64>().ok().map(Value::from),
        };
        number
            .filter(Value::is_number)
            .ok_or_else(|| format!("java.lang.NumberFormatException: For input string: \"{text}\""))
    }
}

/// Drops the quotes around text that has no such quote inside.
pub(super) fn unquote(text: &str) -> &str {
    let inside = |quote| {
        let rest = text.strip_prefix(quote)?;
        rest.strip_suffix(quote).or(rest.is_empty().then_some("")).filter(|inside| !inside.contains(quote))
    };
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

fn instant(text: &str, pattern: Option<&Pattern>) -> Option<Instant> {
    match pattern {
        Some(pattern) => pattern.parse(text).ok()?.instant_or_epoch(&Zone::system()).ok(),
        None => java_time::parse_instant(text).or_else(|| java_time::parse_instant(&format!("{text}Z"))),
    }
}
