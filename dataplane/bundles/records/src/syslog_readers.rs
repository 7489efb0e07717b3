//! The readers of a syslog message on each line.

use crate::window::Window;
use indexmap::IndexMap;
use penstock_api::expression::Scope;
use penstock_api::{Charset, Component, Content, Context, ControllerService, Error, Fault, Interfaces, Result};
use penstock_network::syslog::{self, Message};
use penstock_record::{Field, Pending, Pull, RecordReader, Records, Schema, TimeFormats, Type, Typing, Value};
use std::sync::Arc;

/// Reads each line as a syslog message in the format of RFC 3164 or RFC 5424.
///
/// The fields are the strings `priority`, `severity`, `facility`, `version`, `timestamp`, `hostname` and `body`.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.syslog.SyslogReader")]
pub struct SyslogReader {
    /// The character set of the content.
    #[property("Character Set", default = "UTF-8")]
    charset: Charset,
    /// Whether the field `_raw` has the whole line.
    #[property("Raw Message", was = ["syslog-5424-reader-raw-message", "Raw message"], default = "false")]
    keeps_raw: bool,
}

/// Reads each line as a message in the format of RFC 5424.
///
/// It has the fields of SyslogReader, with `timestamp` as a timestamp, and `appName`, `procid`, `messageid` and
/// `structuredData`, which is a map of maps.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.syslog.Syslog5424Reader")]
pub struct Syslog5424Reader {
    /// The content's character set.
    #[property("Character Set", default = "UTF-8")]
    charset: Charset,
    /// Whether the whole line is kept too, in the field `_raw`.
    #[property("Raw Message", was = ["syslog-5424-reader-raw-message", "Raw message"], default = "false")]
    keeps_raw: bool,
}

struct Reader {
    charset: Charset,
    schema: Arc<Schema>,
    /// Sets the values of a line, if it is a message.
    parse: fn(&str, &mut [Value]) -> Option<()>,
}

const HEADER: [&str; 7] = ["priority", "severity", "facility", "version", "timestamp", "hostname", "body"];
const TIMESTAMP: usize = 4;
const RAW: &str = "_raw";

impl ControllerService for SyslogReader {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        let mut schema = Schema::of_strings(HEADER.into_iter().chain(self.keeps_raw.then_some(RAW)));
        schema.identifier = Some("default-syslog-schema".into());
        let parse = |line: &str, values: &mut [Value]| syslog::parse(line).map(|message| set_header(&message, values));
        interfaces.add::<dyn RecordReader>(Arc::new(Reader { charset: self.charset, schema: schema.into(), parse }));
        Ok(())
    }
}

impl ControllerService for Syslog5424Reader {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        let names = HEADER.into_iter().chain(["appName", "procid", "messageid"]);
        let mut fields = Vec::from_iter(names.map(|name| Field::new(name, Type::String)));
        fields[TIMESTAMP].kind = Type::Timestamp;
        fields.push(Field::new("structuredData", Type::Map(Type::Map(Type::String.into(), false).into(), false)));
        fields.extend(self.keeps_raw.then(|| Field::new(RAW, Type::String)));
        let mut schema = Schema::new(fields);
        schema.identifier = Some("default-5424-schema".into());
        interfaces.add::<dyn RecordReader>(Arc::new(Reader {
            charset: self.charset,
            schema: schema.into(),
            parse: parse_5424,
        }));
        Ok(())
    }
}

impl RecordReader for Reader {
    fn open<'a>(&'a self, content: &'a Content, _: &'a dyn Scope, _: Typing, cx: &'a Context) -> Pending<'a, Records> {
        let (schema, parse, raw) = (self.schema.clone(), self.parse, self.schema.place(RAW));
        Box::pin(async move {
            Ok(Window::open_lossy(content, self.charset).await?.into_records(
                schema.clone(),
                cx,
                move |window, record| {
                    loop {
                        let (line, length) = match window.line() {
                            Ok(found) => found,
                            Err(pull) => return Ok(pull),
                        };
                        let is_blank = line.trim().is_empty();
                        if !is_blank {
                            record.reuse(&schema);
                            let bad =
                                || Error::data(format_args!("`{line:.100}` is not a syslog message of this format"));
                            parse(line, &mut record.values).ok_or_else(|| window.locate(0, bad()))?;
                            raw.into_iter().for_each(|place| record.values[place].set_text(line));
                        }
                        window.consume(length);
                        if !is_blank {
                            return Ok(Pull::Record);
                        }
                    }
                },
            ))
        })
    }
}

fn parse_5424(line: &str, values: &mut [Value]) -> Option<()> {
    let parsed = syslog::parse_rfc5424(line.trim_ascii())?;
    let (message, further) = (parsed.message, &mut values[HEADER.len()..]);
    set_texts(further, [parsed.application, parsed.process, parsed.message_id]);
    let mut elements = IndexMap::<&str, Vec<_>>::new();
    parsed
        .data
        .into_iter()
        .for_each(|[id, name, value]| elements.entry(id).or_default().push((name.into(), value.into())));
    let data = Vec::from_iter(elements.into_iter().map(|(id, entries)| (id.into(), Value::Map(entries))));
    further[3] = if data.is_empty() { Value::Null } else { Value::Map(data) };
    set_header(&Message { body: message.body.trim_ascii(), timestamp: None, ..message }, values);
    if message.body.trim_ascii().is_empty() {
        values[HEADER.len() - 1] = Value::Null;
    }
    message
        .timestamp
        .map_or(Some(()), |text| values[TIMESTAMP].set_parsed(text, &Type::Timestamp, &TimeFormats::NONE).ok())
}

fn set_header(message: &Message, values: &mut [Value]) {
    let (mut severity, mut facility) = (itoa::Buffer::new(), itoa::Buffer::new());
    let (severity, facility) = (severity.format(message.severity()), facility.format(message.facility()));
    let Message { priority, version, timestamp, hostname, body } = *message;
    set_texts(values, [Some(priority), Some(severity), Some(facility), version, timestamp, hostname, Some(body)]);
}

fn set_texts<const N: usize>(values: &mut [Value], texts: [Option<&str>; N]) {
    for (value, text) in values.iter_mut().zip(texts) {
        match text {
            Some(text) => value.set_text(text),
            None => *value = Value::Null,
        }
    }
}
