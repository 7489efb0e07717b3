//! Components that route FlowFiles, edit their attributes and control their pace.

mod generate_flow_file;
mod log;
mod log_attribute;
mod route_on_attribute;
mod update_attribute;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "attributes",
    replaces: &["org.apache.nifi:nifi-standard-nar", "org.apache.nifi:nifi-update-attribute-nar"],
    components: &[
        Entry::driver::<generate_flow_file::GenerateFlowFile>(),
        Entry::processor::<log_attribute::LogAttribute>(),
        Entry::processor::<route_on_attribute::RouteOnAttribute>(),
        Entry::processor::<update_attribute::UpdateAttribute>(),
    ],
};
