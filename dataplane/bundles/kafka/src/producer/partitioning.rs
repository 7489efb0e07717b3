//! Which partition a message goes to. Hashes are Java's, so that a value keeps the partition that NiFi gave it.

use penstock_api::{Choice, Error, Expr, Fault, FlowFile, FromText, Result};
use penstock_record::{Record, RecordPath, Value};

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Partitioner {
    /// By the hash of its key, as Kafka's Java client does. Messages with no key go anywhere.
    #[choice("org.apache.kafka.clients.producer.internals.DefaultPartitioner", "DefaultPartitioner")]
    ByKey,
    /// To each in turn.
    #[choice(
        "org.apache.kafka.clients.producer.RoundRobinPartitioner",
        "RoundRobinPartitioner",
        "org.apache.nifi.processors.kafka.pubsub.Partitioners$RoundRobinPartitioner"
    )]
    InTurn,
    /// By the hash of `Partition`.
    #[choice(
        "org.apache.nifi.processors.kafka.pubsub.Partitioners.ExpressionLanguagePartitioner",
        "Expression Language Partitioner",
        "org.apache.nifi.processors.kafka.pubsub.Partitioners$ExpressionLanguagePartitioner"
    )]
    ByText,
    /// By the hash of what `Partition`, a RecordPath, finds in its record.
    #[choice("org.apache.nifi.processors.kafka.pubsub.Partitioners$RecordPathPartitioner", "RecordPath Partitioner")]
    ByPath,
}

pub enum Partitioning {
    Fixed(Place),
    Number(Expr<u32>),
    Text(Expr),
    Path(Expr),
}

#[derive(Clone, Copy)]
pub enum Place {
    ByKey,
    InTurn,
    Hashed(i32),
    Exactly(i32),
}

impl Partitioner {
    pub fn needs_partition(self) -> bool {
        matches!(self, Partitioner::ByText | Partitioner::ByPath)
    }
}

impl Partitioning {
    pub fn new(partitioner: Partitioner, partition: Option<Expr>, has_records: bool) -> Result<Partitioning, Fault> {
        match (partitioner, partition) {
            (Partitioner::ByPath, _) if !has_records => Err(Fault::invalid("this `Partitioner Class` needs records")),
            (Partitioner::ByPath, Some(path)) => {
                let parsed = path.constant().map(|text| RecordPath::from_text(text)).transpose();
                parsed.map(|_| Partitioning::Path(path)).map_err(|cause| Fault::invalid(cause).context("`Partition`"))
            }
            (Partitioner::ByText, Some(text)) => Ok(Partitioning::Text(text)),
            (Partitioner::InTurn, _) => Ok(Partitioning::Fixed(Place::InTurn)),
            _ => Ok(Partitioning::Fixed(Place::ByKey)),
        }
    }

    /// The place of a FlowFile's messages, unless there is a path that gives each its own.
    pub fn of(&self, file: &FlowFile) -> Result<(Place, Option<RecordPath>)> {
        Ok(match self {
            Partitioning::Fixed(place) => (*place, None),
            Partitioning::Number(number) => (Place::Exactly(number.eval(file)?.try_into()?), None),
            Partitioning::Text(text) => (Place::Hashed(hash_text(&text.text(file)?)), None),
            Partitioning::Path(path) => {
                (Place::ByKey, Some(RecordPath::from_text(&path.text(file)?).map_err(Error::data)?))
            }
        })
    }
}

impl Place {
    pub fn at(path: &RecordPath, record: &Record) -> Result<Place> {
        Ok(Place::Hashed(path.select(record)?.iter().fold(0, |sum: i32, hit| sum.wrapping_add(hash(&hit.value())))))
    }
}

/// Other types than these are hashed as text, which Java does not do.
fn hash(value: &Value) -> i32 {
    let fold = |bits: u64| (bits ^ (bits >> 32)) as i32;
    match value {
        Value::Missing | Value::Null => 0,
        Value::Boolean(flag) => [1237, 1231][usize::from(*flag)],
        Value::Int(number) => *number,
        Value::Long(number) => fold(*number as u64),
        Value::Float(number) => number.to_bits() as i32,
        Value::Double(number) => fold(number.to_bits()),
        other => hash_text(&other.text()),
    }
}

fn hash_text(text: &str) -> i32 {
    text.encode_utf16().fold(0, |hash: i32, unit| hash.wrapping_mul(31).wrapping_add(unit.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_as_java_does() {
        let values =
            ["hello".into(), "polygenelubricants".into(), "\u{1f600}".into(), Value::Long(-1), Value::Double(1.0)];
        assert_eq!(values.map(|value| hash(&value)), [99_162_322, i32::MIN, 1_772_899, 0, 1_072_693_248]);
    }
}
