//! Components for PostgreSQL, MySQL and SQLite. `docs/connectors/sql.md` is the guide.
//!
//! `database` speaks to each server, off the shards, and `pool` lends its connections to the shards. `sql` is the text
//! of statements. A value is always bound, except in the statements that GenerateTableFetch puts out.

#[macro_use]
mod twins;

mod cache;
mod database;
mod lookup;
mod pool;
mod read;
mod sql;
mod turns;
mod write;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "sql",
    replaces: &[
        "org.apache.nifi:nifi-standard-nar",
        "org.apache.nifi:nifi-dbcp-service-nar",
        "org.apache.nifi:nifi-lookup-services-nar",
    ],
    components: &[
        Entry::processor::<write::ConvertJsonToSql>(),
        Entry::driver::<read::ExecuteSql>(),
        Entry::driver::<read::ExecuteSqlRecord>(),
        Entry::driver::<read::GenerateTableFetch>(),
        Entry::driver::<read::ListDatabaseTables>(),
        Entry::driver::<write::PutDatabaseRecord>(),
        Entry::driver::<write::PutSql>(),
        Entry::driver::<read::QueryDatabaseTable>(),
        Entry::driver::<read::QueryDatabaseTableRecord>(),
        Entry::service::<lookup::DatabaseRecordLookupService>(),
        Entry::service::<pool::DbcpConnectionPool>(),
        Entry::service::<pool::HikariCpConnectionPool>(),
        Entry::service::<lookup::SimpleDatabaseLookupService>(),
    ],
    depends_on: &[&penstock_records::BUNDLE],
    ..Bundle::BUILT_IN
};
