//! The Parquet schema for records of an Avro schema, in the shapes that parquet-avro gives it.

use parquet::basic::{LogicalType as Logical, Repetition, TimeUnit, Type as Physical};
use parquet::schema::types::{Type as Element, TypePtr};
use penstock_api::{Error, Result};
use penstock_record::{Schema, Type};

pub struct Spelling {
    /// Whether a list repeats its item itself, which then cannot be null.
    pub has_old_lists: bool,
    pub unit: TimeUnit,
}

impl Spelling {
    pub fn root(&self, schema: &Schema) -> Result<TypePtr> {
        let name = schema.identifier.as_deref().unwrap_or("record");
        Ok(Element::group_type_builder(name).with_fields(self.fields(schema)?).build()?.into())
    }

    fn fields(&self, schema: &Schema) -> Result<Vec<TypePtr>> {
        schema.fields().iter().map(|field| self.element(&field.name, &field.kind, once(field.is_nullable))).collect()
    }

    fn element(&self, name: &str, kind: &Type, repetition: Repetition) -> Result<TypePtr> {
        let (unit, mut builder) = (self.unit, None);
        let (physical, logical) = match kind {
            Type::Boolean => (Physical::BOOLEAN, None),
            Type::Int => (Physical::INT32, None),
            Type::Long => (Physical::INT64, None),
            Type::Float => (Physical::FLOAT, None),
            Type::Double => (Physical::DOUBLE, None),
            Type::Bytes => (Physical::BYTE_ARRAY, None),
            Type::String | Type::Uuid | Type::BigInt => (Physical::BYTE_ARRAY, Some(Logical::String)),
            Type::Enum(_) => (Physical::BYTE_ARRAY, Some(Logical::Enum)),
            Type::Date => (Physical::INT32, Some(Logical::Date)),
            Type::Time if unit == TimeUnit::MILLIS => (Physical::INT32, Some(Logical::time(true, unit))),
            Type::Time => (Physical::INT64, Some(Logical::time(true, unit))),
            Type::Timestamp => (Physical::INT64, Some(Logical::timestamp(true, unit))),
            Type::Decimal { precision, scale } => {
                let (precision, scale) = (i32::try_from(*precision)?, i32::try_from(*scale)?);
                let plain = Element::primitive_type_builder(name, Physical::BYTE_ARRAY);
                builder = Some(plain.with_precision(precision).with_scale(scale));
                (Physical::BYTE_ARRAY, Some(Logical::decimal(scale, precision)))
            }
            Type::Record(schema) => return group(name, repetition, None, self.fields(schema)?),
            Type::Choice(options) => {
                let member = |(kind, at): (&Type, usize)| self.element(&format!("member{at}"), kind, once(true));
                return group(name, repetition, None, options.iter().zip(0..).map(member).collect::<Result<_>>()?);
            }
            Type::Array(item, has_nulls) => {
                let repeated = match self.has_old_lists {
                    true => self.element("array", item, Repetition::REPEATED)?,
                    false => group(
                        "list",
                        Repetition::REPEATED,
                        None,
                        vec![self.element("element", item, once(*has_nulls))?],
                    )?,
                };
                return group(name, repetition, Some(Logical::List), vec![repeated]);
            }
            Type::Map(value, has_nulls) => {
                let key = self.element("key", &Type::String, Repetition::REQUIRED)?;
                let entry = vec![key, self.element("value", value, once(*has_nulls))?];
                let entries = group("key_value", Repetition::REPEATED, None, entry)?;
                return group(name, repetition, Some(Logical::Map), vec![entries]);
            }
            Type::Any => return Err(Error::data(format_args!("`{name}` has no fixed shape, which Parquet needs"))),
        };
        let builder = builder.unwrap_or_else(|| Element::primitive_type_builder(name, physical));
        Ok(builder.with_repetition(repetition).with_logical_type(logical).build()?.into())
    }
}

fn group(name: &str, repetition: Repetition, logical: Option<Logical>, fields: Vec<TypePtr>) -> Result<TypePtr> {
    let builder = Element::group_type_builder(name).with_repetition(repetition).with_logical_type(logical);
    Ok(builder.with_fields(fields).build()?.into())
}

fn once(is_nullable: bool) -> Repetition {
    if is_nullable { Repetition::OPTIONAL } else { Repetition::REQUIRED }
}
