//! Components that search and edit text.

use penstock_api::Bundle;

pub static BUNDLE: Bundle = Bundle { name: "text", replaces: &["org.apache.nifi:nifi-standard-nar"], components: &[] };
