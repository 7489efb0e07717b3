//! How the values of a record lie in columns, and their way there and back.

use crate::column::Column;
use crate::scalar::Scalar;
use parquet::basic::{ConvertedType, Repetition};
use parquet::schema::types::Type as Element;
use penstock_api::{Error, Result};
use penstock_record::{Budget, Field, Record, Schema, TimeFormats, Type, Value};
use std::ops::Range;
use std::sync::Arc;

pub struct Layout {
    pub schema: Arc<Schema>,
    fields: Vec<Node>,
}

struct Node {
    form: Form,
    kind: Type,
    is_nullable: bool,
    /// Its own, if it is there.
    levels: Levels,
    columns: Range<usize>,
}

enum Form {
    Scalar(Scalar),
    Record(Arc<Schema>, Vec<Node>),
    /// Avro's union, as a group of `member0`, `member1` and so on, of which one is there.
    Union(Vec<Node>, Vec<Type>),
    List(Box<Node>),
    Map(Box<[Node; 2]>),
}

#[derive(Clone, Copy, Default)]
struct Levels {
    definition: i16,
    repetition: i16,
}

struct Builder {
    columns: usize,
    wraps_items: bool,
}

impl Layout {
    /// With `wraps_items`, the group around each item of a list is a record.
    pub fn of(root: &Element, wraps_items: bool) -> Result<Layout> {
        let (schema, fields) = Builder { columns: 0, wraps_items }.fields(root, Levels::default())?;
        Ok(Layout { schema, fields })
    }

    /// Sets the record to the columns' next row.
    pub fn assemble(&self, columns: &mut [Column], record: &mut Record) -> Result<()> {
        assemble_fields(&self.schema, &self.fields, columns, record, &mut Budget::default())
    }

    /// Adds a row whose values are in the schema's order and of its types. It gives about how much memory that took.
    pub fn shred(&self, record: &Record, columns: &mut [Column]) -> Result<usize> {
        shred_fields(&self.schema, &self.fields, record, 0, columns)
    }
}

impl Builder {
    fn fields(&mut self, group: &Element, levels: Levels) -> Result<(Arc<Schema>, Vec<Node>)> {
        let nodes = group.get_fields().iter().map(|field| self.field(field, levels)).collect::<Result<Vec<_>>>()?;
        if nodes.is_empty() {
            return Err(Error::data(format_args!("`{:.100}` has no fields, and Parquet needs one", group.name())));
        }
        let fields = group.get_fields().iter().zip(&nodes).map(|(element, node)| Field {
            is_nullable: node.is_nullable,
            ..Field::new(element.name(), node.kind.clone())
        });
        Ok((Schema::new(fields.collect()).into(), nodes))
    }

    fn field(&mut self, element: &Element, levels: Levels) -> Result<Node> {
        match element.get_basic_info().repetition() {
            Repetition::REQUIRED => self.node(element, levels),
            Repetition::OPTIONAL => {
                let node = self.node(element, Levels { definition: levels.definition + 1, ..levels })?;
                Ok(Node { is_nullable: true, ..node })
            }
            Repetition::REPEATED => {
                let item = self.node(element, levels.of_items())?;
                Ok(Node::new(item.columns.clone(), Form::List(item.into()), levels))
            }
        }
    }

    /// It pays no heed to the element's own repetition.
    fn node(&mut self, element: &Element, levels: Levels) -> Result<Node> {
        let is = |element: &Element, repetition| element.get_basic_info().repetition() == repetition;
        let members = |element: &'_ Element| if element.is_group() { element.get_fields().to_vec() } else { vec![] };
        let (first, own) = (self.columns, members(element));
        let repeated = own.first().filter(|only| own.len() == 1 && is(only, Repetition::REPEATED));
        let inner = repeated.map(|repeated| members(repeated)).unwrap_or_default();
        let form = match (element.get_basic_info().converted_type(), repeated, &inner[..]) {
            _ if element.is_primitive() => {
                self.columns += 1;
                Form::Scalar(Scalar::of(element))
            }
            // Older writers repeat the item itself, and are known by these names.
            (ConvertedType::LIST, Some(repeated), [item])
                if !self.wraps_items
                    && !is(item, Repetition::REPEATED)
                    && repeated.name() != "array"
                    && repeated.name().strip_suffix("_tuple") != Some(element.name()) =>
            {
                Form::List(self.field(item, levels.of_items())?.into())
            }
            (ConvertedType::LIST, Some(item), _) => Form::List(self.node(item, levels.of_items())?.into()),
            (ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, _, [key, value]) => {
                Form::Map([self.field(key, levels.of_items())?, self.field(value, levels.of_items())?].into())
            }
            _ => {
                let (schema, nodes) = self.fields(element, levels)?;
                let is_member =
                    |(field, at): (&Field, usize)| field.is_nullable && *field.name == format!("member{at}");
                if nodes.len() > 1 && schema.fields().iter().zip(0..).all(is_member) {
                    Form::Union(nodes, schema.fields().iter().map(|field| field.kind.clone()).collect())
                } else {
                    Form::Record(schema, nodes)
                }
            }
        };
        Ok(Node::new(first..self.columns, form, levels))
    }
}

impl Levels {
    fn of_items(self) -> Levels {
        Levels { definition: self.definition + 1, repetition: self.repetition + 1 }
    }
}

impl Node {
    fn new(columns: Range<usize>, form: Form, levels: Levels) -> Node {
        let kind = match &form {
            Form::Scalar(scalar) => scalar.kind.clone(),
            Form::Record(schema, _) => Type::Record(schema.clone()),
            Form::Union(_, options) => Type::choice(options.clone()),
            Form::List(item) => Type::Array(item.kind.clone().into(), item.is_nullable),
            Form::Map(entry) => Type::Map(entry[1].kind.clone().into(), entry[1].is_nullable),
        };
        Node { form, kind, is_nullable: false, levels, columns }
    }

    fn assemble(&self, columns: &mut [Column], slot: &mut Value, budget: &mut Budget) -> Result<()> {
        budget.spend(1)?;
        let first = &mut columns[self.columns.start];
        let definition = *first.definitions.get(first.entry).ok_or_else(|| Error::data("its column ends too soon"))?;
        let goes_on = |columns: &[Column]| {
            let first = &columns[self.columns.start];
            first.repetitions.get(first.entry) == Some(&self.levels.of_items().repetition)
        };
        let is_null = definition < self.levels.definition;
        *slot = match &self.form {
            Form::Scalar(scalar) if !is_null => {
                (first.entry, first.value) = (first.entry + 1, first.value + 1);
                let outcome = scalar.get(&first.values, first.value - 1, slot);
                return outcome.ok_or_else(|| Error::data(format_args!("its value is not a valid {}", self.kind)));
            }
            Form::Record(schema, nodes) if !is_null => {
                let mut record = if let Value::Record(old) = std::mem::take(slot) { old } else { Box::default() };
                assemble_fields(schema, nodes, columns, &mut record, budget)?;
                Value::Record(record)
            }
            Form::Union(members, _) if !is_null => {
                let values = members.iter().map(|member| member.value(columns, budget)).collect::<Result<Vec<_>>>()?;
                values.into_iter().find(|value| !value.is_null()).into()
            }
            Form::List(item) if definition > self.levels.definition => {
                let mut items = vec![];
                while items.is_empty() || goes_on(columns) {
                    items.push(item.value(columns, budget)?);
                }
                Value::Array(items)
            }
            Form::Map(entry) if definition > self.levels.definition => {
                let mut entries = vec![];
                while entries.is_empty() || goes_on(columns) {
                    let key = entry[0].value(columns, budget)?.text().into_owned();
                    entries.push((key, entry[1].value(columns, budget)?));
                }
                Value::Map(entries)
            }
            form => {
                columns[self.columns.clone()].iter_mut().for_each(|column| column.entry += 1);
                match form {
                    Form::List(_) if !is_null => Value::Array(vec![]),
                    Form::Map(_) if !is_null => Value::Map(vec![]),
                    _ => Value::Null,
                }
            }
        };
        Ok(())
    }

    fn value(&self, columns: &mut [Column], budget: &mut Budget) -> Result<Value> {
        let mut value = Value::Null;
        self.assemble(columns, &mut value, budget).map(|()| value)
    }

    fn shred(&self, value: &Value, repetition: i16, columns: &mut [Column]) -> Result<usize> {
        let Levels { definition, .. } = self.levels;
        let of_item = |place| if place == 0 { repetition } else { self.levels.of_items().repetition };
        let mut mark = |definition| {
            columns[self.columns.clone()].iter_mut().for_each(|column| column.push_levels(definition, repetition));
            Ok(4 * self.columns.len())
        };
        match (&self.form, value) {
            (_, Value::Null | Value::Missing) if self.is_nullable => mark(definition - 1),
            (_, Value::Null | Value::Missing) => {
                Err(Error::data("a null in a list needs `Avro Write Old List Structure` to be false"))
            }
            (Form::Scalar(scalar), _) => {
                Ok(mark(definition)? + scalar.put(value, &mut columns[self.columns.start].values)?)
            }
            (Form::Record(schema, nodes), Value::Record(record)) => {
                shred_fields(schema, nodes, record, repetition, columns)
            }
            (Form::Union(members, options), _) => {
                let chosen = Type::best(options, value, &TimeFormats::NONE).unwrap_or_default();
                let share = |place| if place == chosen { value } else { &Value::Null };
                members.iter().enumerate().map(|(place, member)| member.shred(share(place), repetition, columns)).sum()
            }
            (Form::List(item), Value::Array(items)) if !items.is_empty() => {
                items.iter().enumerate().map(|(place, value)| item.shred(value, of_item(place), columns)).sum()
            }
            (Form::Map(entry), Value::Map(entries)) if !entries.is_empty() => {
                let shred = |(place, (key, value)): (usize, &(String, Value))| {
                    let key_bytes = entry[0].shred(&key.as_str().into(), of_item(place), columns)?;
                    Ok(key_bytes + entry[1].shred(value, of_item(place), columns)?)
                };
                entries.iter().enumerate().map(shred).sum()
            }
            (Form::List(_), Value::Array(_)) | (Form::Map(_), Value::Map(_)) => mark(definition),
            _ => Err(Error::data(format_args!("its value is not of the type {}", self.kind))),
        }
    }
}

fn assemble_fields(
    schema: &Arc<Schema>,
    nodes: &[Node],
    columns: &mut [Column],
    record: &mut Record,
    budget: &mut Budget,
) -> Result<()> {
    record.reuse(schema);
    for ((node, field), slot) in nodes.iter().zip(schema.fields()).zip(&mut record.values) {
        node.assemble(columns, slot, budget).map_err(|error| error.context(format_args!("`{:.100}`", field.name)))?;
    }
    Ok(())
}

fn shred_fields(schema: &Schema, nodes: &[Node], record: &Record, level: i16, columns: &mut [Column]) -> Result<usize> {
    let shred = |((node, field), value): ((&Node, &Field), &Value)| {
        node.shred(value, level, columns).map_err(|error| error.context(format_args!("`{}`", field.name)))
    };
    nodes.iter().zip(schema.fields()).zip(record.values.iter().chain(std::iter::repeat(&Value::Null))).map(shred).sum()
}
