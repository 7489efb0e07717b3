//! Components that route FlowFiles, edit their attributes and control their pace.

mod batch;
mod cache;
mod control_rate;
mod detect_duplicate;
mod distribute_load;
mod duplicate_flow_file;
mod enforce_order;
mod fetch_distributed_map_cache;
mod filter_attribute;
mod generate_flow_file;
mod held;
mod log;
mod log_attribute;
mod log_message;
mod monitor_activity;
mod notify;
mod put_distributed_map_cache;
mod retry_flow_file;
mod route_on_attribute;
mod signal;
mod throttle;
mod update_attribute;
mod update_counter;
mod wait;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "attributes",
    replaces: &[
        "org.apache.nifi:nifi-standard-nar",
        "org.apache.nifi:nifi-update-attribute-nar",
        "org.apache.nifi:nifi-distributed-cache-services-nar",
    ],
    components: &[
        Entry::driver::<control_rate::ControlRate>(),
        Entry::driver::<detect_duplicate::DetectDuplicate>(),
        Entry::driver::<distribute_load::DistributeLoad>(),
        Entry::processor::<duplicate_flow_file::DuplicateFlowFile>(),
        Entry::driver::<enforce_order::EnforceOrder>(),
        Entry::driver::<fetch_distributed_map_cache::FetchDistributedMapCache>(),
        Entry::processor::<filter_attribute::FilterAttribute>(),
        Entry::driver::<generate_flow_file::GenerateFlowFile>(),
        Entry::processor::<log_attribute::LogAttribute>(),
        Entry::processor::<log_message::LogMessage>(),
        Entry::service::<cache::MapCacheClientService>(),
        Entry::service::<cache::MapCacheServer>(),
        Entry::driver::<monitor_activity::MonitorActivity>(),
        Entry::driver::<notify::Notify>(),
        Entry::driver::<put_distributed_map_cache::PutDistributedMapCache>(),
        Entry::processor::<retry_flow_file::RetryFlowFile>(),
        Entry::processor::<route_on_attribute::RouteOnAttribute>(),
        Entry::processor::<update_attribute::UpdateAttribute>(),
        Entry::driver::<update_counter::UpdateCounter>(),
        Entry::driver::<wait::Wait>(),
    ],
    editors: &[update_attribute::EDITOR],
    is_self_contained: true,
    ..Bundle::BUILT_IN
};
