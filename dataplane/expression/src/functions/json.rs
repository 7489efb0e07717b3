//! Reading and changing JSON text.

use super::Input::{Scalar, Text};
use super::{Function, Input, on_text, predicate};
use crate::json_path::{self, JsonPath, PathError};
use crate::node::{Call, Env};
use crate::prepared::{Prepare, Ready};
use crate::value::{Outcome, Value};
use crate::{EvalError, java_string};
use serde_json::Value as Json;

pub(super) const FUNCTIONS: &[Function] = &[
    predicate("isJson", &[], |call, env| {
        Ok(Value::Boolean(call.subject.text(env)?.is_some_and(|text| is_json(java_string::trim(&text)))))
    }),
    on_text("jsonPath", &[PATH], |call, env| {
        let (document, path) = operands(call, env)?;
        match path.read(&document) {
            Ok(found) => Value::built(json_path::to_attribute(&found)),
            Err(error @ PathError::TooComplex) => Err(call.error(error)),
            Err(_) => Ok(Value::EMPTY),
        }
    }),
    on_text("jsonPathDelete", &[PATH], |call, env| edit(call, env, JsonPath::delete)),
    on_text("jsonPathSet", &[PATH, Scalar], |call, env| {
        let value = scalar(call, env)?;
        edit(call, env, |path, document| path.set(document, &value))
    }),
    on_text("jsonPathAdd", &[PATH, Scalar], |call, env| {
        let value = scalar(call, env)?;
        edit(call, env, |path, document| path.add(document, &value))
    }),
    on_text("jsonPathPut", &[PATH, Text, Text], |call, env| {
        let key = call.need(call.argument(1).text(env)?, "the key")?;
        let value = call.argument(2).text(env)?.map_or(Json::Null, Json::from);
        // Unlike its siblings, this one gives nothing when the path is missing.
        edit(call, env, |path, document| {
            path.put(document, &key, &value).map_err(|error| match error {
                PathError::NotFound => PathError::Mismatch("the path is missing"),
                other => other,
            })
        })
    }),
];

const PATH: Input = Input::prepared::<JsonPath>();

impl Prepare for JsonPath {
    fn prepare(text: &str) -> Result<Self, EvalError> {
        Self::new(text).map_err(EvalError::new)
    }
}

fn is_json(text: &str) -> bool {
    matches!(text.as_bytes(), [b'[', .., b']'] | [b'{', .., b'}']) && json_path::parse(text).is_ok()
}

fn operands<'a>(call: &'a Call, env: &Env) -> Result<(Json, Ready<'a, JsonPath>), EvalError> {
    let text = call.need(call.subject.text(env)?, "the subject")?;
    let document =
        json_path::parse(&text).map_err(|error| call.error(format_args!("the subject is not JSON: {error}")))?;
    Ok((document, call.need(call.argument(0).prepared(env)?, "the path")?))
}

fn edit(
    call: &Call,
    env: &Env,
    change: impl FnOnce(&JsonPath, &mut Json) -> Result<(), PathError>,
) -> Outcome<'static> {
    let (mut document, path) = operands(call, env)?;
    match change(&path, &mut document) {
        Ok(()) | Err(PathError::NotFound) => Value::built(json_path::to_json(&document)),
        Err(PathError::Mismatch(_)) => Ok(Value::EMPTY),
        Err(error) => Err(call.error(error)),
    }
}

fn scalar(call: &Call, env: &Env) -> Result<Json, EvalError> {
    Ok(match call.argument(1).value(env)? {
        Value::Boolean(truth) => truth.into(),
        Value::Whole(whole) => whole.into(),
        Value::Decimal(decimal) if decimal.is_finite() => decimal.into(),
        other => other.into_text(&env.settings.zone)?.map_or(Json::Null, Json::from),
    })
}
