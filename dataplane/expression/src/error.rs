//! What can go wrong when compiling and when evaluating.

use crate::MAX_TEXT_BYTES;

/// A property value that cannot be compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("column {column}: {message}")]
pub struct SyntaxError {
    /// Counted in characters from the start of the value, the first being 1.
    pub column: usize,
    pub message: String,
}

/// An expression that has no value for these attributes.
// One word wide, so that results on the hot path stay in registers.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct EvalError(Box<Box<str>>);

impl EvalError {
    #[cold]
    pub(crate) fn new(message: impl ToString) -> Self {
        Self(Box::new(message.to_string().into()))
    }
}

/// Refuses a text of this length if it is over the limit.
#[inline]
pub(crate) fn check_size(bytes: usize) -> Result<(), EvalError> {
    if bytes > MAX_TEXT_BYTES { Err(too_large()) } else { Ok(()) }
}

/// Quotes the start of a value for a message, since attributes can be megabytes long.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("'{}…'", &text[..end]),
        None => format!("'{text}'"),
    }
}

#[cold]
fn too_large() -> EvalError {
    EvalError::new(format_args!("the result would be larger than the limit of {} MiB", MAX_TEXT_BYTES >> 20))
}
