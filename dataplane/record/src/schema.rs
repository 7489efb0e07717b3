//! The fields that a record has.

use crate::avro::AvroSchema;
use crate::{Type, Value};
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, LazyLock, OnceLock};

/// Two schemas are equal if their fields are.
#[derive(Default)]
pub struct Schema {
    /// The name of the record type, which XML uses as a tag.
    pub name: Option<String>,
    /// The name under which a registry has it.
    pub identifier: Option<String>,
    fields: Vec<Field>,
    /// Names and aliases, unless there are so few that a search is faster.
    places: Option<HashMap<Arc<str>, usize>>,
    pub(crate) avro: OnceLock<Arc<AvroSchema>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: Arc<str>,
    pub kind: Type,
    pub is_nullable: bool,
    /// What stands for a null or missing value. [`Value::Missing`] if there is nothing.
    pub default: Value,
    pub aliases: Vec<Arc<str>>,
}

impl Schema {
    pub fn new(fields: Vec<Field>) -> Schema {
        const FEW: usize = 12;
        let places = (fields.len() > FEW).then(|| {
            let aliases = fields.iter().zip(0..).flat_map(|(field, at)| field.aliases.iter().map(move |it| (it, at)));
            let names = fields.iter().zip(0..).map(|(field, at)| (&field.name, at));
            aliases.chain(names).map(|(name, at)| (name.clone(), at)).collect()
        });
        Schema { fields, places, ..Schema::default() }
    }

    /// One whose fields are all text.
    pub fn of_strings<'n>(names: impl IntoIterator<Item = &'n str>) -> Schema {
        Schema::new(names.into_iter().map(|name| Field::new(name, Type::String)).collect())
    }

    /// That of a record of which nothing is known. Each thread has its own, so that no count is shared.
    pub fn empty() -> Arc<Schema> {
        thread_local!(static EMPTY: LazyLock<Arc<Schema>> = const { LazyLock::new(Arc::default) });
        EMPTY.with(|empty| Arc::clone(empty))
    }

    /// Other fields under the same names.
    pub fn with_fields(&self, fields: Vec<Field>) -> Schema {
        Schema { name: self.name.clone(), identifier: self.identifier.clone(), ..Schema::new(fields) }
    }

    #[inline]
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The place of the field with that name or alias.
    #[inline]
    pub fn place(&self, name: &str) -> Option<usize> {
        match &self.places {
            Some(places) => places.get(name).copied(),
            None => self
                .fields
                .iter()
                .position(|field| *field.name == *name)
                .or_else(|| self.fields.iter().position(|field| field.aliases.iter().any(|alias| **alias == *name))),
        }
    }

    /// As [`Schema::place`], but it tries one place first, since fields mostly come in order.
    #[inline]
    pub fn place_near(&self, name: &str, likely: usize) -> Option<usize> {
        if self.fields.get(likely).is_some_and(|field| *field.name == *name) { Some(likely) } else { self.place(name) }
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.place(name).map(|place| &self.fields[place])
    }

    /// One with the fields of both, each wide enough for either.
    pub fn merge(self: &Arc<Schema>, other: &Arc<Schema>) -> Arc<Schema> {
        if self == other {
            return self.clone();
        }
        let mut fields = self.fields.clone();
        for field in &other.fields {
            match self.place(&field.name) {
                Some(place) => {
                    fields[place].kind = fields[place].kind.merge(&field.kind);
                    fields[place].is_nullable |= field.is_nullable;
                }
                None => fields.push(Field { is_nullable: true, ..field.clone() }),
            }
        }
        if fields == self.fields { self.clone() } else { Arc::new(self.with_fields(fields)) }
    }
}

impl Field {
    /// One that may be null.
    pub fn new(name: impl Into<Arc<str>>, kind: Type) -> Field {
        Field { name: name.into(), kind, is_nullable: true, default: Value::Missing, aliases: vec![] }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        [&self.name].into_iter().chain(&self.aliases).map(|name| &**name)
    }
}

impl PartialEq for Schema {
    fn eq(&self, other: &Schema) -> bool {
        self.fields == other.fields
    }
}

/// This lets two `Arc`s of one schema be equal without a look inside. No default is NaN, since defaults come from JSON.
impl Eq for Schema {}

impl fmt::Debug for Schema {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_map().entries(self.fields.iter().map(|field| (&field.name, &field.kind))).finish()
    }
}
