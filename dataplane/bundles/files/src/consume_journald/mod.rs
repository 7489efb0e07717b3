mod journalctl;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use journalctl::{Entry, Journal};
use penstock_api::{Attribute, Choice, Component, Context, Driver, FromText, Origin, Relationship, Result, Session};
use std::num::NonZero;
use std::path::PathBuf;

/// Makes a FlowFile of each entry of systemd's journal, with the entry's fields as attributes.
///
/// It runs `journalctl`, which must be installed, and reads what the node's user may read. The position in the journal
/// commits with the FlowFiles. An entry's fields are cut once they come to 4 MB.
#[derive(Component)]
#[component(
    nifi = "org.apache.nifi.minifi.extensions.systemd.ConsumeJournald",
    restricted = ReadFiles,
    input = Forbidden,
    placement = OneShard
)]
pub struct ConsumeJournald {
    /// The most entries in one run.
    #[property("Batch Size", default = "1000")]
    batch: NonZero<usize>,
    /// What the content is.
    #[property("Payload Format", default = "Syslog")]
    payload: Payload,
    /// Whether to write the `timestamp` attribute.
    #[property("Include Timestamp", default = "true")]
    has_timestamp: bool,
    /// Whose journal to read.
    #[property("Journal Type", default = "System")]
    kind: Kind,
    /// Whether the very first run begins with the oldest entry, and not after the newest.
    #[property("Process Old Messages", default = "false")]
    reads_old: bool,
    /// How times are written, in UTC, with the codes of `strftime`. `%S` and `%T` have microseconds. `ISO` is ISO 8601.
    #[property("Timestamp Format", default = "%x %X %Z")]
    time_format: TimeFormat,
    /// A directory of journal files to read in place of this machine's, such as a host's in a container. MiNiFi lacks
    /// this.
    #[property("Journal Directory")]
    directory: Option<PathBuf>,
    /// One FlowFile for each entry.
    success: Relationship,
    /// When the journal got the entry.
    #[writes("timestamp")]
    timestamp: Attribute,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Payload {
    /// The message, which is then no attribute.
    Raw,
    /// `time host program[pid]: message`
    Syslog,
}

#[derive(Choice, Clone, Copy)]
enum Kind {
    /// That of the node's user.
    User,
    /// That of the system's services and the kernel.
    System,
    /// All that may be read.
    Both,
}

struct TimeFormat(String);

/// Empty if the journal had no entries at the first run.
const CURSOR: &str = "cursor";

impl Driver for ConsumeJournald {
    async fn run(&self, cx: &Context) -> Result<()> {
        let scope = match self.kind {
            Kind::User => Some("--user"),
            Kind::System => Some("--system"),
            Kind::Both => None,
        };
        let (journal, origin) = (Journal { scope, directory: self.directory.clone() }, Origin::new("journald:"));
        while cx.scheduled().await {
            let (mut session, journal, most) = (cx.begin().await?, journal.clone(), self.batch.get());
            let stored =
                session.state(cx.own_state(), CURSOR).map(|cursor| String::from_utf8_lossy(&cursor).into_owned());
            if stored.is_none() && !self.reads_old {
                let cursor = cx.blocking(move || journal.last_cursor()).await?;
                session.set_state(cx.own_state(), CURSOR, Some(cursor.as_bytes()))?;
                session.commit().await?;
                continue;
            }
            let entries = cx.blocking(move || journal.read(&stored.unwrap_or_default(), most)).await?;
            for entry in &entries {
                self.emit(entry, &origin, &mut session, cx).await?;
                cx.breathe().await;
            }
            match entries.last() {
                Some(last) => session.set_state(cx.own_state(), CURSOR, Some(last.cursor.as_bytes()))?,
                None => cx.back_off(),
            }
            session.commit().await?;
        }
        Ok(())
    }
}

impl ConsumeJournald {
    async fn emit(&self, entry: &Entry, origin: &Origin, session: &mut Session, cx: &Context) -> Result<()> {
        let time = self.time_format.write(Timestamp::from_microsecond(entry.time_us).unwrap_or_default())?;
        let mut content = vec![];
        if self.payload == Payload::Syslog {
            let host = entry.get("_HOSTNAME").unwrap_or(b"unknown_host");
            let program = entry.get("SYSLOG_IDENTIFIER").unwrap_or(b"unknown_process");
            let pid = entry.get("SYSLOG_PID").or(entry.get("_PID")).map(|pid| [b"[", pid, b"]"].concat());
            content = [time.as_bytes(), b" ", host, b" ", program, &pid.unwrap_or_default(), b": "].concat();
        }
        content.extend_from_slice(entry.get("MESSAGE").unwrap_or_default());
        let mut file = session.receive(origin, cx.content(&content).await?);
        for (name, value) in entry.fields.iter().filter(|(name, _)| self.payload != Payload::Raw || name != "MESSAGE") {
            file.set(name, String::from_utf8_lossy(value));
        }
        if self.has_timestamp {
            file.set(self.timestamp, time);
        }
        session.route(file, self.success);
        Ok(())
    }
}

impl TimeFormat {
    fn write(&self, time: Timestamp) -> Result<String, jiff::Error> {
        jiff::fmt::strtime::format(&self.0, &time.to_zoned(TimeZone::UTC))
    }
}

impl FromText for TimeFormat {
    /// MiNiFi's codes, where they are not those of `jiff`.
    fn from_text(text: &str) -> Result<TimeFormat, String> {
        const CODES: [(&str, &str); 7] = [
            ("%S", "%S%.6f"),
            ("%T", "%T%.6f"),
            ("%x", "%m/%d/%y"),
            ("%X", "%T"),
            ("%c", "%a %b %e %T %Y"),
            ("%Ez", "%:z"),
            ("%Oz", "%:z"),
        ];
        let source = if matches!(text, "ISO" | "ISO 8601" | "ISO8601") { "%FT%T%Ez" } else { text };
        let translate =
            |part: &str| CODES.iter().fold(part.to_owned(), |part, (theirs, ours)| part.replace(theirs, ours));
        let format = TimeFormat(source.split("%%").map(translate).collect::<Vec<_>>().join("%%"));
        format
            .write(Timestamp::UNIX_EPOCH)
            .map(|_| format)
            .map_err(|error| format!("`{text}` is not a time format: {error}"))
    }
}
