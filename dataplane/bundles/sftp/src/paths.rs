//! Remote paths, which names from attributes and from servers must not lead out of.

use penstock_api::{Error, Expr, FlowFile, Result};

/// Whether it names something in a directory, and nothing beyond it. A server on Windows takes `\` for `/`.
pub fn is_name(name: &str) -> bool {
    !matches!(name, "" | ".") && !name.contains(['/', '\0']) && climbs(name) == 0
}

pub fn name(text: &str) -> Result<&str> {
    if is_name(text) { Ok(text) } else { Err(Error::data(format_args!("{text:?} is not the plain name of a file"))) }
}

/// It may have a `..` only where the flow itself has one.
pub fn evaluate(path: &Expr, file: &FlowFile) -> Result<String> {
    let text = path.eval(file)?;
    let is_climbing = path.constant().is_none() && climbs(&text) > climbs(&path.text_with(file, &|_| "x".into())?);
    if is_climbing || text.contains('\0') {
        return Err(Error::data(format_args!("{text:?} has a `..` or a NUL that comes from an expression")));
    }
    Ok(text)
}

pub fn join(directory: &str, name: &str) -> String {
    if directory.is_empty() { name.into() } else { format!("{}/{name}", directory.trim_end_matches('/')) }
}

fn climbs(path: &str) -> usize {
    path.split(['/', '\\']).filter(|part| *part == "..").count()
}
