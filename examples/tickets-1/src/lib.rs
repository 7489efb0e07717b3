//! The first version of a bundle that gives each FlowFile a ticket.

use base64::prelude::{BASE64_STANDARD, Engine};
use penstock_api::{Bundle, Component, Context, Driver, Entry, Relationship, Result};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub static BUNDLE: Bundle = Bundle {
    group: "org.example",
    name: "tickets",
    version: env!("CARGO_PKG_VERSION"),
    feature: Some("tickets-1"),
    build: penstock_api::build!(),
    components: &[Entry::driver::<IssueTicket>()],
    is_self_contained: true,
    ..Bundle::DEFAULT
};

/// Each version of a bundle has its own statics.
static ISSUED_SINCE_START: AtomicU64 = AtomicU64::new(0);

/// Numbers FlowFiles, and carries on after a restart.
#[derive(Component)]
#[component(placement = OneShard)]
pub struct IssueTicket {
    /// The attribute that gets the number, in Base64.
    #[property("Target", default = "ticket")]
    attribute: String,
    /// Every FlowFile.
    success: Relationship,
}

impl Driver for IssueTicket {
    async fn run(&self, cx: &Context) -> Result<()> {
        while let Some(mut session) = cx.input(None).await {
            let last = session.state(cx.own_state(), "last");
            let mut number = last.map_or(Ok(0), |last| last[..].try_into().map(u64::from_be_bytes))?;
            while let Some(mut file) = session.take() {
                number += 1;
                file.set(&self.attribute, BASE64_STANDARD.encode(number.to_string()));
                file.set_number("issued", ISSUED_SINCE_START.fetch_add(1, Relaxed) + 1);
                session.route(file, self.success);
            }
            session.set_state(cx.own_state(), "last", Some(&number.to_be_bytes()))?;
            session.commit().await?;
        }
        Ok(())
    }
}
