use super::data::Data;
use crate::schemas::Schemas;
use penstock_api::expression::Scope;
use penstock_api::{Component, Content, Context, ControllerService, Fault, Interfaces, Result};
use penstock_record::avro::AvroSchema;
use penstock_record::{Pending, Pull, Record, RecordReader, RecordSource, Records, Schema, TimeFormats, Typing};
use std::sync::Arc;

sharing! {
    [schema(Access = "embedded-avro-schema" {
        /// From the container.
        #[choice("embedded-avro-schema", "Use Embedded Avro Schema")]
        Embedded,
    })]
    /// Reads Avro: a container with any of Avro's codecs, or bare records of a given schema.
    ///
    /// With a given schema, a container's records are converted to it by the names of their fields.
    #[derive(Component)]
    #[component(nifi = "org.apache.nifi.avro.AvroReader")]
    #[tuning("Cache Size", was = "cache-size", unless = "1000")]
    #[tuning("Fast Reader Enabled", unless = "true")]
    pub struct AvroReader {
        #[state]
        given: Option<Schemas>,
    }
}

struct Source {
    data: Data,
    avro: Arc<AvroSchema>,
    written: Arc<Schema>,
    /// Another schema to convert to, and the record as it was written.
    wanted: Option<(Arc<Schema>, Record)>,
}

impl ControllerService for AvroReader {
    fn provide(mut self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        self.given = self.schemas()?;
        interfaces.add::<dyn RecordReader>(Arc::new(self));
        Ok(())
    }
}

impl RecordReader for AvroReader {
    fn open<'a>(
        &'a self,
        content: &'a Content,
        scope: &'a dyn Scope,
        _: Typing,
        cx: &'a Context,
    ) -> Pending<'a, Records> {
        Box::pin(async move {
            let given = self.given.as_ref().map(|schemas| schemas.get(scope)).transpose()?;
            let (data, avro) = Data::open(content, given.as_ref().map(|schema| schema.avro()).transpose()?).await?;
            let own = Arc::new(avro.records()?);
            let schema = given.unwrap_or_else(|| own.clone());
            let (written, wanted) =
                if own == schema { (schema.clone(), None) } else { (own, Some((schema.clone(), Record::default()))) };
            Ok(Records::new(schema, Source { data, avro, written, wanted }, cx))
        })
    }
}

impl RecordSource for Source {
    fn pull(&mut self, record: &mut Record) -> Result<Pull> {
        self.data.pull(|input| {
            let Some((schema, found)) = &mut self.wanted else { return self.avro.decode(input, record, &self.written) };
            self.avro.decode(input, found, &self.written)?;
            record.reuse(schema);
            for (place, field) in schema.fields().iter().enumerate() {
                let value = found.value_for(schema, place).conform(&field.kind, &TimeFormats::NONE);
                record.values[place] = value.map_err(|error| error.context(format_args!("`{}`", field.name)))?;
            }
            Ok(())
        })
    }

    fn refill(&mut self) -> Pending<'_, ()> {
        Box::pin(self.data.refill())
    }
}
