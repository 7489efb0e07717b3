//! The text of SQL: its tokens, names and values. Nothing here touches a database.

mod arguments;
mod conversion;
mod names;
mod sources;
mod tokens;
mod values;

pub use arguments::{bind, decode_binary};
pub use conversion::for_column;
pub use names::{Name, bare};
pub use sources::{listed_statements, read_text, split_listed};
pub use tokens::numbered;
pub use values::{local_text, plain_text, postgres_text, trim_fraction};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Dialect {
    Postgres,
    Mysql,
    Sqlite,
}
