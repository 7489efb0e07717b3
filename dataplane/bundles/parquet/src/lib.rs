//! The reader and the writer of Apache Parquet.

use penstock_api::Bundle;

pub static BUNDLE: Bundle = Bundle { name: "parquet", replaces: &[], components: &[] };
