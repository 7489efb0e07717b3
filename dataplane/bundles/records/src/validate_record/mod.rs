mod findings;

use crate::schemas::Schemas;
use findings::{Findings, Rules};
use penstock_api::{
    Attribute, Component, Context, Event, Expr, Fault, FlowFile, Processor, Relationship, Result, Service,
};
use penstock_record::{Output, Record, RecordReader, RecordWriter, Tally, Typing};

sharing! {
    [schema(Access = "reader-schema" {
        /// From the reader.
        #[choice("reader-schema", "Use Reader's Schema")]
        Reader,
    })]
    /// Separates the records that fit a schema from those that do not. The FlowFile itself is dropped.
    #[derive(Component)]
    #[component(nifi = "org.apache.nifi.processors.standard.ValidateRecord", check = ValidateRecord::prepare)]
    pub struct ValidateRecord {
        /// What reads the records.
        #[property("Record Reader", was = "record-reader")]
        reader: Service<dyn RecordReader>,
        /// What writes them, with the schema that they were checked against.
        #[property("Record Writer", was = "record-writer")]
        writer: Service<dyn RecordWriter>,
        /// Another writer for the invalid ones.
        #[property("Record Writer for Invalid Records", was = "invalid-record-writer")]
        invalid_writer: Option<Service<dyn RecordWriter>>,
        /// Whether a record may have fields that the schema lacks.
        #[property("Allow Extra Fields", was = "allow-extra-fields", default = "true")]
        allows_extras: bool,
        /// Whether a value must have its field's type. Otherwise it is enough that it can be converted.
        #[property("Strict Type Checking", was = "strict-type-checking", default = "true")]
        is_strict: bool,
        /// Whether the reader converts values to its own schema first. One that it cannot convert is then a failure.
        #[property("Force Types From Reader Schema", was = ["coerce-types", "Force Types From Reader's Schema"], default = "false")]
        coerces: bool,
        /// An attribute in which to list the fields that made records invalid.
        #[property("Validation Details Attribute Name", was = "validation-details-attribute-name")]
        details: Option<Expr>,
        /// The most characters in that attribute.
        #[property("Maximum Validation Details Length", was = "maximum-validation-details-length", default = "1024")]
        details_length: Expr<usize>,
        /// A FlowFile with the valid records, if there are any.
        valid: Relationship,
        /// One with the others.
        invalid: Relationship,
        /// FlowFiles with a record that cannot be read or written.
        #[relationship(failure)]
        _failure: Relationship,
        /// How many records there are.
        #[writes("record.count")]
        count: Attribute,
        /// The writer's media type.
        #[writes("mime.type")]
        mime_type: Attribute,
        #[state]
        given: Option<Schemas>,
        #[state]
        tallies: [Tally; 3],
    }
}

impl Processor for ValidateRecord {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let typing = if self.coerces { Typing::Converted } else { Typing::AsFound };
        let mut records = self.reader.open(file.content(), &*file, typing, cx).await?;
        let schema = self.given.as_ref().map_or(Ok(records.schema().clone()), |schemas| schemas.get(file))?;
        let rules = Rules { allows_extras: self.allows_extras, is_strict: self.is_strict };
        let (mut record, mut findings) = (Record::default(), Findings::default());
        let (mut outputs, mut counts) = ([None, None], [0, 0]);
        while records.next(&mut record).await? {
            let (place, writer, schema) = match findings.check(&record, &schema, rules) {
                true => (0, &self.writer, &schema),
                false => (1, self.invalid_writer.as_ref().unwrap_or(&self.writer), record.schema()),
            };
            counts[place] += 1;
            match &mut outputs[place] {
                Some(output) => Output::push_raw(output, &record).await?,
                None if place == 1 && !cx.is_connected(self.invalid) => {}
                empty => empty.insert(Output::set(writer.encoder(schema, file)?, cx)?).push_raw(&record).await?,
            }
        }
        let name = self.details.as_ref().map(|name| name.eval(file)).transpose()?.filter(|name| !name.is_empty());
        let details: String = findings.to_string().chars().take(self.details_length.eval(file)?).collect();
        for (output, to) in outputs.into_iter().zip([self.valid, self.invalid]) {
            let Some(output) = output else { continue };
            let child = output.finish().await?.send(file, to, [self.count, self.mime_type]).await?;
            if let Some(name) = name.as_ref().filter(|_| to == self.invalid) {
                child.set(name, &details);
            }
            child.report(Event::Route, cx.relationship_name(to));
        }
        let names = ["Records Found Valid", "Records Found Invalid", "Records Validated"];
        for ((tally, name), count) in self.tallies.iter().zip(names).zip([counts[0], counts[1], counts[0] + counts[1]])
        {
            tally.add(cx, name, count);
        }
        Ok(Relationship::REMOVE)
    }
}

impl ValidateRecord {
    fn prepare(&mut self) -> Result<(), Fault> {
        self.schemas().map(|schemas| self.given = schemas)
    }
}
