//! The SSL context services.

use penstock_api::Bundle;

pub static BUNDLE: Bundle = Bundle { name: "tls", replaces: &["org.apache.nifi:nifi-standard-nar"], components: &[] };
