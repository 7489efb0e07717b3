//! Rows as records, with the types that NiFi gives them, and as content.

use crate::database::{Column, Kind, Row};
use crate::sql::{plain_text, postgres_text};
use jiff::civil::DateTime;
use penstock_api::expression::Scope;
use penstock_api::expression::java_time::{Instant, Zone};
use penstock_api::{Attribute, Context, Error, FlowFile, Result, Service};
use penstock_record::avro::{AvroSchema, Strictness};
use penstock_record::{Field, Output, Record, RecordWriter, Schema, TimeFormats, Type, Value, Written};
use penstock_records::AvroCompression;
use serde_json::{Value as Json, json};
use std::sync::Arc;

#[derive(Clone, Copy)]
pub struct Typing {
    /// Whether names are made fit for Avro.
    pub normalizes: bool,
    /// Without it, decimals, dates and times are text.
    pub is_logical: bool,
    /// The precision and the scale of a decimal that declares none.
    pub decimal: (u32, u32),
}

/// What the content is made with.
pub enum Format {
    Avro(AvroCompression),
    /// With the attribute for the number of records.
    Records(Service<dyn RecordWriter>, Attribute),
}

/// That of one result.
pub struct Layout {
    kinds: Vec<Kind>,
    record: Record,
    zone: Zone,
    avro: Option<Arc<AvroSchema>>,
}

impl Format {
    /// `name` is that of Avro's record, unless the first column tells its table.
    pub fn lay_out(&self, columns: &[Column], typing: Typing, zone: &Zone, name: &str) -> Result<Layout> {
        let mut layout = Layout::new(columns, typing, zone)?;
        if let Format::Avro(_) = self {
            let field = |field: &Field| json!({ "name": *field.name, "type": avro_union(&field.kind) });
            let fields = Vec::from_iter(layout.record.schema().fields().iter().map(field));
            let name = normalize(columns.first().and_then(|column| column.table.as_deref()).unwrap_or(name));
            let text = json!({ "type": "record", "name": name, "namespace": "any.data", "fields": fields }).to_string();
            let avro = AvroSchema::parse(&text, Strictness::Strict);
            let avro = avro.map_err(|error| error.context("set `Normalize Table and Column Names`, or use `AS`"))?;
            let Type::Record(schema) = avro.kind() else { unreachable!("it was made as a record") };
            (layout.record, layout.avro) = (Record::new(schema.clone()), Some(avro.into()));
        }
        Ok(layout)
    }

    pub fn begin(&self, layout: &Layout, attributes: &dyn Scope, cx: &Context) -> Result<Output> {
        match self {
            Format::Avro(compression) => Output::set(compression.container(layout.avro.clone().expect("laid out")), cx),
            Format::Records(writer, _) => writer.write(layout.record.schema(), attributes, cx),
        }
    }

    /// `count` is the processor's own attribute for the number of rows.
    pub fn label<'f>(
        &self,
        written: &Written,
        file: &'f mut FlowFile,
        [count, mime_type]: [Attribute; 2],
    ) -> &'f mut FlowFile {
        if let Format::Records(_, records) = self {
            file.set_number(*records, written.count);
        }
        written.label(file, [count, mime_type])
    }
}

impl Layout {
    pub fn new(columns: &[Column], typing: Typing, zone: &Zone) -> Result<Layout> {
        let name = |column: &Column| if typing.normalizes { normalize(&column.name) } else { column.name.clone() };
        let schema = Schema::new(columns.iter().map(|it| Field::new(name(it), typing.of(&it.kind))).collect());
        let mut fields = schema.fields().iter().enumerate();
        if let Some((_, twin)) = fields.find(|(place, field)| schema.place(&field.name) != Some(*place)) {
            return Err(Error::data(format_args!("two columns are called `{}`; rename one with `AS`", twin.name)));
        }
        let kinds = columns.iter().map(|column| column.kind.clone()).collect();
        Ok(Layout { kinds, record: Record::new(schema.into()), zone: zone.clone(), avro: None })
    }

    pub fn record(&mut self, mut row: Row) -> Result<&Record> {
        for ((value, field), kind) in row.iter_mut().zip(self.record.schema().fields()).zip(&self.kinds) {
            let outcome = convert(value, kind, &field.kind, &self.zone);
            outcome.map_err(|error| error.context(format_args!("the column `{}`", field.name)))?;
        }
        self.record.values = row;
        Ok(&self.record)
    }
}

impl Typing {
    fn of(self, kind: &Kind) -> Type {
        match kind {
            Kind::Boolean => Type::Boolean,
            Kind::Int => Type::Int,
            Kind::Long => Type::Long,
            Kind::Unsigned => Type::BigInt,
            Kind::Float => Type::Float,
            Kind::Double => Type::Double,
            Kind::Bytes => Type::Bytes,
            Kind::Array(item) => Type::Array(self.of(item).into(), true),
            Kind::Decimal(size) if self.is_logical => {
                let (precision, scale) = size.unwrap_or(self.decimal);
                Type::Decimal { precision: precision.max(scale).max(1), scale }
            }
            Kind::Date if self.is_logical => Type::Date,
            Kind::Time if self.is_logical => Type::Time,
            Kind::Timestamp | Kind::Instant if self.is_logical => Type::Timestamp,
            _ => Type::String,
        }
    }
}

fn avro_union(kind: &Type) -> Json {
    let logical = |base: &str, name: &str| json!({ "type": base, "logicalType": name });
    let branch = match kind {
        Type::Array(..) => return json!(["null", "bytes", { "type": "array", "items": "string" }]),
        Type::Decimal { precision, scale } => {
            json!({ "type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale })
        }
        Type::Date => logical("int", "date"),
        Type::Time => logical("int", "time-millis"),
        Type::Timestamp => logical("long", "timestamp-millis"),
        Type::BigInt => "string".into(),
        _ => kind.to_string().into(),
    };
    json!(["null", branch])
}

fn convert(value: &mut Value, kind: &Kind, wanted: &Type, zone: &Zone) -> Result<()> {
    let has_zone = |text: &str| text.get("2000-01-01".len()..).is_some_and(|time| time.contains(['Z', '+', '-']));
    *value = match (&mut *value, kind, wanted) {
        (Value::Null, ..) => return Ok(()),
        (Value::Array(items), Kind::Array(item), Type::Array(wanted, _)) => {
            if items.iter().any(Value::is_nested) {
                return Err(Error::data("an array has more than one dimension; use `to_json`, or cast it to text"));
            }
            return items.iter_mut().try_for_each(|value| convert(value, item, wanted, zone));
        }
        // In Avro, NiFi has the bytes of an array's text.
        (array @ Value::Array(_), ..) => Value::Bytes(postgres_text(array).as_bytes().into()),
        (value, ..) if value.is_exactly(wanted) => return Ok(()),
        (Value::Bytes(bytes), _, Type::String) => str::from_utf8(bytes)?.into(),
        (value, _, Type::String) => Value::Text(plain_text(value).into()),
        (value, _, Type::Bytes) => Value::Bytes(value.text().as_bytes().into()),
        (Value::Long(number), _, Type::Boolean) => Value::Boolean(*number != 0),
        (Value::Double(real), _, Type::Long) if real.fract() != 0.0 => {
            return Err(Error::data(format_args!("{real} comes after whole numbers; cast the column to REAL")));
        }
        (Value::Text(text), _, Type::Timestamp)
            if !has_zone(text)
                && let Ok(local) = text.parse::<DateTime>() =>
        {
            Value::Timestamp(Instant::from_local(local, zone))
        }
        (value, ..) => value.coerce(wanted, &TimeFormats::NONE)?.into_owned(),
    };
    Ok(())
}

fn normalize(name: &str) -> String {
    let start = if name.is_empty() || name.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
    start.chars().chain(name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })).collect()
}
