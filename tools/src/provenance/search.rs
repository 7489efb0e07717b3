//! The conditions of a search.

use crate::{Failure, Outcome, name_and_value};
use jiff::{Timestamp, civil, tz::TimeZone};
use penstock_api::FromText;
use serde_json::{Map, Value, json};
use std::time::Duration;

#[derive(clap::Args)]
#[group(id = "conditions")]
#[command(after_help = "In a PATTERN, case does not matter, `*` is any text and `?` is any character.")]
pub struct Args {
    /// A component's name, path or id
    #[arg(long)]
    component: Option<String>,
    /// Such as RECEIVE, SEND or DROP
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    /// The FlowFile's own events, and the births of its children
    #[arg(long)]
    uuid: Option<String>,
    #[arg(long, value_name = "PATTERN")]
    filename: Option<String>,
    /// An attribute's value after the event; repeat it for other attributes
    #[arg(long, value_name = "NAME=PATTERN", value_parser = name_and_value)]
    attr: Vec<(String, String)>,
    #[arg(long, value_name = "PATTERN")]
    relationship: Option<String>,
    /// Where the FlowFile came from, or went
    #[arg(long, value_name = "PATTERN")]
    transit_uri: Option<String>,
    /// An age such as `10m`, or a time such as `2030-12-31 23:59`, which is local unless it has an offset
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Timestamp>,
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<Timestamp>,
    /// Such as `10 KB`
    #[arg(long, value_name = "SIZE")]
    min_size: Option<String>,
    #[arg(long, value_name = "SIZE")]
    max_size: Option<String>,
    #[arg(long, short = 'n', default_value_t = 100, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    limit: u16,
}

impl Args {
    /// In NiFi's shape.
    pub fn request(self) -> Outcome<Value> {
        let fields = [
            ("ProcessorID", self.component),
            ("EventType", self.kind),
            ("FlowFileUUID", self.uuid),
            ("Filename", self.filename),
            ("Relationship", self.relationship),
            ("TransitURI", self.transit_uri),
        ];
        let fields = fields.into_iter().filter_map(|(field, value)| Some((field.to_owned(), value?)));
        let mut terms = Map::new();
        for (field, value) in
            fields.chain(self.attr.into_iter().map(|(name, value)| (format!("attribute:{name}"), value)))
        {
            // The API passes over an empty term, so a script's unset variable would match everything.
            if value.is_empty() || terms.insert(field.clone(), value.into()).is_some() {
                return Err(Failure::usage(format_args!("give `{field}` one value, and not an empty one")));
            }
        }
        Ok(json!({
            "searchTerms": terms,
            "startDate": self.since.map(|time| time.to_string()),
            "endDate": self.until.map(|time| time.to_string()),
            "minimumFileSize": self.min_size,
            "maximumFileSize": self.max_size,
            "maxResults": self.limit,
        }))
    }
}

fn moment(text: &str) -> Result<Timestamp, String> {
    let text = text.trim();
    let local = || Some(text.parse::<civil::DateTime>().ok()?.to_zoned(TimeZone::system()).ok()?.timestamp());
    let age = || Timestamp::now().checked_sub(Duration::from_text(text).ok()?).ok();
    text.parse()
        .ok()
        .or_else(local)
        .or_else(age)
        .ok_or("expected an age such as `10m`, or a time such as `2030-12-31 23:59`".into())
}
