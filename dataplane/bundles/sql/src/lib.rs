//! Components for PostgreSQL, MySQL and SQLite.

use penstock_api::Bundle;

pub static BUNDLE: Bundle = Bundle { name: "sql", replaces: &[], components: &[] };
