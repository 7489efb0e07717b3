//! SQL from properties and from content.

use crate::database::Statement;
use penstock_api::expression::Scope;
use penstock_api::{Error, Expr, FlowFile, Result};
use penstock_record::MAX_RECORD_BYTES;

/// All of a FlowFile's content.
pub async fn read_text(file: &FlowFile) -> Result<String> {
    if file.size() > MAX_RECORD_BYTES as u64 {
        return Err(Error::data(format_args!("it is larger than {} MB", MAX_RECORD_BYTES >> 20)));
    }
    let bytes = file.content().bytes().await?;
    let text = str::from_utf8(&bytes).map_err(|error| Error::from(error).context("its content is not UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

/// Those of a property such as SQL Pre-Query.
pub fn listed_statements(property: &Option<Expr>, scope: &dyn Scope) -> Result<Vec<Statement>> {
    property.as_ref().map_or(Ok(vec![]), |list| Ok(split_listed(&list.text(scope)?)))
}

/// Every `;` separates, and `\;` is one that does not.
pub fn split_listed(text: &str) -> Vec<Statement> {
    let mut parts = vec![String::new()];
    for piece in text.split(';') {
        let last = parts.last_mut().expect("there is always one");
        match piece.strip_suffix('\\') {
            Some(start) => last.extend([start, ";"]),
            None => {
                last.push_str(piece);
                parts.push(String::new());
            }
        }
    }
    parts.iter().map(|part| part.trim()).filter(|part| !part.is_empty()).map(Statement::plain).collect()
}
