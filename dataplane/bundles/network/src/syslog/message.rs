//! The header that RFC 3164 and RFC 5424 have in common.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use penstock_api::{FlowFile, Key};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message<'a> {
    /// One to three digits.
    pub priority: &'a str,
    pub version: Option<&'a str>,
    pub timestamp: Option<&'a str>,
    pub hostname: Option<&'a str>,
    /// All that follows the host name. In RFC 5424 that begins with the application's name.
    pub body: &'a str,
}

/// Reads `<PRIORITY>VERSION TIMESTAMP HOSTNAME BODY`, where the version is optional. A line break at the end is left
/// out.
///
/// It takes all that NiFi takes, and also line breaks in the body and IPv6 hosts in RFC 5424.
#[inline]
pub fn parse(text: &str) -> Option<Message<'_>> {
    let text = text.strip_suffix('\n').unwrap_or(text);
    let text = text.strip_suffix('\r').unwrap_or(text).strip_prefix('<')?;
    let (priority, rest) = text.split_at(digits(text.as_bytes(), 3));
    let rest = rest.strip_prefix('>').filter(|_| !priority.is_empty())?;
    // A first digit is a version, or else the start of a year.
    let versioned = rest.split_at_checked(1).filter(|(version, _)| version.as_bytes()[0].is_ascii_digit());
    versioned
        .and_then(|(version, rest)| after_version(priority, Some(version), rest))
        .or_else(|| after_version(priority, None, rest))
}

impl Message<'_> {
    pub fn severity(&self) -> u16 {
        self.level() % 8
    }

    pub fn facility(&self) -> u16 {
        self.level() / 8
    }

    /// `zone` is the sender's, for a timestamp that has none. One without a year gets the year nearest to `now`.
    pub fn instant(&self, now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let text = self.timestamp?;
        if text.starts_with(|c: char| c.is_ascii_digit()) {
            return text.parse().ok().or_else(|| zone.to_timestamp(text.parse().ok()?).ok());
        }
        let in_year =
            |year: i16| zone.to_timestamp(DateTime::strptime("%Y %b %e %H:%M:%S", format!("{year} {text}")).ok()?).ok();
        let year = zone.to_datetime(now).year();
        (year - 1..=year + 1).filter_map(in_year).min_by_key(|instant| SignedDuration::abs(instant.duration_since(now)))
    }

    /// Sets the `syslog.` attributes of its fields.
    #[inline]
    pub(crate) fn describe(&self, file: &mut FlowFile) {
        self.describe_header(file);
        file.set(const { Key::new("syslog.body") }, self.body);
    }

    #[inline]
    pub(crate) fn describe_header(&self, file: &mut FlowFile) {
        /// Enough for the header, and for a short attribute that a later processor adds.
        const ROOM_BYTES: usize = 112;
        file.reserve(self.body.len() + ROOM_BYTES);
        file.set(const { Key::new("syslog.priority") }, self.priority);
        file.set_number(const { Key::new("syslog.severity") }, self.severity());
        file.set_number(const { Key::new("syslog.facility") }, self.facility());
        let optional = [
            (const { Key::new("syslog.version") }, self.version),
            (const { Key::new("syslog.timestamp") }, self.timestamp),
            (const { Key::new("syslog.hostname") }, self.hostname),
        ];
        optional.into_iter().for_each(|(key, value)| _ = value.map(|value| file.set(key, value)));
    }

    fn level(&self) -> u16 {
        self.priority.bytes().take(3).fold(0, |level, digit| level * 10 + u16::from(digit & 0xf))
    }
}

#[inline]
fn after_version<'a>(priority: &'a str, version: Option<&'a str>, rest: &'a str) -> Option<Message<'a>> {
    let rest = after_space(rest).unwrap_or(rest);
    let is_bsd = rest.as_bytes().first()?.is_ascii_uppercase();
    let length = match rest.as_bytes() {
        [b'-', ..] => 1,
        bytes if is_bsd => bsd_time(bytes)?,
        bytes => iso_time(bytes)?,
    };
    let (timestamp, rest) = (&rest[..length], after_space(&rest[length..])?);
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let is_host = |byte: &u8| is_word(byte) || b".-@:".contains(byte) || (is_bsd && b"(|)".contains(byte));
    let (hostname, rest) = rest.split_at(rest.bytes().take_while(is_host).count());
    let first = hostname.as_bytes().first()?;
    if !(is_word(first) || hostname.starts_with("::") || (hostname == "-" && !is_bsd)) {
        return None;
    }
    let given = |field: &'a str| (field != "-").then_some(field);
    Some(Message {
        priority,
        version,
        timestamp: given(timestamp),
        hostname: given(hostname),
        body: after_space(rest)?,
    })
}

/// The length of `2031-04-05T06:07:08.123+09:00`, whose fraction and zone are optional.
pub(super) fn iso_time(bytes: &[u8]) -> Option<usize> {
    let mut length = shaped(bytes, b"0000-00-00T00:00:00")?;
    if bytes.get(length) == Some(&b'.') {
        length += 1 + Some(digits(&bytes[length + 1..], 9)).filter(|digits| *digits > 0)?;
    }
    Some(match bytes.get(length) {
        Some(b'Z') => length + 1,
        Some(b'+' | b'-') => length + 1 + shaped(&bytes[length + 1..], b"00:00")?,
        _ => length,
    })
}

/// The length of `Mar  4 01:02:03`.
fn bsd_time(bytes: &[u8]) -> Option<usize> {
    let [_, b'a'..=b'z', b'a'..=b'z', rest @ ..] = bytes else { return None };
    let spaces = rest.iter().take(2).take_while(|byte| byte.is_ascii_whitespace()).count();
    let day = digits(&rest[spaces..], 2);
    let time = shaped(&rest[spaces + day..], b" 00:00:00").filter(|_| spaces > 0 && day > 0)?;
    Some(3 + spaces + day + time)
}

/// The length of the shape, if the bytes start with it. In it, `0` is any digit.
#[inline]
fn shaped<const N: usize>(bytes: &[u8], shape: &[u8; N]) -> Option<usize> {
    let fits = |(byte, wanted): (&u8, &u8)| if *wanted == b'0' { byte.is_ascii_digit() } else { byte == wanted };
    bytes.first_chunk::<N>()?.iter().zip(shape).all(fits).then_some(N)
}

#[inline]
fn digits(bytes: &[u8], most: usize) -> usize {
    bytes.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count()
}

#[inline]
fn after_space(text: &str) -> Option<&str> {
    text.as_bytes().first().filter(|byte| byte.is_ascii_whitespace()).map(|_| &text[1..])
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLES: [(&str, [&str; 5]); 6] = [
        ("<13>Mar  4 01:02:03 2001:db8::7 app: hi\r\n", ["13", "", "Mar  4 01:02:03", "2001:db8::7", "app: hi"]),
        ("<34>1 2003-10-11T22:14:15.003Z a.b su - - - é", ["34", "1", "2003-10-11T22:14:15.003Z", "a.b", "su - - - é"]),
        ("<0>2003-10-11T22:14:15-07:00 ::1 x", ["0", "", "2003-10-11T22:14:15-07:00", "::1", "x"]),
        ("<191>1 - - a\nb", ["191", "1", "", "", "a\nb"]),
        ("<007>1 Oct 13 15:43:23 h ", ["007", "1", "Oct 13 15:43:23", "h", ""]),
        ("<1> Oct 13 15:43:23 h x", ["1", "", "Oct 13 15:43:23", "h", "x"]),
    ];

    #[test]
    fn reads_both_formats() {
        for (text, expected) in SAMPLES {
            let Message { priority, version, timestamp, hostname, body } = parse(text).expect(text);
            assert_eq!(
                [Some(priority), version, timestamp, hostname, Some(body)].map(Option::unwrap_or_default),
                expected
            );
        }
        for text in ["", "<>- h x", "<1234>- h x", "13>- h x", "<1>Oct 13 15:43 h x", "<1>- h", "<1>- -h x", "<1>é"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    #[test]
    fn a_changed_character_never_moves_the_body_off_the_end() {
        for (text, _) in SAMPLES.map(|(text, fields)| (text.trim_end(), fields)) {
            for (place, _) in text.char_indices() {
                for changed in ["é", "9", " ", ""].map(|new| format!("{}{new}{}", &text[..place], &text[place..])) {
                    assert!(parse(&changed).is_none_or(|message| changed.ends_with(message.body)));
                }
            }
        }
    }

    #[test]
    fn the_year_is_the_nearest_in_the_senders_zone() {
        for offset in [0, 9] {
            let zone = TimeZone::fixed(jiff::tz::offset(offset));
            let at = |time: &str| zone.to_timestamp(time.parse().unwrap()).unwrap();
            let instant = |stamp: &str, now| parse(&format!("<13>{stamp} h a: x")).unwrap().instant(at(now), &zone);
            assert_eq!(instant("Dec 31 23:59:58", "2031-01-01T00:00:02"), Some(at("2030-12-31T23:59:58")));
            assert_eq!(instant("Jan  1 00:00:02", "2030-12-31T23:59:58"), Some(at("2031-01-01T00:00:02")));
            assert_eq!(instant("2020-01-01T01:02:03", "2030-12-31T23:59:58"), Some(at("2020-01-01T01:02:03")));
        }
    }
}
