//! NiFi's site-to-site reporting tasks. Each report is one FlowFile, with a JSON array in NiFi's shape.

mod bulletins;
mod courier;
mod instance;
mod provenance;
mod status;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "reporting",
    replaces: &["org.apache.nifi:nifi-site-to-site-reporting-nar"],
    components: &[
        Entry::reporting_task::<bulletins::SiteToSiteBulletinReportingTask>(),
        Entry::reporting_task::<provenance::SiteToSiteProvenanceReportingTask>(),
        Entry::reporting_task::<status::SiteToSiteStatusReportingTask>(),
    ],
    depends_on: &[&penstock_tls::BUNDLE],
    ..Bundle::BUILT_IN
};

fn timestamp(wall_ms: i64) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(wall_ms).unwrap_or_default())
}

fn random_uuid() -> String {
    uuid::Uuid::new_v4().to_string()
}
