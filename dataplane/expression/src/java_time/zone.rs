//! Time zones by their Java ids and their English names.

use super::{Instant, TimeError};
use crate::error::excerpt;

use jiff::tz::{Offset, TimeZone};
use std::fmt::Write;
use std::sync::{Arc, LazyLock};

/// Java's `ZoneId`.
#[derive(Clone, Debug)]
pub struct Zone {
    id: Arc<str>,
    rules: TimeZone,
}

impl Zone {
    /// Takes a region such as `Asia/Tokyo`, or an offset such as `Z`, `-03:30` or `GMT+2`.
    pub fn new(id: &str) -> Result<Self, TimeError> {
        let unknown =
            || TimeError(format!("{} is not a time zone; use one like Asia/Tokyo, UTC or -03:30", excerpt(id)));
        let prefix = ["UTC", "GMT", "UT"].into_iter().find(|prefix| id.starts_with(prefix)).unwrap_or("");
        let suffix = &id[prefix.len()..];
        let offset = if suffix.starts_with(['+', '-']) {
            parse_offset(suffix).filter(|(_, rest)| rest.is_empty()).ok_or_else(unknown)?.0
        } else if id == "Z" || (suffix.is_empty() && !prefix.is_empty()) {
            Offset::UTC
        } else {
            // The zone database has these, but Java leaves them out because they ignore summer time.
            let rules =
                TimeZone::get(id).ok().filter(|rules| !["EST", "MST", "HST"].contains(&id) && !rules.is_unknown());
            return Ok(Self { id: id.into(), rules: rules.ok_or_else(unknown)? });
        };
        let mut id = prefix.to_owned();
        match (offset.is_zero(), prefix) {
            (true, "") => id.push('Z'),
            (true, _) => {}
            (false, _) => write_offset(offset, true, &mut id),
        }
        Ok(Self { id: id.into(), rules: TimeZone::fixed(offset) })
    }

    pub fn utc() -> Self {
        static UTC: LazyLock<Zone> = LazyLock::new(|| Zone { id: "UTC".into(), rules: TimeZone::UTC });
        UTC.clone()
    }

    /// The host's zone, as it was when first asked for.
    pub fn system() -> Self {
        static SYSTEM: LazyLock<Zone> = LazyLock::new(|| match TimeZone::try_system() {
            Ok(rules) => Zone { id: rules.iana_name().unwrap_or("Local").into(), rules },
            Err(_) => Zone::utc(),
        });
        SYSTEM.clone()
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn rules(&self) -> &TimeZone {
        &self.rules
    }

    /// `CDT`, or `Central Daylight Time` if `long`.
    pub(super) fn write_name(&self, instant: Instant, long: bool, out: &mut String) {
        let info = self.rules.to_offset_info(instant.nearest_timestamp());
        let is_offset = self.rules.iana_name().is_none() && self.rules.to_fixed_offset().is_ok();
        let short = if is_offset { self.id() } else { info.abbreviation() };
        let known =
            NAMES.iter().find(|name| name.short == short && name.offset_minutes * 60 == info.offset().seconds());
        match known {
            Some(name) if long => out.push_str(name.long),
            None if !is_offset && short.starts_with(['+', '-']) => {
                out.push_str("GMT");
                write_offset(info.offset(), true, out);
            }
            _ => out.push_str(short),
        }
    }

    /// Reads a zone's id or name from the start of `text`. As in Java, `PST` means Los Angeles even in summer.
    pub(super) fn parse_prefix(text: &str) -> Option<(Self, &str)> {
        let is_id = |c: char| c.is_ascii_alphanumeric() || "/_+-:".contains(c);
        let longest = text.chars().take(40).take_while(|c| is_id(*c)).count();
        let by_id = (1..=longest).rev().find_map(|end| Some((Self::new(&text[..end]).ok()?, end)));
        let by_name =
            NAMES.iter().flat_map(|name| [(name.long, name.id), (name.short, name.id)]).find_map(|(name, id)| {
                text.get(..name.len()).filter(|start| start.eq_ignore_ascii_case(name))?;
                Some((Self::new(id).ok()?, name.len()))
            });
        let (zone, end) = by_id.into_iter().chain(by_name).max_by_key(|(_, end)| *end)?;
        Some((zone, &text[end..]))
    }
}

/// `+0530`, or `+05:30` with `colons`. Seconds appear only if there are any.
pub(super) fn write_offset(offset: Offset, colons: bool, out: &mut String) {
    let (seconds, colon) = (offset.seconds().abs(), if colons { ":" } else { "" });
    let sign = if offset.is_negative() { '-' } else { '+' };
    let _ = write!(out, "{sign}{:02}{colon}{:02}", seconds / 3600, seconds / 60 % 60);
    if colons && seconds % 60 != 0 {
        let _ = write!(out, ":{:02}", seconds % 60);
    }
}

/// Reads a sign, hours, and perhaps minutes and seconds, from the start of `text`.
pub(super) fn parse_offset(text: &str) -> Option<(Offset, &str)> {
    fn digits(text: &str, count: usize) -> Option<(i32, &str)> {
        let (digits, rest) = text.split_at_checked(count)?;
        Some((digits.parse().ok().filter(|n| *n < 60 && digits.bytes().all(|byte| byte.is_ascii_digit()))?, rest))
    }
    let unsigned = text.strip_prefix(['+', '-'])?;
    let (hours, mut rest) = digits(unsigned, 2).or_else(|| digits(unsigned, 1))?;
    let mut seconds = hours * 3600;
    for unit in [60, 1] {
        let Some((count, after)) = digits(rest.strip_prefix(':').unwrap_or(rest), 2) else { break };
        seconds += count * unit;
        rest = after;
    }
    let offset = Offset::from_seconds(if text.starts_with('-') { -seconds } else { seconds }).ok()?;
    (seconds <= 18 * 3600).then_some((offset, rest))
}

struct ZoneName {
    short: &'static str,
    long: &'static str,
    offset_minutes: i32,
    id: &'static str,
}

const fn name(short: &'static str, long: &'static str, offset_minutes: i32, id: &'static str) -> ZoneName {
    ZoneName { short, long, offset_minutes, id }
}

/// Where two zones share an abbreviation, the first is the one that is parsed.
const NAMES: &[ZoneName] = &[
    name("UTC", "Coordinated Universal Time", 0, "UTC"),
    name("GMT", "Greenwich Mean Time", 0, "GMT"),
    name("EST", "Eastern Standard Time", -300, "America/New_York"),
    name("EDT", "Eastern Daylight Time", -240, "America/New_York"),
    name("CST", "Central Standard Time", -360, "America/Chicago"),
    name("CDT", "Central Daylight Time", -300, "America/Chicago"),
    name("MST", "Mountain Standard Time", -420, "America/Denver"),
    name("MDT", "Mountain Daylight Time", -360, "America/Denver"),
    name("PST", "Pacific Standard Time", -480, "America/Los_Angeles"),
    name("PDT", "Pacific Daylight Time", -420, "America/Los_Angeles"),
    name("AKST", "Alaska Standard Time", -540, "America/Anchorage"),
    name("AKDT", "Alaska Daylight Time", -480, "America/Anchorage"),
    name("HST", "Hawaii-Aleutian Standard Time", -600, "Pacific/Honolulu"),
    name("AST", "Atlantic Standard Time", -240, "America/Halifax"),
    name("ADT", "Atlantic Daylight Time", -180, "America/Halifax"),
    name("NST", "Newfoundland Standard Time", -210, "America/St_Johns"),
    name("NDT", "Newfoundland Daylight Time", -150, "America/St_Johns"),
    name("BST", "British Summer Time", 60, "Europe/London"),
    name("WEST", "Western European Summer Time", 60, "Europe/Lisbon"),
    name("WET", "Western European Standard Time", 0, "Europe/Lisbon"),
    name("CEST", "Central European Summer Time", 120, "Europe/Paris"),
    name("CET", "Central European Standard Time", 60, "Europe/Paris"),
    name("EEST", "Eastern European Summer Time", 180, "Europe/Bucharest"),
    name("EET", "Eastern European Standard Time", 120, "Europe/Bucharest"),
    name("MSK", "Moscow Standard Time", 180, "Europe/Moscow"),
    name("SAST", "South Africa Standard Time", 120, "Africa/Johannesburg"),
    name("IST", "India Standard Time", 330, "Asia/Kolkata"),
    name("CST", "China Standard Time", 480, "Asia/Shanghai"),
    name("HKT", "Hong Kong Standard Time", 480, "Asia/Hong_Kong"),
    name("JST", "Japan Standard Time", 540, "Asia/Tokyo"),
    name("KST", "Korean Standard Time", 540, "Asia/Seoul"),
    name("AWST", "Australian Western Standard Time", 480, "Australia/Perth"),
    name("ACST", "Australian Central Standard Time", 570, "Australia/Adelaide"),
    name("ACDT", "Australian Central Daylight Time", 630, "Australia/Adelaide"),
    name("AEST", "Australian Eastern Standard Time", 600, "Australia/Sydney"),
    name("AEDT", "Australian Eastern Daylight Time", 660, "Australia/Sydney"),
    name("NZST", "New Zealand Standard Time", 720, "Pacific/Auckland"),
    name("NZDT", "New Zealand Daylight Time", 780, "Pacific/Auckland"),
];
