//! What a consumer asks of a cluster.

use crate::client::{Cluster, check_topic};
use penstock_api::{Choice, FromText, List, Pattern};
use std::time::Duration;

#[derive(Clone)]
pub struct Subscription {
    pub cluster: Cluster,
    pub reading: Reading,
    pub group: String,
    pub topics: Topics,
    pub reset: Reset,
    pub commits: bool,
}

#[derive(Clone, Copy)]
pub struct Reading {
    pub isolation: Isolation,
    pub max_messages: usize,
    pub timeout: Duration,
}

#[derive(Clone)]
pub enum Topics {
    Named(Vec<String>),
    /// Matched here, since librdkafka's dialect is not Java's.
    Matching(Pattern),
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum TopicFormat {
    /// Names, between commas.
    #[choice("names")]
    Names,
    /// One regular expression, which the whole name must match. New topics are looked for every 10 seconds.
    #[choice("pattern", "Patterns")]
    Pattern,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Isolation {
    /// Only what is outside transactions, or in committed ones.
    #[choice("read_committed", "Read Committed", "true")]
    Committed,
    /// All of it.
    #[choice("read_uncommitted", "Read Uncommitted", "false")]
    Uncommitted,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Reset {
    /// At its oldest message.
    #[choice("earliest")]
    Earliest,
    /// At its end.
    #[choice("latest")]
    Latest,
    /// Nowhere: it is an error.
    #[choice("none")]
    None,
}

impl Topics {
    pub fn parse(text: &str, format: TopicFormat) -> Result<Topics, String> {
        if format == TopicFormat::Pattern {
            return Pattern::from_text(text.trim()).map(Topics::Matching);
        }
        let List(names) = List::<String>::from_text(text)?;
        check_topic(names.first().map_or("", String::as_str))?;
        names.iter().try_for_each(|name| check_topic(name)).map(|()| Topics::Named(names))
    }
}
