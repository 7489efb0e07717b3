//! The statement that does one thing to one table, for records with one set of fields.

use super::mapping::{Mapping, Pair};
use super::table::Table;
use crate::sql::Dialect;
use penstock_api::{Context, Error, Result};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Insert,
    InsertIgnore,
    Upsert,
    Update,
    Delete,
}

/// All that goes into the plans for one FlowFile.
pub struct Planner<'a> {
    pub table: Arc<Table>,
    pub dialect: Dialect,
    pub mapping: Mapping<'a>,
    pub update_keys: String,
    pub delete_keys: String,
    /// Whether the names of the table and of the columns are quoted even where they need not be.
    pub quotes: (bool, bool),
}

pub struct Plan {
    pub action: Action,
    /// For each placeholder of one row, in order.
    pub pairs: Vec<Pair>,
    /// For one row.
    pub sql: Arc<str>,
    /// What comes before and after the rows of an insert, or before the conditions of a delete.
    ends: (String, String),
    /// Those of the pairs, as SQL.
    names: Vec<String>,
}

impl Action {
    pub fn named(name: &str) -> Result<Action> {
        Ok(match &*name.to_ascii_uppercase() {
            "INSERT" => Action::Insert,
            "INSERT_IGNORE" => Action::InsertIgnore,
            "UPSERT" => Action::Upsert,
            "UPDATE" => Action::Update,
            "DELETE" => Action::Delete,
            _ => return Err(Error::data(format_args!("`{name:.50}` is not a statement type"))),
        })
    }
}

impl Planner<'_> {
    pub fn plan<'n>(&self, action: Action, fields: impl Iterator<Item = &'n str>, cx: &Context) -> Result<Plan> {
        let (mut pairs, keys) = (self.mapping.pairs(fields, &self.table)?, self.keys(action)?);
        if action != Action::Update && (action != Action::Delete || keys.is_empty()) {
            self.mapping.check_required(&pairs, &self.table, cx)?;
        }
        // With only a part of its key, a statement would change other rows too.
        let is_lacking = |key: &&usize| action != Action::InsertIgnore && pairs.iter().all(|pair| pair.1 != **key);
        if let Some(key) = keys.iter().find(is_lacking) {
            return Err(Error::data(format_args!(
                "no field has a value for the key `{}`",
                self.table.columns[*key].name
            )));
        }
        match action {
            Action::Update => pairs.sort_by_key(|pair| keys.contains(&pair.1)),
            Action::Delete => pairs.retain(|pair| keys.is_empty() || keys.contains(&pair.1)),
            _ => {}
        }
        let names = Vec::from_iter(pairs.iter().map(|pair| self.column(pair.1)));
        let table = self.table.sql(self.dialect, self.quotes.0);
        let others =
            Vec::from_iter(pairs.iter().filter(|pair| !keys.contains(&pair.1)).map(|pair| self.column(pair.1)));
        let ends = match action {
            Action::Update if others.is_empty() => return Err(Error::data("there is no field to update but the keys")),
            Action::Update => {
                let (set, by) = names.split_at(others.len());
                (
                    format!("UPDATE {table} SET {} = ? WHERE {} = ?", set.join(" = ?, "), by.join(" = ? AND ")),
                    String::new(),
                )
            }
            Action::Delete => (format!("DELETE FROM {table} WHERE "), String::new()),
            _ => {
                let updated = if action == Action::Upsert { &others[..] } else { &[] };
                let tail =
                    if action == Action::Insert { String::new() } else { self.on_conflict(&keys, updated, &names[0]) };
                (format!("INSERT INTO {table} ({}) VALUES ", names.join(", ")), tail)
            }
        };
        let mut plan = Plan { action, pairs, sql: "".into(), ends, names };
        plan.sql = match action {
            Action::Update => plan.ends.0.as_str().into(),
            Action::Delete => plan.deleting(|_| false).into(),
            _ => plan.inserting(1).into(),
        };
        Ok(plan)
    }

    fn keys(&self, action: Action) -> Result<Vec<usize>> {
        let keys = match action {
            Action::Insert => vec![],
            Action::Delete if self.delete_keys.trim().is_empty() => vec![],
            Action::Delete => self.mapping.keys(&self.delete_keys, &self.table)?,
            _ => self.mapping.keys(&self.update_keys, &self.table)?,
        };
        if keys.is_empty() && matches!(action, Action::Update | Action::Upsert) {
            return Err(Error::data("the table has no primary key; set `Update Keys`"));
        }
        Ok(keys)
    }

    fn on_conflict(&self, keys: &[usize], updated: &[String], any: &str) -> String {
        let each = |set: fn(&String) -> String| Vec::from_iter(updated.iter().map(set)).join(", ");
        let keys = Vec::from_iter(keys.iter().map(|key| self.column(*key))).join(", ");
        match (self.dialect, updated) {
            // `INSERT IGNORE` would also hide bad values.
            (Dialect::Mysql, []) => format!(" ON DUPLICATE KEY UPDATE {any} = {any}"),
            (Dialect::Mysql, _) => {
                format!(" ON DUPLICATE KEY UPDATE {}", each(|name| format!("{name} = VALUES({name})")))
            }
            _ if keys.is_empty() => " ON CONFLICT DO NOTHING".into(),
            (_, []) => format!(" ON CONFLICT ({keys}) DO NOTHING"),
            _ => format!(" ON CONFLICT ({keys}) DO UPDATE SET {}", each(|name| format!("{name} = EXCLUDED.{name}"))),
        }
    }

    fn column(&self, place: usize) -> String {
        let name = &self.table.columns[place].name;
        if self.quotes.1 { self.dialect.quote(name) } else { self.dialect.spell(name) }
    }
}

impl Plan {
    pub fn inserting(&self, rows: usize) -> String {
        let row = format!("(?{})", ", ?".repeat(self.pairs.len() - 1));
        [&*self.ends.0, &vec![row; rows].join(", "), &self.ends.1].concat()
    }

    /// A value that is null has no placeholder.
    pub fn deleting(&self, is_null: impl Fn(usize) -> bool) -> String {
        let test = |(place, name)| format!("{name} {}", if is_null(place) { "IS NULL" } else { "= ?" });
        self.ends.0.clone() + &Vec::from_iter(self.names.iter().enumerate().map(test)).join(" AND ")
    }
}
