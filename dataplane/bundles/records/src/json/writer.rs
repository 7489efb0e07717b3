use crate::schemas::Outlook;
use penstock_api::expression::Scope;
use penstock_api::{Choice, Component, Content, Context, ControllerService, Fault, Interfaces, Result};
use penstock_content::{Compression, Compressor, Level};
use penstock_record::json::{Key, Nulls, Printer, Timestamps};
use penstock_record::{Encoder, Pending, Record, RecordWriter, Schema, Type};
use std::sync::Arc;

text_writer! {
    /// Writes records as JSON objects.
    #[derive(Component)]
    #[component(nifi = "org.apache.nifi.json.JsonRecordSetWriter")]
    pub struct JsonRecordSetWriter {
        /// How the objects are put together.
        #[property("Output Grouping", was = "output-grouping", default = "output-array")]
        grouping: Grouping,
        /// Whether each member has a line of its own.
        #[property("Pretty Print JSON", default = "false")]
        is_pretty: bool,
        /// Which fields with no value are left out.
        #[property("Suppress Null Values", was = "suppress-nulls", default = "never-suppress")]
        nulls: Nulls,
        /// Whether very large and very small numbers get an exponent.
        #[property("Allow Scientific Notation", default = "false")]
        is_scientific: bool,
        /// How a timestamp is written.
        #[property("Timestamp Representation", default = "AUTO")]
        timestamps: Timestamps,
        /// What becomes of a record that was read from JSON with the same schema, has no null, and is unchanged.
        #[property("Serialized JSON Input Handling", default = "ENABLED")]
        handling: Handling,
        /// How the content is compressed.
        #[property("Compression Format", was = "compression-format", default = "none")]
        codec: Codec,
        /// For gzip, from 0 to 9.
        #[property("Compression Level", was = "compression-level", default = "1", when = codec == Codec::Gzip)]
        level: Level,
    }
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Grouping {
    /// In an array.
    #[choice("output-array", "Array")]
    Array,
    /// One on each line.
    #[choice("output-oneline", "One Line Per Object")]
    Lines,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Handling {
    /// It is written as it was read.
    #[choice("ENABLED", "Enabled")]
    AsRead,
    /// It is written by the schema.
    #[choice("DISABLED", "Disabled")]
    BySchema,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Codec {
    #[choice("none")]
    None,
    #[choice("gzip")]
    Gzip,
    #[choice("bzip2")]
    Bzip2,
    #[choice("xz-lzma2")]
    Xz,
    #[choice("snappy")]
    Snappy,
    #[choice("snappy framed")]
    SnappyFramed,
    #[choice("zstd")]
    Zstd,
}

struct Writer {
    outlook: Outlook,
    printer: Printer,
    is_array: bool,
    compression: Option<(Compression, Level)>,
}

struct JsonEncoder {
    schema: Arc<Schema>,
    keys: Vec<Key>,
    printer: Printer,
    is_array: bool,
    is_open: bool,
    is_first: bool,
    compression: Option<(Compression, Level)>,
    attributes: Vec<(&'static str, String)>,
}

impl ControllerService for JsonRecordSetWriter {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        let (Self { timestamps, nulls, is_pretty, is_scientific, .. }, formats) = (&self, self.formats());
        if *is_pretty && self.grouping == Grouping::Lines {
            return Err(Fault::invalid("`Pretty Print JSON` cannot put each object on one line"));
        }
        if *timestamps == Timestamps::Formatted && formats.pattern(&Type::Timestamp).is_none() {
            return Err(Fault::invalid("this `Timestamp Representation` needs a `Timestamp Format`"));
        }
        let compression = match self.codec {
            Codec::None => None,
            Codec::Gzip => Some(Compression::Gzip),
            Codec::Bzip2 => Some(Compression::Bzip2),
            Codec::Xz => Some(Compression::Xz),
            Codec::Snappy => Some(Compression::Snappy),
            Codec::SnappyFramed => Some(Compression::SnappyFramed),
            Codec::Zstd => Some(Compression::Zstd),
        };
        interfaces.add::<dyn RecordWriter>(Arc::new(Writer {
            outlook: Outlook { schemas: self.schemas()?, labels: self.labels()? },
            printer: Printer {
                formats,
                timestamps: *timestamps,
                nulls: *nulls,
                is_pretty: *is_pretty,
                is_scientific: *is_scientific,
                keeps_as_read: self.handling == Handling::AsRead,
            },
            is_array: self.grouping == Grouping::Array,
            compression: compression.map(|format| (format, self.level)),
        }));
        Ok(())
    }
}

impl RecordWriter for Writer {
    fn schema(&self, read: &Arc<Schema>, attributes: &dyn Scope) -> Result<Arc<Schema>> {
        self.outlook.schema(read, attributes)
    }

    fn encoder(&self, schema: &Arc<Schema>, _: &dyn Scope) -> Result<Box<dyn Encoder>> {
        Ok(Box::new(JsonEncoder {
            schema: schema.clone(),
            keys: self.printer.keys(schema),
            printer: self.printer.clone(),
            is_array: self.is_array,
            is_open: false,
            is_first: true,
            compression: self.compression,
            attributes: self.outlook.attributes(schema)?,
        }))
    }
}

impl Encoder for JsonEncoder {
    fn mime_type(&self) -> &'static str {
        self.compression.map_or("application/json", |(format, _)| format.labels().0)
    }

    fn begin(&mut self, out: &mut Vec<u8>) -> Result<()> {
        self.is_open = self.is_array;
        out.extend(self.is_open.then_some(b'['));
        Ok(())
    }

    fn record(&mut self, record: &Record, out: &mut Vec<u8>) -> Result<()> {
        self.separate(out);
        self.printer.record(record, &self.schema, &self.keys, out)
    }

    fn raw_record(&mut self, record: &Record, out: &mut Vec<u8>) -> Result<()> {
        self.separate(out);
        self.printer.raw_record(record, out)
    }

    fn end(&mut self, out: &mut Vec<u8>) -> Result<()> {
        if self.is_open {
            out.extend_from_slice(if self.printer.is_pretty { b" ]" } else { b"]" });
        }
        Ok(())
    }

    fn attributes(&self) -> &[(&'static str, String)] {
        &self.attributes
    }

    fn seal<'a>(&'a self, content: &'a Content, cx: &'a Context) -> Option<Pending<'a, Content>> {
        let (format, level) = self.compression?;
        Some(Box::pin(async move {
            let mut writer = cx.writer();
            Compressor::default().write(format, level, content.clone(), &mut writer, cx).await?;
            Ok(writer.finish().await?)
        }))
    }
}

impl JsonEncoder {
    #[inline]
    fn separate(&mut self, out: &mut Vec<u8>) {
        if !std::mem::take(&mut self.is_first) {
            out.push(if self.is_open { b',' } else { b'\n' });
        }
        if self.is_open && self.printer.is_pretty {
            out.push(b' ');
        }
    }
}
