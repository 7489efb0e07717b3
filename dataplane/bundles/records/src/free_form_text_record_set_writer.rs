use crate::recoder::Recoder;
use penstock_api::expression::{Found, Name, Scope};
use penstock_api::{Charset, Component, ControllerService, Expr, Fault, Interfaces, Result};
use penstock_record::{Encoder, Record, RecordWriter, Schema, TimeFormats};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Writes a line of text for each record.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.text.FreeFormTextRecordSetWriter")]
pub struct FreeFormTextRecordSetWriter {
    /// The line. Its expressions see the record's fields, and then the FlowFile's attributes.
    #[property("Text")]
    text: Expr,
    /// The character set of the content.
    #[property("Character Set", default = "UTF-8")]
    charset: Charset,
}

struct LineEncoder {
    text: Expr,
    attributes: BTreeMap<String, String>,
    /// The text of each field of the latest record.
    values: Vec<String>,
    out: Recoder,
}

struct RecordScope<'a>(&'a Record, &'a [String], &'a BTreeMap<String, String>);

impl ControllerService for FreeFormTextRecordSetWriter {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        interfaces.add::<dyn RecordWriter>(Arc::new(self));
        Ok(())
    }
}

impl RecordWriter for FreeFormTextRecordSetWriter {
    fn schema(&self, read: &Arc<Schema>, _: &dyn Scope) -> Result<Arc<Schema>> {
        Ok(read.clone())
    }

    fn encoder(&self, _: &Arc<Schema>, scope: &dyn Scope) -> Result<Box<dyn Encoder>> {
        let mut attributes = BTreeMap::new();
        scope.each(&mut |name, value| _ = attributes.insert(name.into(), value.into()));
        Ok(Box::new(LineEncoder {
            text: self.text.clone(),
            attributes,
            values: vec![],
            out: Recoder::new(self.charset),
        }))
    }
}

impl Encoder for LineEncoder {
    fn mime_type(&self) -> &'static str {
        "text/plain"
    }

    fn record(&mut self, record: &Record, out: &mut Vec<u8>) -> Result<()> {
        self.values.resize(record.values.len(), String::new());
        for (place, text) in self.values.iter_mut().enumerate() {
            text.clear();
            record.at(place).write_text(&TimeFormats::NONE, text)?;
        }
        self.text.write(&RecordScope(record, &self.values, &self.attributes), &mut self.out.text)?;
        self.out.text.push('\n');
        self.out.flush(out);
        Ok(())
    }
}

impl Scope for RecordScope<'_> {
    fn get(&self, name: &Name) -> Option<Found<'_>> {
        let place = self.0.schema().place(name.text()).filter(|place| !self.0.at(*place).is_null());
        place.map(|place| Found::Text(&self.1[place])).or_else(|| Scope::get(self.2, name))
    }

    fn each(&self, visit: &mut dyn FnMut(&str, &str)) {
        self.0.schema().fields().iter().zip(self.1).for_each(|(field, text)| visit(&field.name, text));
        self.2.each(visit);
    }
}
