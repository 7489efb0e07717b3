//! PutEmail.

use penstock_api::Bundle;

pub static BUNDLE: Bundle = Bundle { name: "email", replaces: &[], components: &[] };
