//! Components for Amazon S3 and stores that speak its protocol.

use penstock_api::Bundle;

pub static BUNDLE: Bundle = Bundle { name: "s3", replaces: &[], components: &[] };
