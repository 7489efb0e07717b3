//! Making messages of a FlowFile.

use super::Round;
use super::partitioning::{Partitioning, Place};
use super::sender::{Headers, Message};
use crate::client::{KeyEncoding, check_topic};
use penstock_api::{Charset, Choice, Error, Expr, FlowFile, Pattern, Result, Service};
use penstock_messaging::{Cut, LoneWriter, Pieces, unescape};
use penstock_record::{Field, Record, RecordPath, RecordReader, RecordWriter, Type, Value};
use std::sync::Arc;

pub struct Packing {
    pub topic: Expr,
    pub partitioning: Partitioning,
    /// `None` if only records have keys.
    pub keying: Option<Keying>,
    /// The attributes that become headers.
    pub headers: Option<(Pattern, Expr<Charset>)>,
    pub cutting: Cutting,
    pub max_bytes: usize,
    pub refuses_empty: bool,
}

pub struct Keying {
    /// Without it, the attribute `kafka.key` counts.
    pub key: Option<Expr>,
    pub encoding: KeyEncoding,
}

pub enum Cutting {
    /// At a demarcator, or else every so many bytes, or else nowhere. Pieces at a demarcator have no key.
    Content {
        demarcator: Option<Expr>,
        segment_bytes: usize,
    },
    /// At a demarcator that is typed with escapes. The pieces have the key.
    Escaped(Option<Expr>),
    Records(Records),
}

pub struct Records {
    pub reader: Service<dyn RecordReader>,
    pub writer: Service<dyn RecordWriter>,
    pub key_writer: Option<Service<dyn RecordWriter>>,
    pub key_field: Option<Expr>,
    pub strategy: PublishStrategy,
    pub metadata: MetadataStrategy,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum PublishStrategy {
    /// A message's value.
    #[choice("USE_VALUE", "Use Content as Record Value")]
    Value,
    /// A whole message, with the fields `key`, `value`, `headers` and `metadata`.
    #[choice("USE_WRAPPER", "Use Wrapper")]
    Wrapper,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum MetadataStrategy {
    /// The properties.
    #[choice("FROM_PROPERTIES", "Use Configured Values")]
    Properties,
    /// The fields `topic` and `partition` of `metadata`, where they are not null.
    #[choice("FROM_RECORD", "Metadata From Record")]
    Record,
}

impl Packing {
    pub(super) async fn pack(&self, file: &FlowFile, round: &mut Round<'_>) -> Result<()> {
        if self.refuses_empty && file.size() == 0 {
            return Err(Error::data("it is empty, and `Fail empty flow files` is set"));
        }
        let (place, path) = self.partitioning.of(file)?;
        let (topic, headers) = (self.topic.text(file)?.into(), self.headers(file)?);
        let mut pattern = Message { topic, place, key: self.key(file)?, value: None, headers };
        let cut = match &self.cutting {
            Cutting::Records(records) => return self.pack_records(records, file, &pattern, path, round).await,
            Cutting::Content { demarcator: None, segment_bytes } => Cut::Every(*segment_bytes),
            Cutting::Content { demarcator: Some(text), .. } => {
                pattern.key = None;
                Cut::At(text.eval(file)?.into())
            }
            Cutting::Escaped(None) => Cut::Whole,
            Cutting::Escaped(Some(text)) => Cut::At(unescape(&text.text(file)?)),
        };
        if file.size() == 0 && file.get("kafka.tombstone") == Some("true") {
            return self.post(pattern, round).await.map(drop);
        }
        let mut pieces = Pieces::new(file.content(), cut, self.max_bytes);
        while let Some(piece) = pieces.next().await?
            && self.post(Message { value: Some(piece), ..pattern.clone() }, round).await?
        {}
        Ok(())
    }

    async fn pack_records(
        &self,
        how: &Records,
        file: &FlowFile,
        pattern: &Message,
        path: Option<RecordPath>,
        round: &mut Round<'_>,
    ) -> Result<()> {
        let (cx, key_field) = (round.cx, how.key_field.as_ref().map(|name| name.text(file)).transpose()?);
        let (mut records, mut record) = (how.reader.read(file, cx).await?, Record::default());
        let mut values = LoneWriter::new(&*how.writer, file, cx);
        let mut keys = how.key_writer.as_deref().map(|writer| LoneWriter::new(writer, file, cx));
        while records.next(&mut record).await? {
            let mut message = pattern.clone();
            if let Some(path) = &path {
                message.place = Place::at(path, &record)?;
            }
            if how.strategy == PublishStrategy::Wrapper {
                message.key = bytes(record.get("key"), keys.as_mut()).await?;
                message.value = bytes(record.get("value"), Some(&mut values)).await?;
                let headers = record.get("headers").members().filter(|(_, value)| !value.is_null());
                message.headers =
                    headers.map(|(name, value)| (name.into(), value.text().into_owned().into())).collect();
                if how.metadata == MetadataStrategy::Record {
                    readdress(&mut message, record.get("metadata"))?;
                }
            } else {
                if let Some(name) = &key_field {
                    message.key = bytes(record.get(name), keys.as_mut()).await?;
                }
                message.value = Some(values.write(&record).await?);
            }
            if !self.post(message, round).await? {
                break;
            }
        }
        Ok(())
    }

    async fn post(&self, message: Message, round: &mut Round<'_>) -> Result<bool> {
        check_topic(&message.topic).map_err(Error::data)?;
        if message.bytes() > self.max_bytes {
            return Err(Error::data(format_args!("a message is larger than the limit of {} bytes", self.max_bytes)));
        }
        round.post(message).await
    }

    fn key(&self, file: &FlowFile) -> Result<Option<Vec<u8>>> {
        match &self.keying {
            Some(Keying { key: Some(key), encoding }) => encoding.bytes(&key.text(file)?),
            Some(Keying { key: None, encoding }) => file.get("kafka.key").map_or(Ok(None), |text| encoding.bytes(text)),
            None => Ok(None),
        }
    }

    fn headers(&self, file: &FlowFile) -> Result<Headers> {
        let Some((names, charset)) = &self.headers else { return Ok(Arc::default()) };
        let (charset, mut headers) = (charset.eval(file)?, vec![]);
        for (name, value) in file.attributes() {
            if names.matches(name)? {
                headers.push((name.into(), charset.encode(value).into()));
            }
        }
        Ok(headers.into())
    }
}

fn readdress(message: &mut Message, metadata: &Value) -> Result<()> {
    for (name, value) in metadata.members().filter(|(_, value)| !value.is_null()) {
        match name {
            "topic" => message.topic = value.text().into(),
            "partition" => {
                let number = value.text().parse().ok().filter(|number| *number >= 0);
                message.place =
                    Place::Exactly(number.ok_or_else(|| Error::data("`metadata` has a `partition` that is not one"))?);
            }
            _ => {}
        }
    }
    Ok(())
}

/// A field as a key or a value.
async fn bytes(value: &Value, writer: Option<&mut LoneWriter<'_>>) -> Result<Option<Vec<u8>>> {
    Ok(Some(match (value, writer) {
        (Value::Missing | Value::Null, _) => return Ok(None),
        (Value::Bytes(bytes), _) => bytes.clone(),
        (Value::Array(items), _) => {
            let byte =
                |item: &Value| item.as_i64().filter(|number| (-128..256).contains(number)).map(|number| number as u8);
            items
                .iter()
                .map(byte)
                .collect::<Option<_>>()
                .ok_or_else(|| Error::data("an array that is a key or a value must be of bytes"))?
        }
        (Value::Record(record), Some(writer)) => writer.write(record).await?,
        (Value::Map(entries), Some(writer)) => {
            let members = entries.iter().map(|(name, value)| (Field::new(&**name, Type::of(value)), value.clone()));
            writer.write(&Record::of(members)).await?
        }
        (Value::Record(_) | Value::Map(_), None) => {
            return Err(Error::data("a key is a record, so it needs a `Record Key Writer`"));
        }
        (plain, _) => plain.text().into_owned().into(),
    }))
}
