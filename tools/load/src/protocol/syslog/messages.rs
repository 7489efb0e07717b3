//! Syslog messages of the kind a small fleet writes, prepared so that sending one only fills in its time and number.

use fastrand::Rng;
use jiff::Timestamp;

use crate::body::{STAMP_BYTES, fit, stamp};
use crate::error::Error;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(super) enum Format {
    #[value(name = "3164")]
    Rfc3164,
    #[value(name = "5424")]
    Rfc5424,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(super) enum Framing {
    /// A newline after each message
    Newline,
    /// The length and a space before each message
    Counted,
}

pub(super) struct Messages {
    format: Format,
    templates: Vec<Template>,
}

impl Messages {
    /// `texts` replace the generated texts; the headers and the sequence number stay.
    pub(super) fn new(
        format: Format,
        framing: Option<Framing>,
        size_bytes: Option<usize>,
        texts: Option<Vec<Vec<u8>>>,
    ) -> Result<Self, Error> {
        let variants = match &texts {
            Some(texts) => texts.len(),
            None => (TEMPLATES_MAX_BYTES / size_bytes.unwrap_or(1).max(1)).clamp(1, 512),
        };
        let mut random = Rng::with_seed(514);
        let mut templates: Vec<_> = (0..variants).map(|_| Template::invent(format, &mut random)).collect();
        for (template, text) in templates.iter_mut().zip(texts.into_iter().flatten()) {
            template.after_stamp = [b" ", &text[..]].concat();
        }
        if let Some(size_bytes) = size_bytes {
            let needed_bytes = templates.iter().map(|template| template.header_bytes).max().unwrap_or(0);
            if size_bytes < needed_bytes {
                return Err(Error::Usage(format!(
                    "--size {size_bytes} cannot hold a syslog header and sequence number; give at least {needed_bytes}"
                )));
            }
            for template in &mut templates {
                let text = [&template.after_stamp[..], b" "].concat();
                template.after_stamp = fit(text, size_bytes - template.header_bytes, random.u64(..));
            }
        }
        templates.iter_mut().for_each(|template| template.frame(framing));
        Ok(Self { format, templates })
    }

    pub(super) fn longest_bytes(&self) -> usize {
        self.templates.iter().map(|template| template.message_bytes).max().unwrap_or(0)
    }

    pub(super) fn time(&self, now: Timestamp) -> String {
        self.format.time(now)
    }

    /// Appends a framed message and returns its length without the framing.
    pub(super) fn append(&self, sequence: u64, time: &str, out: &mut Vec<u8>) -> usize {
        let template = &self.templates[(sequence % self.templates.len() as u64) as usize];
        out.extend_from_slice(template.before_time.as_bytes());
        out.extend_from_slice(time.as_bytes());
        out.extend_from_slice(template.before_stamp.as_bytes());
        out.extend_from_slice(&stamp(sequence));
        out.extend_from_slice(&template.after_stamp);
        template.message_bytes
    }
}

const TEMPLATES_MAX_BYTES: usize = 4 << 20;

impl Format {
    /// Always the same length, which counted framing relies on.
    fn time(self, now: Timestamp) -> String {
        match self {
            Self::Rfc3164 => now.strftime("%b %e %H:%M:%S").to_string(),
            Self::Rfc5424 => format!("{now:.6}"),
        }
    }
}

struct Template {
    before_time: String,
    before_stamp: String,
    after_stamp: Vec<u8>,
    /// Up to the end of the sequence number.
    header_bytes: usize,
    message_bytes: usize,
}

impl Template {
    fn invent(format: Format, random: &mut Rng) -> Self {
        let (priority, program, text) = invent_event(random);
        let host = format!("{}-{:02}", ["web", "db", "edge", "mail"][random.usize(..4)], random.u8(1..25));
        let pid = random.u16(300..);
        let (before_time, before_stamp) = match format {
            Format::Rfc3164 => (format!("<{priority}>"), format!(" {host} {program}[{pid}]: ")),
            Format::Rfc5424 => {
                let data = if random.u8(..3) == 0 { format!("[origin ip=\"{}\"]", ip(random)) } else { "-".into() };
                (format!("<{priority}>1 "), format!(" {host} {program} {pid} ID{} {data} ", random.u8(1..100)))
            }
        };
        let time_bytes = format.time(Timestamp::UNIX_EPOCH).len();
        let header_bytes = before_time.len() + time_bytes + before_stamp.len() + STAMP_BYTES;
        Self { before_time, before_stamp, after_stamp: format!(" {text}").into(), header_bytes, message_bytes: 0 }
    }

    fn frame(&mut self, framing: Option<Framing>) {
        self.message_bytes = self.header_bytes + self.after_stamp.len();
        match framing {
            Some(Framing::Newline) => self.after_stamp.push(b'\n'),
            Some(Framing::Counted) => self.before_time.insert_str(0, &format!("{} ", self.message_bytes)),
            None => {}
        }
    }
}

/// A priority (facility × 8 + severity), a program and its text.
fn invent_event(random: &mut Rng) -> (u8, &'static str, String) {
    let user = ["deploy", "backup", "ingest", "admin", "monitor"][random.usize(..5)];
    let (peer, port, id) = (ip(random), random.u16(1024..), random.u32(..1_000_000));
    match random.u8(..10) {
        0 => (38, "sshd", format!("Accepted publickey for {user} from {peer} port {port} ssh2")),
        1 => (36, "sshd", format!("Failed password for {user} from {peer} port {port} ssh2")),
        2 => (78, "cron", format!("({user}) CMD (/usr/local/bin/rotate-logs --keep {})", id % 30)),
        3 => (22, "postfix", format!("{id:08X}: to=<{user}@example.com>, relay={peer}:25, delay=0.4, status=sent")),
        4 => (4, "firewall", format!("DROP IN=eth0 SRC={peer} DST={} PROTO=TCP SPT={port} DPT=23 SYN", ip(random))),
        5 => (131, "postgres", format!("ERROR: process {port} detected deadlock while waiting on transaction {id}")),
        6 => (30, "systemd", format!("Started session-{id}.scope - Session {id} of User {user}.")),
        _ => {
            let status = [200, 200, 200, 304, 404, 502][random.usize(..6)];
            (190, "nginx", format!("{peer} - {user} \"GET /api/orders/{id} HTTP/1.1\" {status} {}", random.u16(..)))
        }
    }
}

/// From the ranges that RFC 5737 reserves for documentation.
fn ip(random: &mut Rng) -> String {
    format!("{}.{}", ["192.0.2", "198.51.100", "203.0.113"][random.usize(..3)], random.u8(1..255))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn render(messages: &Messages, sequence: u64) -> String {
        let mut out = Vec::new();
        messages.append(sequence, &messages.time("2025-03-04T05:06:07.5Z".parse().unwrap()), &mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn headers_follow_their_rfc() {
        let text = || Some(vec![b"hello".to_vec()]);
        let old = render(&Messages::new(Format::Rfc3164, Some(Framing::Newline), None, text()).unwrap(), 7);
        assert!(old.starts_with('<') && old.contains(">Mar  4 05:06:07 "), "{old}");
        assert!(old.ends_with("]: seq=000000000007 hello\n"), "{old}");
        let new = render(&Messages::new(Format::Rfc5424, None, None, text()).unwrap(), 7);
        assert!(new.starts_with('<') && new.contains(">1 2025-03-04T05:06:07.500000Z "), "{new}");
        assert!(new.ends_with(" seq=000000000007 hello"), "{new}");
    }

    #[test]
    fn counts_are_exact_while_messages_vary() {
        for format in [Format::Rfc3164, Format::Rfc5424] {
            let messages = Messages::new(format, Some(Framing::Counted), None, None).unwrap();
            let mut priorities = HashSet::new();
            for sequence in 0..512 {
                let framed = render(&messages, sequence);
                let (count, message) = framed.split_once(' ').unwrap();
                assert_eq!(count.parse(), Ok(message.len()), "{framed}");
                priorities.insert(message.split('>').next().unwrap().to_owned());
            }
            assert_eq!(priorities.len(), 8);
        }
    }

    #[test]
    fn a_size_is_met_exactly_or_refused() {
        for size_bytes in [128, 2000] {
            let messages = Messages::new(Format::Rfc5424, None, Some(size_bytes), None).unwrap();
            assert!((0..512).all(|sequence| render(&messages, sequence).len() == size_bytes));
        }
        let error = Messages::new(Format::Rfc5424, None, Some(20), None).err().unwrap();
        assert!(error.to_string().contains("give at least"), "{error}");
    }
}
