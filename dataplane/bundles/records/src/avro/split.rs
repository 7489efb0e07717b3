use super::container::{Header, Packer};
use super::data::Data;
use penstock_api::{
    Attribute, Choice, Component, Content, Context, FlowFile, Processor, Relationship, Result, fragments,
};
use penstock_record::avro::AvroSchema;
use std::num::NonZero;

/// Splits an Avro container into FlowFiles with fewer records.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.avro.SplitAvro")]
#[unsupported("Split Strategy", unless = "Record", because = "Avro is split between records")]
pub struct SplitAvro {
    /// The most records in a split.
    #[property("Output Size", default = "1")]
    size: NonZero<u64>,
    /// What a split is.
    #[property("Output Strategy", default = "Datafile")]
    form: Form,
    /// Whether the container's metadata is passed on: in a split's header, or as attributes of bare records.
    #[property("Transfer Metadata", default = "true")]
    keeps_metadata: bool,
    /// The splits.
    split: Relationship,
    /// The FlowFile that was split.
    original: Relationship,
    /// FlowFiles that are no whole container.
    #[relationship("failure", failure)]
    _failure: Relationship,
    /// The same random text on a FlowFile and its splits.
    #[writes("fragment.identifier")]
    identifier: Attribute,
    /// The place of a split, from 0.
    #[writes("fragment.index")]
    index: Attribute,
    /// How many splits there are.
    #[writes("fragment.count")]
    count: Attribute,
    /// The filename of what was split.
    #[writes("segment.original.filename")]
    source: Attribute,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Form {
    /// A container, with the same codec.
    Datafile,
    /// Records with no container.
    #[choice("Bare Record")]
    Bare,
}

impl Processor for SplitAvro {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let ((mut data, avro), mut count) = (Data::open(file.content(), None).await?, 0);
        while let Some(content) = self.next(&mut data, &avro, cx).await? {
            file.child(self.split, content).await?.set_number(self.index, count);
            count += 1;
        }
        let metadata = data.header.iter().flat_map(|header| &header.metadata);
        for (key, value) in metadata.filter(|entry| self.keeps_metadata && self.form == Form::Bare && entry.0 != "uuid")
        {
            file.set_on_children(key, String::from_utf8_lossy(value));
        }
        let name = fragments::filename(file).to_owned();
        fragments::label(file.set_on_children(self.source, name), cx, [self.identifier, self.count], count);
        Ok(self.original)
    }
}

impl SplitAvro {
    async fn next(&self, data: &mut Data, avro: &AvroSchema, cx: &Context) -> Result<Option<Content>> {
        let mut packer = data.header.as_ref().filter(|_| self.form == Form::Datafile).map(|whole| {
            let mut header = Header::new(&avro.text, whole.codec);
            header.metadata.extend(whole.others().filter(|_| self.keeps_metadata).cloned());
            Packer::new(header)
        });
        let (mut writer, mut out) = (cx.writer(), vec![]);
        for taken in 0..self.size.get() {
            let has_more = data.next(cx, |input| {
                let start = input.rest;
                avro.skip(input)?;
                let bytes = &start[..start.len() - input.rest.len()];
                packer.as_mut().map_or(&mut out, |packer| &mut packer.block).extend_from_slice(bytes);
                packer.as_mut().map_or(Ok(()), |packer| packer.added(&mut out))
            });
            match has_more.await? {
                false if taken == 0 => return Ok(None),
                false => break,
                true => writer.write(out.drain(..).as_slice()).await?,
            }
        }
        packer.map_or(Ok(()), |mut packer| packer.flush(&mut out))?;
        writer.write(&out).await?;
        Ok(Some(writer.finish().await?))
    }
}
