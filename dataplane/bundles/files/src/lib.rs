//! Components that read and write local files.

use penstock_api::Bundle;

pub static BUNDLE: Bundle = Bundle { name: "files", replaces: &["org.apache.nifi:nifi-standard-nar"], components: &[] };
