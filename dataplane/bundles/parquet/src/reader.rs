use crate::column::Column;
use crate::footer;
use crate::layout::Layout;
use crate::remote::{Remote, Server, guarded};
use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use penstock_api::expression::Scope;
use penstock_api::{Component, Content, Context, ControllerService, Error, Fault, Interfaces, Result};
use penstock_record::{Pending, Pull, Record, RecordReader, RecordSource, Records, Typing};
use std::sync::Arc;

/// Where parquet-avro keeps the schema that it was given.
pub const AVRO_SCHEMA: &str = "parquet.avro.schema";

/// Reads Parquet, by the schema that it carries.
///
/// It holds one page of each column in memory, whatever the size of a row group.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.parquet.ParquetReader")]
#[tuning("Avro Read Compatibility", was = "avro-read-compatibility", unless = "true")]
pub struct ParquetReader {
    /// Whether each item of a list is a record with one field, `element`, in files that were not written from Avro.
    #[property("Avro Add List Element Records", was = "avro-add-list-element-records", default = "true")]
    wraps_items: bool,
}

struct Source {
    layout: Layout,
    server: Server,
    /// `None` at the end.
    decoder: Option<Decoder>,
    row: u64,
    cx: Context,
}

/// What goes to another thread for each batch of rows.
struct Decoder {
    metadata: ParquetMetaData,
    remote: Arc<Remote>,
    next_group: usize,
    readers: Vec<ColumnReader>,
    rows_in_group: usize,
    batch_rows: usize,
    columns: Vec<Column>,
    rows_at_hand: usize,
}

impl ControllerService for ParquetReader {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        interfaces.add::<dyn RecordReader>(Arc::new(self));
        Ok(())
    }
}

impl RecordReader for ParquetReader {
    fn open<'a>(&'a self, content: &'a Content, _: &'a dyn Scope, _: Typing, cx: &'a Context) -> Pending<'a, Records> {
        Box::pin(async move {
            let metadata = footer::read(content, cx).await?;
            let (about, (server, remote)) = (metadata.file_metadata(), Server::new(content));
            let is_from_avro = about.key_value_metadata().into_iter().flatten().any(|pair| pair.key == AVRO_SCHEMA);
            let layout = Layout::of(about.schema(), self.wraps_items && !is_from_avro)?;
            let decoder = Decoder {
                columns: about.schema_descr().columns().iter().map(|it| Column::new(it.physical_type())).collect(),
                metadata,
                remote: remote.into(),
                next_group: 0,
                readers: vec![],
                rows_in_group: 0,
                batch_rows: 0,
                rows_at_hand: 0,
            };
            let schema = layout.schema.clone();
            Ok(Records::new(schema, Source { layout, server, decoder: Some(decoder), row: 0, cx: cx.clone() }, cx))
        })
    }
}

impl RecordSource for Source {
    fn pull(&mut self, record: &mut Record) -> Result<Pull> {
        let Some(decoder) = &mut self.decoder else { return Ok(Pull::End) };
        if decoder.rows_at_hand == 0 {
            return Ok(Pull::NeedsInput);
        }
        (decoder.rows_at_hand, self.row) = (decoder.rows_at_hand - 1, self.row + 1);
        let outcome = self.layout.assemble(&mut decoder.columns, record);
        outcome.map(|()| Pull::Record).map_err(|error| error.context(format_args!("record {}", self.row)))
    }

    fn refill(&mut self) -> Pending<'_, ()> {
        Box::pin(async {
            let decoder = self.decoder.take();
            let work = guarded(&self.cx, move || decoder.map_or(Ok(None), Decoder::advance));
            let outcome = self.server.during(work).await;
            self.decoder = outcome.map_err(|error| error.context(format_args!("from record {}", self.row + 1)))?;
            Ok(())
        })
    }
}

impl Decoder {
    fn advance(mut self) -> Result<Option<Decoder>> {
        while self.rows_in_group == 0 {
            if self.next_group == self.metadata.num_row_groups() {
                return Ok(None);
            }
            self.open_group()?;
        }
        self.rows_at_hand = self.rows_in_group.min(self.batch_rows);
        self.rows_in_group -= self.rows_at_hand;
        let described = self.metadata.file_metadata().schema_descr().columns();
        for ((column, reader), about) in self.columns.iter_mut().zip(&mut self.readers).zip(described) {
            let outcome = column.read(reader, self.rows_at_hand);
            outcome.map_err(|error| error.context(format_args!("`{:.100}`", about.path().string())))?;
        }
        Ok(Some(self))
    }

    fn open_group(&mut self) -> Result<()> {
        const BATCH_BYTES: usize = 1 << 20;
        let group = self.metadata.row_group(self.next_group);
        let rows = usize::try_from(group.num_rows()).map_err(|_| Error::data("the Parquet is damaged"))?;
        // Values may compress to nothing, but each takes room once it is decoded.
        let entries: usize = group.columns().iter().map(|it| it.num_values() as usize).fold(0, usize::saturating_add);
        let bytes = entries.saturating_mul(16).saturating_add(group.total_byte_size() as usize);
        self.readers.clear();
        for chunk in group.columns() {
            let pages = SerializedPageReader::new(self.remote.clone(), chunk, rows, None)?;
            self.readers.push(get_column_reader(chunk.column_descr_ptr(), Box::new(pages)));
        }
        self.batch_rows = (BATCH_BYTES / (bytes / rows.max(1)).max(16)).max(1);
        (self.rows_in_group, self.next_group) = (rows, self.next_group + 1);
        Ok(())
    }
}
