//! The processors that put rows into a database.

mod batcher;
mod convert_json_to_sql;
mod delivery;
mod fragments;
mod mapping;
mod plan;
mod put_database_record;
mod put_sql;
mod table;

pub use convert_json_to_sql::ConvertJsonToSql;
pub use put_database_record::PutDatabaseRecord;
pub use put_sql::PutSql;
