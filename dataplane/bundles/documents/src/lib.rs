//! Components for JSON and XML.

use penstock_api::Bundle;

pub static BUNDLE: Bundle = Bundle { name: "documents", replaces: &["org.apache.nifi:nifi-standard-nar"], components: &[] };
