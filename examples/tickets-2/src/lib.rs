//! The second version of a bundle that gives each FlowFile a ticket. It has one of each kind of thing.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use penstock_api::{
    Bundle, Component, Context, ControllerService, Driver, Entry, Fault, Interfaces, Prioritizer, Priority,
    Relationship, Reporter, ReportingTask, Result, Service, Settings,
};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub static BUNDLE: Bundle = Bundle {
    group: "org.example",
    name: "tickets",
    version: env!("CARGO_PKG_VERSION"),
    feature: Some("tickets-2"),
    build: penstock_api::build!(),
    components: &[
        Entry::driver::<IssueTicket>(),
        Entry::service::<TicketOffice>(),
        Entry::reporting_task::<CountTickets>(),
    ],
    prioritizers: &[Prioritizer {
        name: "SmallestFirst",
        description: "The FlowFile with the least content goes first.",
        rank: |file| Priority::Number(file.size() as i64, 0),
    }],
    is_self_contained: true,
    ..Bundle::DEFAULT
};

/// Each version of a bundle has its own statics.
static ISSUED_SINCE_START: AtomicU64 = AtomicU64::new(0);

/// Numbers FlowFiles, and carries on after a restart.
#[derive(Component)]
#[component(placement = OneShard, migrate = Self::migrate)]
pub struct IssueTicket {
    /// The attribute that gets the number, in Base64 for URLs.
    #[property("Attribute Name", default = "ticket")]
    attribute: String,
    /// Where the tickets are from.
    #[property("Office")]
    office: Option<Service<TicketOffice>>,
    /// Every FlowFile.
    success: Relationship,
}

impl IssueTicket {
    fn migrate(settings: &mut Settings) {
        settings.rename("Target", "Attribute Name");
    }
}

impl Driver for IssueTicket {
    async fn run(&self, cx: &Context) -> Result<()> {
        let prefix = self.office.as_ref().map_or("", |office| &office.prefix);
        while let Some(mut session) = cx.input(None).await {
            let last = session.state(cx.own_state(), "last");
            let mut number = last.map_or(Ok(0), |last| last[..].try_into().map(u64::from_be_bytes))?;
            while let Some(mut file) = session.take() {
                number += 1;
                file.set(&self.attribute, format!("{prefix}{}", BASE64_URL_SAFE_NO_PAD.encode(number.to_string())));
                file.set_number("issued", ISSUED_SINCE_START.fetch_add(1, Relaxed) + 1);
                session.route(file, self.success);
            }
            session.set_state(cx.own_state(), "last", Some(&number.to_be_bytes()))?;
            session.commit().await?;
        }
        Ok(())
    }
}

/// What the tickets of several processors have in common.
#[derive(Component)]
pub struct TicketOffice {
    /// What each ticket starts with.
    #[property("Prefix")]
    prefix: String,
}

impl ControllerService for TicketOffice {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        interfaces.add(Arc::new(self));
        Ok(())
    }
}

/// Raises a bulletin with the number of tickets that were issued since the node started.
#[derive(Component)]
pub struct CountTickets {}

impl ReportingTask for CountTickets {
    async fn report(&mut self, cx: &Reporter) -> Result<()> {
        cx.warn(format_args!("tickets issued: {}", ISSUED_SINCE_START.load(Relaxed)));
        Ok(())
    }
}
