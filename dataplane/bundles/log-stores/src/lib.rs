//! Sinks for Elasticsearch, Splunk and Grafana Loki.
//!
//! A FlowFile goes on only once the store has confirmed it. While the store is away or busy, nothing goes to `failure`.

mod elasticsearch;
mod loki;
mod splunk;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "log-stores",
    replaces: &[
        "org.apache.nifi:nifi-elasticsearch-client-service-nar",
        "org.apache.nifi:nifi-elasticsearch-restapi-nar",
        "org.apache.nifi:nifi-splunk-nar",
    ],
    components: &[
        Entry::service::<elasticsearch::ElasticSearchClientServiceImpl>(),
        Entry::driver::<loki::PushGrafanaLokiRest>(),
        Entry::driver::<elasticsearch::PutElasticsearchJson>(),
        Entry::processor::<elasticsearch::PutElasticsearchRecord>(),
        Entry::processor::<splunk::PutSplunkHttp>(),
    ],
    depends_on: &[&penstock_tls::BUNDLE],
    ..Bundle::BUILT_IN
};
