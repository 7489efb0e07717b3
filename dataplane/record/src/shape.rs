//! Schema inference: what has been seen in one place of many records.

use crate::{Field, MAX_FIELDS, Schema, TimeFormats, Type, number};
use penstock_api::{Error, Result};
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Default)]
pub struct Shape {
    scalars: Vec<Type>,
    /// Whether a whole number has come that a float would round, and one that a double would.
    is_past_float: bool,
    is_past_double: bool,
    has_null: bool,
    items: Option<Box<Shape>>,
    members: Option<Box<Members>>,
}

#[derive(Default)]
struct Members {
    shapes: Vec<(Arc<str>, Shape)>,
    places: HashMap<Arc<str>, usize>,
    next: usize,
}

impl Shape {
    #[inline]
    pub fn see(&mut self, kind: Type) {
        if !self.scalars.iter().any(|known| std::mem::discriminant(known) == std::mem::discriminant(&kind)) {
            self.scalars.push(kind);
        }
    }

    pub fn see_null(&mut self) {
        self.has_null = true;
    }

    #[inline]
    pub fn see_whole(&mut self, number: i64) {
        self.is_past_float |= number.unsigned_abs() > 1 << 24;
        self.is_past_double |= number.unsigned_abs() > 1 << 53;
        self.see(if i32::try_from(number).is_ok() { Type::Int } else { Type::Long });
    }

    /// For formats in which everything is text. Empty text says nothing.
    #[inline]
    pub fn see_text(&mut self, text: &str, formats: &TimeFormats) {
        let digits = text.strip_prefix('-').unwrap_or(text);
        let is_numeric = !text.ends_with('.') && digits.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.'));
        if text.is_empty() {
            self.see_null();
        } else if is_numeric && let Ok(number) = text.parse() {
            self.see_whole(number);
        } else if is_numeric
            && text.contains('.')
            && let Some(real) = number::real::<f64>(text)
        {
            // NiFi takes only positive numbers for floats. It also rounds those with more digits, which we do not.
            let is_kept = || text.len() <= 7 || number::with_text(real as f32, true, number::real) == Some(real);
            self.see(if real > 0.0 && is_kept() { Type::Float } else { Type::Double });
        } else if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") {
            self.see(Type::Boolean);
        } else {
            self.see(formats.recognize(text).unwrap_or(Type::String));
        }
    }

    /// Notes an array, and gives the shape of its items.
    pub fn items(&mut self) -> &mut Shape {
        self.items.get_or_insert_default()
    }

    /// Notes a record. Call it before the record's [`Shape::member`]s.
    #[inline]
    pub fn see_record(&mut self) {
        self.members.get_or_insert_default().next = 0;
    }

    #[inline]
    pub fn member(&mut self, name: &str) -> Result<&mut Shape> {
        let members = &mut **self.members.get_or_insert_default();
        let place = match members.shapes.get(members.next) {
            Some((known, _)) if **known == *name => members.next,
            _ if let Some(place) = members.places.get(name) => *place,
            _ if members.shapes.len() == MAX_FIELDS => {
                return Err(Error::data(format_args!("there are more than {MAX_FIELDS} different fields")));
            }
            _ => {
                let name: Arc<str> = name.into();
                members.places.insert(name.clone(), members.shapes.len());
                members.shapes.push((name, Shape::default()));
                members.shapes.len() - 1
            }
        };
        members.next = place + 1;
        Ok(&mut members.shapes[place].1)
    }

    /// That of the records that were seen.
    pub fn schema(&self) -> Schema {
        let shapes = self.members.iter().flat_map(|members| &members.shapes);
        Schema::new(shapes.map(|(name, shape)| Field::new(name.clone(), shape.kind())).collect())
    }

    /// A string, if nothing was seen.
    pub fn kind(&self) -> Type {
        let has = |kind: Type| self.scalars.contains(&kind);
        let whole = [Type::BigInt, Type::Long, Type::Int].into_iter().find(|kind| has(kind.clone()));
        let real = (has(Type::Double) || has(Type::Float) && self.is_past_float).then_some(Type::Double);
        let real = real.or(has(Type::Float).then_some(Type::Float));
        let whole = whole.filter(|whole| real.is_none() || self.is_past_double || *whole == Type::BigInt);
        let others = self.scalars.iter().filter(|kind| !kind.is_number()).cloned();
        let mut options: Vec<Type> = others.chain(whole).chain(real).collect();
        options.extend(self.members.as_ref().map(|_| Type::Record(self.schema().into())));
        options.extend(self.items.as_ref().map(|items| Type::Array(items.kind().into(), items.has_null)));
        options.sort_by_key(Type::rank);
        if options.is_empty() { Type::String } else { Type::choice(options) }
    }
}
