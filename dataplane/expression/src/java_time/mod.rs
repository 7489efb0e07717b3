//! Java's date patterns and zone names, on `jiff`.

mod standard_forms;
mod zone;

pub use standard_forms::{parse_instant, write_date, write_instant};
pub use zone::Zone;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct TimeError(String);
