//! NiFi's standard validators.

use penstock_api::{DataSize, Fault, FromText, Pattern};
use serde::Deserialize;
use std::time::Duration;

#[derive(Clone, Copy, Debug, Deserialize)]
pub enum Validator {
    Anything,
    Filled,
    Integer,
    PositiveInteger,
    NonNegativeInteger,
    Long,
    PositiveLong,
    Number,
    Port,
    Addresses,
    Boolean,
    Url,
    Uri,
    Pattern,
    Duration,
    DataSize,
    ExistingPath,
    ExistingPaths,
}

impl Validator {
    pub fn check(self, text: &str) -> Result<(), Fault> {
        let must = |holds: bool, what: &str| holds.then_some(()).ok_or_else(|| format!("`{text}` is not {what}"));
        let whole = |least: i64, most: i64| {
            let holds = text.trim().parse().is_ok_and(|number| (least..=most).contains(&number));
            must(holds, &format!("a whole number from {least} to {most}"))
        };
        let is_address = |it: &str| {
            it.trim().rsplit_once(':').is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok())
        };
        let is_uri = !text.is_empty() && !text.contains(|it: char| it.is_whitespace() || "<>\"{}|\\^`".contains(it));
        let is_scheme = |it: &str| ["http", "https", "ftp", "file", "jar", "mailto"].contains(&&*it.to_lowercase());
        let outcome = match self {
            Validator::Anything => Ok(()),
            Validator::Filled => (!text.is_empty()).then_some(()).ok_or("it must not be empty".into()),
            Validator::Integer => whole(i32::MIN.into(), i32::MAX.into()),
            Validator::PositiveInteger => whole(1, i32::MAX.into()),
            Validator::NonNegativeInteger => whole(0, i32::MAX.into()),
            Validator::Long => whole(i64::MIN, i64::MAX),
            Validator::PositiveLong => whole(1, i64::MAX),
            Validator::Port => whole(0, u16::MAX.into()),
            Validator::Number => f64::from_text(text).map(drop),
            Validator::Addresses => must(text.split(',').all(is_address), "a list of HOST:PORT"),
            Validator::Boolean => bool::from_text(text).map(drop),
            Validator::Url => must(is_uri && text.split_once(':').is_some_and(|it| is_scheme(it.0)), "a URL"),
            Validator::Uri => must(is_uri, "a URI"),
            Validator::Pattern => Pattern::from_text(text).map(drop),
            Validator::Duration => Duration::from_text(text).map(drop),
            Validator::DataSize => DataSize::from_text(text).map(drop),
            Validator::ExistingPath if std::path::Path::new(text).exists() => Ok(()),
            Validator::ExistingPath => return Err(Fault::environment(format_args!("there is no file `{text}`"))),
            Validator::ExistingPaths => {
                return text.split(',').try_for_each(|it| Validator::ExistingPath.check(it.trim()));
            }
        };
        outcome.map_err(Fault::invalid)
    }
}

#[cfg(test)]
mod tests {
    use super::Validator::*;

    #[test]
    fn each_takes_and_refuses() {
        for (validator, good, bad) in [
            (Filled, " ", ""),
            (Integer, "-5", "2147483648"),
            (PositiveInteger, "1", "0"),
            (NonNegativeInteger, "0", "-1"),
            (Long, "2147483648", "1.5"),
            (PositiveLong, "2147483648", "0"),
            (Number, "1.5", "x"),
            (Port, "65535", "65536"),
            (Addresses, "a:1, b:2", "a:1,b"),
            (Boolean, "TRUE", "yes"),
            (Url, "https://example.org/a?b", "example.org"),
            (Uri, "urn:a", "a b"),
            (Pattern, "a+", "("),
            (Duration, "5 sec", "5"),
            (DataSize, "5 KB", "5 sec"),
            (ExistingPaths, "/, /proc", "/,/proc/none"),
        ] {
            assert!(validator.check(good).is_ok() && validator.check(bad).is_err(), "{validator:?}");
        }
    }
}
