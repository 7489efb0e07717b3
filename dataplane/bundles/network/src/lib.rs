//! Listeners and clients for HTTP, TCP, UDP and syslog.

use penstock_api::Bundle;

pub static BUNDLE: Bundle = Bundle { name: "network", replaces: &["org.apache.nifi:nifi-standard-nar"], components: &[] };
