use super::codec::Codec;
use super::container::{Header, Packer};
use crate::schemas::Outlook;
use penstock_api::expression::Scope;
use penstock_api::{Choice, Component, ControllerService, Fault, Interfaces, Result};
use penstock_content::Compression;
use penstock_record::avro::AvroSchema;
use penstock_record::{Encoder, Record, RecordWriter, Schema};
use std::sync::Arc;

sharing! {
    [
        writing(Writing = "avro-embedded" {
            /// From a container. With the other strategies the records are bare.
            #[choice("avro-embedded", "Embed Avro Schema")]
            Embedded,
        }),
        schema(Access = "inherit-record-schema" {
            /// From the records. A character that Avro does not allow in a name becomes `_`.
            #[choice("inherit-record-schema", "Inherit Record Schema")]
            Inherit,
        })
    ]
    /// Writes records as Avro.
    #[derive(Component)]
    #[component(nifi = "org.apache.nifi.avro.AvroRecordSetWriter")]
    #[tuning("Cache Size", was = "cache-size", unless = "1000")]
    #[tuning("Encoder Pool Size", was = "encoder-pool-size", unless = "32")]
    pub struct AvroRecordSetWriter {
        /// How a container's blocks are compressed.
        #[property("Compression Format", was = "compression-format", default = "NONE")]
        format: AvroCompression,
    }
}

/// How the blocks of a container are compressed.
#[derive(Choice, Clone, Copy)]
pub enum AvroCompression {
    #[choice("BZIP2")]
    Bzip2,
    #[choice("DEFLATE")]
    Deflate,
    #[choice("NONE")]
    None,
    #[choice("SNAPPY")]
    Snappy,
    /// As in NiFi, this is xz.
    #[choice("LZO")]
    Xz,
}

struct Writer {
    outlook: Outlook,
    /// `None` for bare records.
    codec: Option<Codec>,
}

struct AvroEncoder {
    avro: Arc<AvroSchema>,
    packer: Option<Packer>,
    attributes: Vec<(&'static str, String)>,
}

impl AvroCompression {
    /// For a component that writes Avro with no writer service.
    pub fn container(self, avro: Arc<AvroSchema>) -> Box<dyn Encoder> {
        let packer = Some(Packer::new(Header::new(&avro.text, self.codec())));
        Box::new(AvroEncoder { avro, packer, attributes: vec![] })
    }

    fn codec(self) -> Codec {
        match self {
            AvroCompression::Bzip2 => Codec::Stream(Compression::Bzip2),
            AvroCompression::Deflate => Codec::Deflate,
            AvroCompression::None => Codec::Null,
            AvroCompression::Snappy => Codec::Snappy,
            AvroCompression::Xz => Codec::Stream(Compression::Xz),
        }
    }
}

impl ControllerService for AvroRecordSetWriter {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        let codec = (self.writing == Writing::Embedded).then_some(self.format.codec());
        let outlook = Outlook { schemas: self.schemas()?, labels: self.labels()? };
        interfaces.add::<dyn RecordWriter>(Arc::new(Writer { outlook, codec }));
        Ok(())
    }
}

impl RecordWriter for Writer {
    fn schema(&self, read: &Arc<Schema>, attributes: &dyn Scope) -> Result<Arc<Schema>> {
        self.outlook.schema(read, attributes)
    }

    fn encoder(&self, schema: &Arc<Schema>, _: &dyn Scope) -> Result<Box<dyn Encoder>> {
        let avro = schema.avro()?.clone();
        let packer = self.codec.map(|codec| Packer::new(Header::new(&avro.text, codec)));
        Ok(Box::new(AvroEncoder { avro, packer, attributes: self.outlook.attributes(schema)? }))
    }
}

impl Encoder for AvroEncoder {
    fn mime_type(&self) -> &'static str {
        "application/avro-binary"
    }

    fn record(&mut self, record: &Record, out: &mut Vec<u8>) -> Result<()> {
        let Some(packer) = &mut self.packer else { return self.avro.encode(record, out) };
        self.avro.encode(record, &mut packer.block)?;
        packer.added(out)
    }

    fn end(&mut self, out: &mut Vec<u8>) -> Result<()> {
        self.packer.as_mut().map_or(Ok(()), |packer| packer.flush(out))
    }

    fn attributes(&self) -> &[(&'static str, String)] {
        &self.attributes
    }
}
