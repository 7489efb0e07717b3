//! Components that list, fetch and put files over SFTP.

use penstock_api::Bundle;

pub static BUNDLE: Bundle = Bundle { name: "sftp", replaces: &[], components: &[] };
