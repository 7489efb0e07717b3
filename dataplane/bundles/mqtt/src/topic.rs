//! Topics and filters. A broker hangs up on a bad one, which would fail every other message on the connection.

use penstock_api::FromText;

#[derive(Clone)]
pub struct Topic(pub String);

#[derive(Clone)]
pub struct Filter(pub String);

impl FromText for Topic {
    fn from_text(text: &str) -> Result<Topic, String> {
        check_name(text)?;
        if text.contains(['+', '#']) { Err("a topic has no `+` or `#`".into()) } else { Ok(Topic(text.into())) }
    }
}

impl FromText for Filter {
    fn from_text(text: &str) -> Result<Filter, String> {
        check_name(text)?;
        match rumqttc::valid_filter(text) {
            true => Ok(Filter(text.into())),
            false => Err("`+` must be a whole level, and `#` the whole of the last".into()),
        }
    }
}

fn check_name(text: &str) -> Result<(), String> {
    if text.is_empty() { Err("a topic cannot be empty".into()) } else { check_text(text) }
}

/// For any of MQTT's strings.
pub fn check_text(text: &str) -> Result<(), String> {
    let is_refused = |c: char| c.is_control() || matches!(c, '\u{fdd0}'..='\u{fdef}') || c as u32 & 0xfffe == 0xfffe;
    if text.len() > usize::from(u16::MAX) {
        Err("MQTT takes at most 65,535 bytes here".into())
    } else if text.contains(is_refused) {
        Err("MQTT takes no control characters here".into())
    } else {
        Ok(())
    }
}
