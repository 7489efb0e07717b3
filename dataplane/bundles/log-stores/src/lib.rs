//! Sinks for Elasticsearch, Splunk and Grafana Loki.

use penstock_api::Bundle;

pub static BUNDLE: Bundle = Bundle { name: "log-stores", replaces: &[], components: &[] };
