//! The function library as an editor needs to know it.

use crate::ResultType;
use crate::functions::{self, Input};
use crate::syntax::{GROUPS, REDUCERS};

pub struct Signature {
    pub name: &'static str,
    /// Whether it follows a colon. Any other starts an expression.
    pub has_subject: bool,
    /// Such as `text`, `number?` for one that may be left out, and `…` for any number more.
    pub arguments: Vec<String>,
    /// `None` if it stands for several values, or joins those.
    pub result: Option<ResultType>,
}

pub fn signatures() -> Vec<Signature> {
    let plain = |name, has_subject, arguments: &[&str]| Signature {
        name,
        has_subject,
        arguments: arguments.iter().map(|it| it.to_string()).collect(),
        result: None,
    };
    let library = functions::names().filter_map(|name| {
        let chained = functions::chained(name);
        let function = chained.or(functions::subjectless(name))?;
        let inputs = function.inputs.iter().enumerate();
        let arguments =
            inputs.map(|(at, it)| format!("{}{}", word(*it), if at < function.required { "" } else { "?" }));
        let arguments = arguments.chain((function.allowed > function.inputs.len()).then(|| "…".into())).collect();
        Some(Signature { name, has_subject: chained.is_some(), arguments, result: Some(function.result) })
    });
    let groups =
        GROUPS.map(|name| plain(name, false, &["text", if name.contains("Delineated") { "text" } else { "…" }]));
    let reducers = REDUCERS.map(|name| plain(name, true, if name == "join" { &["text"] } else { &[] }));
    library.chain(groups).chain(reducers).collect()
}

fn word(input: Input) -> &'static str {
    match input {
        Input::Any | Input::Scalar => "value",
        Input::Text | Input::Prepared(_) => "text",
        Input::Boolean => "boolean",
        Input::Number => "number",
        Input::Time | Input::Instant => "time",
    }
}
