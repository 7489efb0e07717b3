//! NiFi Expression Language, compiled once, and the Java dialects that it shares with processors.
//!
//! Compiling checks types and prepares every literal argument. Evaluating borrows from the expression and the
//! [`Scope`] wherever it can. No input panics: [`MAX_NESTING`], [`MAX_DEPTH`] and [`MAX_TEXT_BYTES`] bound the stack
//! and the heap.
//!
//! ```
//! use penstock_expression::{Expression, Options};
//! use std::collections::BTreeMap;
//!
//! let expression = Expression::compile("${filename:substringBefore('.'):toUpper()}.bak", &Options::default())?;
//! let attributes = BTreeMap::from([("filename".to_owned(), "orders.csv".to_owned())]);
//! assert_eq!(expression.evaluate(&attributes)?, "ORDERS.bak");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod batch;
pub mod java_regex;
pub mod java_time;
pub mod json_path;

mod error;
mod expression;
mod functions;
mod group;
mod java_number;
mod java_string;
mod node;
mod prepared;
mod scope;
mod signature;
mod syntax;
mod value;

pub use error::{EvalError, SyntaxError};
pub use expression::{Expression, Options, Parameters};
pub use functions::{digest, uuid5};
pub use java_string::{trim, truncate_utf16};
pub use scope::{Found, Name, Scope, hide_variable};
pub use signature::{Signature, signatures};
pub use value::ResultType;

/// How many expressions, regex groups or JSON path filters may lie one inside another.
pub const MAX_NESTING: usize = 64;
/// How many calls one value may pass through, counting both chains and nesting.
pub const MAX_DEPTH: usize = 400;
/// The longest text that a function may build.
pub const MAX_TEXT_BYTES: usize = 64 << 20;
