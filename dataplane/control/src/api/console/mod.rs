//! What a console needs and NiFi's API lacks. The routes are as public as any other.

mod forms;
mod live;
mod regroup;
mod selection;
mod vitals;

use super::table::Table;

pub fn routes(table: &mut Table) {
    forms::routes(table);
    live::routes(table);
    selection::routes(table);
    vitals::routes(table);
}
