//! Which field goes to which column. A field's name only chooses a column, and never reaches the SQL.

use super::table::Table;
use penstock_api::{Choice, Context, Error, Pattern, Result};
use std::collections::HashMap;

pub struct Mapping<'a> {
    /// `None` if names must be the same.
    pub translation: Option<(Translation, Option<&'a Pattern>)>,
    pub stray_field: StrayField,
    pub missing_column: MissingColumn,
}

/// Each also ignores case.
#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Translation {
    /// Underscores do not count.
    #[choice("REMOVE_UNDERSCORE", "Remove Underscore")]
    Underscores,
    /// Spaces do not count.
    #[choice("REMOVE_SPACE", "Remove Space")]
    Spaces,
    /// Neither counts.
    #[choice("REMOVE_UNDERSCORE_AND_SPACE", "Remove Underscores and Spaces")]
    Both,
    /// Only ASCII letters and digits count.
    #[choice("REMOVE_ALL_SPECIAL_CHAR", "Remove Regular Expression Characters")]
    Signs,
    /// What the pattern finds does not count.
    #[choice("PATTERN", "Regular Expression")]
    Pattern,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum StrayField {
    /// It is left out.
    #[choice("Ignore Unmatched Fields")]
    Ignore,
    /// The FlowFile fails.
    #[choice("Fail on Unmatched Fields", "Fail")]
    Fail,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum MissingColumn {
    /// The database decides.
    #[choice("Ignore Unmatched Columns")]
    Ignore,
    /// The same, with a bulletin.
    #[choice("Warn on Unmatched Columns")]
    Warn,
    /// The FlowFile fails.
    #[choice("Fail on Unmatched Columns")]
    Fail,
}

/// The place of a field, and that of its column.
pub type Pair = (usize, usize);

impl Mapping<'_> {
    pub fn pairs<'n>(&self, fields: impl Iterator<Item = &'n str>, table: &Table) -> Result<Vec<Pair>> {
        let (fields, mut pairs) = (Vec::from_iter(fields), vec![]);
        for (field, column) in self.columns(&fields, table)?.into_iter().enumerate() {
            match column {
                Some(column) if let Some((first, _)) = pairs.iter().find(|(_, taken)| *taken == column) => {
                    let (one, other): (&str, &str) = (fields[*first], fields[field]);
                    return Err(Error::data(format_args!(
                        "the fields `{one:.100}` and `{other:.100}` have one column"
                    )));
                }
                Some(column) => pairs.push((field, column)),
                None if self.stray_field == StrayField::Fail => return Err(no_column(fields[field], table)),
                None => {}
            }
        }
        if pairs.is_empty() {
            return Err(no_column(&fields.join("`, `"), table));
        }
        Ok(pairs)
    }

    /// The columns of a list of names between commas. With none, those of the primary key.
    pub fn keys(&self, list: &str, table: &Table) -> Result<Vec<usize>> {
        let names = Vec::from_iter(list.split(',').map(str::trim).filter(|name| !name.is_empty()));
        if names.is_empty() {
            return Ok((0..table.columns.len()).filter(|place| table.columns[*place].is_key).collect());
        }
        let found = self.columns(&names, table)?.into_iter().zip(names);
        found.map(|(column, name)| column.ok_or_else(|| no_column(name, table))).collect()
    }

    pub fn check_required(&self, pairs: &[Pair], table: &Table, cx: &Context) -> Result<()> {
        let is_missing = |place: &usize| table.columns[*place].is_required && pairs.iter().all(|pair| pair.1 != *place);
        let Some(place) = (0..table.columns.len()).find(is_missing) else { return Ok(()) };
        let error =
            Error::data(format_args!("no field has a value for the required column `{}`", table.columns[place].name));
        match self.missing_column {
            MissingColumn::Ignore => {}
            MissingColumn::Warn => cx.warn(error),
            MissingColumn::Fail => return Err(error),
        }
        Ok(())
    }

    /// The same name wins over one that is the same after translation.
    fn columns(&self, names: &[&str], table: &Table) -> Result<Vec<Option<usize>>> {
        let mut translated = None;
        let find = |name: &&str| {
            if let Some(place) = table.columns.iter().position(|column| column.name == *name) {
                return Ok(Some(place));
            }
            let by_name: &HashMap<_, _> = match &translated {
                Some(known) => known,
                None => {
                    let all = table
                        .columns
                        .iter()
                        .enumerate()
                        .rev()
                        .map(|(place, it)| Ok((self.translate(&it.name)?, place)));
                    translated.insert(all.collect::<Result<_>>()?)
                }
            };
            Ok(by_name.get(&self.translate(name)?).copied())
        };
        names.iter().map(find).collect()
    }

    fn translate(&self, name: &str) -> Result<String> {
        let kept = match self.translation {
            None => return Ok(name.into()),
            Some((Translation::Underscores, _)) => name.replace('_', ""),
            Some((Translation::Spaces, _)) => name.replace(' ', ""),
            Some((Translation::Both, _)) => name.replace(['_', ' '], ""),
            Some((Translation::Pattern, Some(pattern))) => pattern.split(name)?.concat(),
            Some(_) => name.replace(|c: char| !c.is_ascii_alphanumeric(), ""),
        };
        Ok(kept.to_uppercase())
    }
}

fn no_column(name: &str, table: &Table) -> Error {
    let known = Vec::from_iter(table.columns.iter().map(|column| &*column.name)).join("`, `");
    Error::data(format_args!("the table has no column for `{name:.200}`, only `{known:.500}`"))
}
