//! Components that run other programs.

use penstock_api::Bundle;

pub static BUNDLE: Bundle = Bundle { name: "programs", replaces: &["org.apache.nifi:nifi-standard-nar"], components: &[] };
