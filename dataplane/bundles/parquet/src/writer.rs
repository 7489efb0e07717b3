use crate::column::Column;
use crate::layout::Layout;
use crate::reader::AVRO_SCHEMA;
use crate::spelling::Spelling;
use parquet::basic::{Compression, TimeUnit};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{WriterProperties, WriterVersion};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::TypePtr;
use penstock_api::expression::Scope;
use penstock_api::{Choice, Component, Content, Context, ControllerService, DataSize, Expr, Fault, Interfaces, Result};
use penstock_record::avro::{AvroSchema, Input};
use penstock_record::{Encoder, Pending, Record, RecordWriter, Schema};
use penstock_records::schemas::Outlook;
use penstock_records::sharing;
use std::sync::Arc;

sharing! {
    [
        writing(Writing = "no-schema" {}),
        schema(Access = "inherit-record-schema" {
            /// From the records. A character that Avro does not allow in a name becomes `_`.
            #[choice("inherit-record-schema", "Inherit Record Schema")]
            Inherit,
        })
    ]
    /// Writes records as Parquet.
    #[derive(Component)]
    #[component(nifi = "org.apache.nifi.parquet.ParquetRecordSetWriter")]
    #[tuning("Cache Size", was = "cache-size", unless = "1000")]
    #[tuning("Max Padding Size", was = "max-padding-size")]
    #[tuning("Enable Validation", was = "enable-validation")]
    #[tuning("Avro Add List Element Records", was = "avro-add-list-element-records", unless = "true")]
    #[unsupported("INT96 Fields", was = "int96-fields", because = "Parquet has retired INT96; use a timestamp")]
    pub struct ParquetRecordSetWriter {
        /// How pages are compressed.
        #[property("Compression Type", was = "compression-type", default = "UNCOMPRESSED")]
        codec: Codec,
        /// How much memory the values of a row group may take before it is written.
        #[property("Row Group Size", was = "row-group-size", default = "32 MB")]
        group_size: Expr<DataSize>,
        /// About how large a page is before it is compressed.
        #[property("Page Size", was = "page-size", default = "1 MB")]
        page_size: Expr<DataSize>,
        /// How large a column's dictionary may grow before its values are written plainly.
        #[property("Dictionary Page Size", was = "dictionary-page-size", default = "1 MB")]
        dictionary_size: Expr<DataSize>,
        /// Whether a value that repeats is written once.
        #[property("Enable Dictionary Encoding", was = "enable-dictionary-encoding", default = "true")]
        has_dictionaries: bool,
        /// Which pages and encodings are used.
        #[property("Writer Version", was = "writer-version", default = "PARQUET_1_0")]
        version: Version,
        /// Whether lists have the older shape, in which an item cannot be null.
        #[property("Avro Write Old List Structure", was = "avro-write-old-list-structure", default = "true")]
        has_old_lists: bool,
    }
}

#[derive(Choice, Clone, Copy)]
enum Codec {
    #[choice("UNCOMPRESSED")]
    None,
    #[choice("SNAPPY")]
    Snappy,
    #[choice("GZIP")]
    Gzip,
    #[choice("BROTLI")]
    Brotli,
    #[choice("LZ4")]
    Lz4,
    #[choice("ZSTD")]
    Zstd,
    #[choice("LZ4_RAW")]
    Lz4Raw,
    /// Refused.
    #[choice("LZO")]
    Lzo,
}

#[derive(Choice, Clone, Copy)]
enum Version {
    #[choice("PARQUET_1_0")]
    First,
    #[choice("PARQUET_2_0")]
    Second,
}

struct Writer {
    settings: ParquetRecordSetWriter,
    compression: Compression,
    outlook: Outlook,
}

/// Writes bare Avro, which streams and is checked record by record, and makes columns of it when it is sealed.
struct Staging {
    avro: Arc<AvroSchema>,
    root: TypePtr,
    layout: Arc<Layout>,
    properties: Arc<WriterProperties>,
    group_bytes: usize,
    attributes: Vec<(&'static str, String)>,
}

/// What goes to another thread for each part of the staged records.
struct Table {
    avro: Arc<AvroSchema>,
    schema: Arc<Schema>,
    layout: Arc<Layout>,
    staged: Vec<u8>,
    columns: Vec<Column>,
    held_bytes: usize,
    group_bytes: usize,
    file: SerializedFileWriter<Vec<u8>>,
}

impl ControllerService for ParquetRecordSetWriter {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        let compression = match self.codec {
            Codec::None => Compression::UNCOMPRESSED,
            Codec::Snappy => Compression::SNAPPY,
            Codec::Gzip => Compression::GZIP(Default::default()),
            Codec::Brotli => Compression::BROTLI(Default::default()),
            Codec::Lz4 => Compression::LZ4,
            Codec::Zstd => Compression::ZSTD(Default::default()),
            Codec::Lz4Raw => Compression::LZ4_RAW,
            Codec::Lzo => return Err(Fault::unsupported("there is no LZO; set `Compression Type` to `SNAPPY`")),
        };
        let outlook = Outlook { schemas: self.schemas()?, labels: self.labels()? };
        interfaces.add::<dyn RecordWriter>(Arc::new(Writer { settings: self, compression, outlook }));
        Ok(())
    }
}

impl RecordWriter for Writer {
    fn schema(&self, read: &Arc<Schema>, attributes: &dyn Scope) -> Result<Arc<Schema>> {
        self.outlook.schema(read, attributes)
    }

    fn encoder(&self, schema: &Arc<Schema>, attributes: &dyn Scope) -> Result<Box<dyn Encoder>> {
        let (settings, avro) = (&self.settings, schema.avro()?.clone());
        let size = |size: &Expr<DataSize>| size.eval(attributes).map(|size| size.0.max(1) as usize);
        // All times of a file count in the finest unit that its schema names.
        let units = [("-nanos\"", TimeUnit::NANOS), ("-micros\"", TimeUnit::MICROS)];
        let unit = units.into_iter().find(|unit| avro.text.contains(unit.0)).map_or(TimeUnit::MILLIS, |unit| unit.1);
        let root = Spelling { has_old_lists: settings.has_old_lists, unit }.root(&avro.records()?)?;
        let properties = WriterProperties::builder()
            .set_compression(self.compression)
            .set_data_page_size_limit(size(&settings.page_size)?)
            .set_dictionary_page_size_limit(size(&settings.dictionary_size)?)
            .set_dictionary_enabled(settings.has_dictionaries)
            .set_key_value_metadata(Some(vec![KeyValue::new(AVRO_SCHEMA.into(), avro.text.clone())]))
            .set_writer_version(match settings.version {
                Version::First => WriterVersion::PARQUET_1_0,
                Version::Second => WriterVersion::PARQUET_2_0,
            });
        Ok(Box::new(Staging {
            layout: Layout::of(&root, false)?.into(),
            avro,
            root,
            properties: properties.build().into(),
            group_bytes: size(&settings.group_size)?,
            attributes: self.outlook.attributes(schema)?,
        }))
    }
}

impl Encoder for Staging {
    fn mime_type(&self) -> &'static str {
        "application/parquet"
    }

    fn record(&mut self, record: &Record, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        out.extend([0; 4]);
        self.avro.encode(record, out)?;
        let length = u32::try_from(out.len() - start - 4)?;
        out[start..start + 4].copy_from_slice(&length.to_le_bytes());
        Ok(())
    }

    fn attributes(&self) -> &[(&'static str, String)] {
        &self.attributes
    }

    fn seal<'a>(&'a self, content: &'a Content, cx: &'a Context) -> Option<Pending<'a, Content>> {
        const PART_BYTES: usize = 1 << 20;
        Some(Box::pin(async move {
            let file = SerializedFileWriter::new(vec![], self.root.clone(), self.properties.clone())?;
            let mut table = Table {
                avro: self.avro.clone(),
                schema: self.avro.records()?.into(),
                layout: self.layout.clone(),
                staged: vec![],
                columns: file.schema_descr().columns().iter().map(|it| Column::new(it.physical_type())).collect(),
                held_bytes: 0,
                group_bytes: self.group_bytes,
                file,
            };
            let (mut reader, mut writer, mut is_last) = (content.reader(), cx.writer(), false);
            while !is_last {
                match reader.next().await? {
                    Some(bytes) => table.staged.extend_from_slice(&bytes),
                    None => is_last = true,
                }
                if is_last || table.staged.len() >= PART_BYTES {
                    table = cx.blocking(move || table.absorb(is_last).map(|()| table)).await?;
                    writer.write(&std::mem::take(table.file.inner_mut())).await?;
                }
            }
            Ok(writer.finish().await?)
        }))
    }
}

impl Table {
    fn absorb(&mut self, is_last: bool) -> Result<()> {
        let (staged, mut record) = (std::mem::take(&mut self.staged), Record::default());
        let mut rest = &staged[..];
        while let Some((length, after)) = rest.split_first_chunk()
            && let Some((bytes, after)) = after.split_at_checked(u32::from_le_bytes(*length) as usize)
        {
            self.avro.decode(&mut Input::new(bytes), &mut record, &self.schema)?;
            self.held_bytes += self.layout.shred(&record, &mut self.columns)?;
            if self.held_bytes >= self.group_bytes {
                self.write_group()?;
            }
            rest = after;
        }
        self.staged = rest.to_vec();
        if is_last {
            self.write_group()?;
            self.file.finish()?;
        }
        Ok(())
    }

    fn write_group(&mut self) -> Result<()> {
        if std::mem::take(&mut self.held_bytes) > 0 {
            let mut group = self.file.next_row_group()?;
            for column in &mut self.columns {
                let mut writer = group.next_column()?.expect("both were made from one schema");
                column.write(writer.untyped())?;
                writer.close()?;
                column.clear();
            }
            group.close()?;
        }
        Ok(())
    }
}
