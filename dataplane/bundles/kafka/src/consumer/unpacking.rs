//! What a message's records get besides their own fields.

use super::headers::HeaderRules;
use super::member::Message;
use crate::client::KeyEncoding;
use penstock_api::expression::java_time::Instant;
use penstock_api::{Choice, Context, Result, Service};
use penstock_messaging::{Additions, Recoding};
use penstock_record::{Field, Record, RecordReader, RecordWriter, Schema, Type, Value};

pub struct Unpacking {
    pub reader: Service<dyn RecordReader>,
    pub writer: Service<dyn RecordWriter>,
    pub strategy: OutputStrategy,
    pub key_format: KeyFormat,
    pub key_reader: Option<Service<dyn RecordReader>>,
    pub merges_schemas: bool,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum OutputStrategy {
    /// The message's records as they are.
    #[choice("USE_VALUE", "Use Content as Value")]
    Value,
    /// Each as the `value` of a record that also has `key`, `headers` and `metadata`. A tombstone's is null.
    #[choice("USE_WRAPPER", "Use Wrapper")]
    Wrapper,
    /// Each with a field `kafkaMetadata`, which has the topic, partition, offset, timestamp, key and headers.
    #[choice("INJECT_METADATA", "Inject Metadata")]
    Metadata,
    /// Each with a field `kafkaOffset`.
    #[choice("INJECT_OFFSET", "Inject Offset")]
    Offset,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum KeyFormat {
    /// Text.
    #[choice("string")]
    Text,
    /// Bytes.
    #[choice("byte-array", "Byte Array")]
    Bytes,
    /// A record.
    #[choice("record")]
    Record,
}

impl OutputStrategy {
    pub fn has_key(self) -> bool {
        matches!(self, OutputStrategy::Wrapper | OutputStrategy::Metadata)
    }
}

impl Unpacking {
    pub async fn additions(
        &self,
        message: &Message,
        rules: &HeaderRules,
        keys: KeyEncoding,
        cx: &Context,
    ) -> Result<Additions> {
        let offset = |name| (Field::new(name, Type::Long), Value::Long(message.offset));
        if !self.strategy.has_key() {
            let members = (self.strategy == OutputStrategy::Offset).then(|| offset("kafkaOffset"));
            return Ok(Additions { members: members.into_iter().collect(), wrapping: None });
        }
        let metadata = [
            (Field::new("topic", Type::String), Value::from(&*message.topic)),
            (Field::new("partition", Type::Int), Value::Int(message.partition)),
            offset("offset"),
            (Field::new("timestamp", Type::Timestamp), Value::Timestamp(Instant::from_millis(message.timestamp_ms))),
        ];
        let texts = message
            .headers
            .iter()
            .map(|(name, value)| (name.clone(), value.as_ref().map(|it| Value::Text(rules.text(it))).into()));
        let headers = Value::Map(texts.collect::<std::collections::BTreeMap<_, _>>().into_iter().collect());
        let (key, headers) = (
            self.key(message, rules, keys, cx).await?,
            (Field::new("headers", Type::Map(Type::String.into(), true)), headers),
        );
        Ok(match self.strategy {
            OutputStrategy::Wrapper => Additions {
                members: vec![nested("metadata", Record::of(metadata)), headers, key],
                wrapping: Some("value"),
            },
            _ => {
                let metadata = Record::of(metadata.into_iter().chain([key, headers]));
                Additions { members: vec![nested("kafkaMetadata", metadata)], wrapping: None }
            }
        })
    }

    async fn key(
        &self,
        message: &Message,
        rules: &HeaderRules,
        encoding: KeyEncoding,
        cx: &Context,
    ) -> Result<(Field, Value)> {
        let key = message.key.as_deref();
        let (kind, value) = match (self.key_format, self.key_reader.as_deref().zip(key.filter(|key| !key.is_empty()))) {
            (KeyFormat::Text, _) => (Type::String, key.and_then(|key| encoding.text(key)).map(Value::Text)),
            (KeyFormat::Bytes, _) => (Type::Bytes, key.map(|key| Value::Bytes(key.into()))),
            (KeyFormat::Record, Some((reader, key)))
                if let Some(record) = Recoding::first(reader, key, &rules.attributes(message), cx)
                    .await
                    .map_err(|it| it.context("its key"))? =>
            {
                return Ok(nested("key", record));
            }
            (KeyFormat::Record, _) => (Type::Record(Schema::empty()), None),
        };
        Ok((Field::new("key", kind), value.into()))
    }
}

fn nested(name: &str, record: Record) -> (Field, Value) {
    (Field::new(name, Type::Record(record.schema().clone())), record.into())
}
