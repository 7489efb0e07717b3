//! Components that split, merge, pack and compress content.

use penstock_api::Bundle;

pub static BUNDLE: Bundle = Bundle { name: "content", replaces: &["org.apache.nifi:nifi-standard-nar"], components: &[] };
