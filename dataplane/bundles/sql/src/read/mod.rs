//! The processors that take rows and names out of a database.

mod execute_sql;
mod generate_table_fetch;
mod layout;
mod list_database_tables;
mod marks;
mod outlet;
mod query_database_table;

pub use execute_sql::{ExecuteSql, ExecuteSqlRecord};
pub use generate_table_fetch::GenerateTableFetch;
pub use layout::{Layout, Typing};
pub use list_database_tables::ListDatabaseTables;
pub use query_database_table::{QueryDatabaseTable, QueryDatabaseTableRecord};
