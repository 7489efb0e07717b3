//! JSON.

mod path_reader;
mod tree_reader;
mod walk;
mod writer;

pub use path_reader::JsonPathReader;
pub use tree_reader::JsonTreeReader;
pub use writer::JsonRecordSetWriter;

#[derive(penstock_api::Choice, Clone, Copy, PartialEq)]
pub enum Parsing {
    /// Nothing.
    #[choice("STANDARD", "Standard")]
    Standard,
    /// Comments, single quotes, names without quotes, a comma at the end, and numbers such as `+1`, `007` and `1.`.
    #[choice("LENIENT", "Lenient")]
    Lenient,
}
