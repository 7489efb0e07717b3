use super::data::Data;
use crate::schemas::SchemaText;
use penstock_api::{Attribute, Choice, Component, Context, FlowFile, Processor, Relationship, Result};

/// Turns Avro into JSON, as NiFi 1 did. Dates and times stay numbers.
#[derive(Component)]
#[component(name = "ConvertAvroToJSON", nifi = "org.apache.nifi.processors.avro.ConvertAvroToJSON")]
pub struct ConvertAvroToJson {
    /// How several records are put together.
    #[property("JSON container options", default = "array")]
    container: Container,
    /// Whether one record is put in an array too. No records are written as one empty object.
    #[property("Wrap Single Record", default = "false", when = container == Container::Array)]
    wraps_one: bool,
    /// The schema of records that are in no container.
    #[property("Avro schema")]
    schema: Option<SchemaText>,
    /// FlowFiles that were converted.
    success: Relationship,
    /// FlowFiles that are not Avro.
    #[relationship("failure", failure)]
    _failure: Relationship,
    /// `application/json`.
    #[writes("mime.type")]
    mime_type: Attribute,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Container {
    /// One on each line.
    #[choice("none")]
    None,
    /// In an array.
    #[choice("array")]
    Array,
}

impl Processor for ConvertAvroToJson {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let bare = self.schema.as_ref().map(|schema| schema.0.avro()).transpose()?;
        let (mut data, avro) = Data::open(file.content(), bare).await?;
        let mut next = async |out: &mut Vec<u8>| {
            let print = |input: &mut penstock_record::avro::Input| {
                out.clear();
                avro.print(input, out)
            };
            data.next(cx, print).await
        };
        let (mut first, mut later, mut writer) = (b"{}".to_vec(), vec![], cx.writer());
        let mut has_more = next(&mut first).await? && next(&mut later).await?;
        let is_array = self.container == Container::Array && (has_more || self.wraps_one);
        let [open, between, close] = if is_array { ["[", ",", "]"] } else { ["", "\n", ""] }.map(str::as_bytes);
        writer.write(&[open, &first].concat()).await?;
        while has_more {
            writer.write(between).await?;
            writer.write(&later).await?;
            has_more = next(&mut later).await?;
        }
        writer.write(close).await?;
        file.set_content(writer.finish().await?).set(self.mime_type, "application/json");
        Ok(self.success)
    }
}
