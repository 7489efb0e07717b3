//! Maximum-value columns: how far a table has been read.

use super::outlet::{Outlet, State};
use crate::database::{Column, Failure, Kind, Outcome, Row, Statement};
use crate::pool::Connection;
use crate::sql::{Dialect, bare, postgres_text};
use penstock_api::{Dynamic, Error, Expr, Fault, Result};
use penstock_record::{Value, number};
use std::cmp::Ordering;

const INITIAL: &str = "initial.maxvalue.";

pub struct Marks {
    pub columns: Vec<Mark>,
    /// Whether there was state or an initial value for any of them.
    pub has_begun: bool,
}

pub struct Mark {
    /// The column, as SQL.
    pub sql: String,
    pub kind: Kind,
    /// The largest value that has been read, or a null.
    pub value: Value,
    key: String,
}

impl Marks {
    /// `from` is the table or the query, and `list` the columns, as SQL.
    pub async fn load(
        [table, from, list]: [&str; 3],
        initial: &Dynamic<Expr>,
        outlet: &Outlet<'_>,
        connection: &mut Connection,
    ) -> Outcome<Marks> {
        let (dialect, mut marks) = (connection.dialect(), Marks { columns: vec![], has_begun: false });
        if list.is_empty() {
            return Ok(marks);
        }
        for (sql, column) in dialect.items(list).into_iter().zip(connection.describe(list, from).await?) {
            if matches!(column.kind, Kind::Boolean | Kind::Bytes | Kind::Array(_)) {
                return Err(Failure::refused(format_args!("the type of `{sql}` has no maximum value")));
            }
            let key = format!("{}@!@{}", bare(table), bare(sql));
            let given = initial.iter().find(|(name, _)| bare(&name[INITIAL.len()..]) == bare(sql));
            let given = given.map(|(_, value)| value.eval(outlet.scope())).transpose()?;
            let kept = outlet.state(&key);
            marks.has_begun |= kept.is_some() || given.is_some();
            let text = kept.filter(|text| !text.is_empty()).or(given);
            let value =
                restore(&text.unwrap_or_default(), &column.kind, dialect).map_err(|error| error.context(sql))?;
            marks.columns.push(Mark { sql: sql.into(), kind: column.kind, value, key });
        }
        Ok(marks)
    }

    pub fn check(initial: &Dynamic<Expr>) -> Result<(), Fault> {
        let stray = initial.iter().find(|(name, _)| !name.starts_with(INITIAL));
        stray.map_or(Ok(()), |(name, _)| Err(Fault::invalid(format_args!("`{name}` does not start with `{INITIAL}`"))))
    }

    /// The conditions for a new row. `spell` gives the SQL for a value.
    pub fn beyond(&self, mut spell: impl FnMut(&Value) -> String) -> Vec<String> {
        let known = self.columns.iter().enumerate().filter(|(_, mark)| !mark.value.is_null());
        known
            .map(|(place, it)| format!("{} {} {}", it.sql, if place == 0 { ">" } else { ">=" }, spell(&it.value)))
            .collect()
    }

    /// Moves them to the maximums of the rows that meet a condition. It gives the values of the `others` aggregates.
    pub async fn advance(&mut self, others: &[String], from: &str, connection: &mut Connection) -> Outcome<Row> {
        let maximums = self.columns.iter().map(|mark| format!("MAX({})", mark.sql));
        let sql = format!("SELECT {} FROM {from}", Vec::from_iter(maximums.chain(others.iter().cloned())).join(", "));
        let row = connection.select(Statement::plain(&sql)).await?.pop();
        let mut row = row.ok_or_else(|| Failure::refused("the query for the maximum values has no row"))?.into_iter();
        self.columns.iter_mut().zip(&mut row).for_each(|(mark, value)| mark.set(&value));
        Ok(row.collect())
    }

    /// Their places in a result.
    pub fn places(&self, columns: &[Column], dialect: Dialect) -> Result<Vec<usize>> {
        let place = |mark: &Mark| {
            let name = dialect.parts(&mark.sql).pop().map(|part| part.text).unwrap_or_default();
            let found = columns.iter().position(|column| column.name == name);
            let found = found.or_else(|| columns.iter().position(|column| bare(&column.name) == bare(&name)));
            found.ok_or_else(|| Error::data(format_args!("`Columns to Return` must have `{}`", mark.sql)))
        };
        self.columns.iter().map(place).collect()
    }

    pub fn state(&self) -> State {
        self.columns.iter().map(|mark| (mark.key.clone(), postgres_text(&mark.value).into())).collect()
    }
}

impl Mark {
    /// A null changes nothing.
    pub fn set(&mut self, value: &Value) {
        match value {
            Value::Null => {}
            // Its shortest digits are another number to a server that compares doubles.
            Value::Float(real) => self.value = Value::Double((*real).into()),
            Value::Timestamp(_) => self.value = Value::Text(postgres_text(value).into()),
            _ => self.value = value.clone(),
        }
    }
}

fn restore(text: &str, kind: &Kind, dialect: Dialect) -> Result<Value> {
    // SQLite has numbers in columns of any type but text, and text in any.
    let is_open = dialect == Dialect::Sqlite && *kind != Kind::Text;
    Ok(match number::decimal(text.trim()).filter(|_| is_open || kind.is_number()) {
        _ if text.is_empty() => Value::Null,
        Some(digits) if let Ok(whole) = digits.parse() => Value::Long(whole),
        Some(digits) if is_open || matches!(kind, Kind::Float | Kind::Double) => Value::Double(digits.parse()?),
        Some(digits) => Value::Decimal(digits),
        None if kind.is_number() && !is_open => return Err(Error::data(format_args!("`{text:.100}` is not a number"))),
        None => text.into(),
    })
}

/// Of two values of one column. A null comes first.
pub fn compare(one: &Value, other: &Value) -> Ordering {
    match (one, other) {
        _ if one.is_null() || other.is_null() => other.is_null().cmp(&one.is_null()),
        (Value::Long(one), Value::Long(other)) => one.cmp(other),
        (Value::Text(one), Value::Text(other)) => one.cmp(other),
        (Value::Decimal(one), Value::Decimal(other)) => match (one.strip_prefix('-'), other.strip_prefix('-')) {
            (Some(one), Some(other)) => magnitude(other).cmp(&magnitude(one)),
            (None, None) => magnitude(one).cmp(&magnitude(other)),
            (one, other) => other.is_some().cmp(&one.is_some()),
        },
        _ if let Some((one, other)) = one.ticks().zip(other.ticks()) => one.cmp(&other),
        _ if let Some((one, other)) = one.as_f64().zip(other.as_f64()) => one.total_cmp(&other),
        // Text among other values is an infinity, or else SQLite's, which puts it last.
        (Value::Text(text), _) if text.starts_with('-') => Ordering::Less,
        (Value::Text(_), _) => Ordering::Greater,
        (_, Value::Text(_)) => compare(other, one).reverse(),
        _ => Ordering::Equal,
    }
}

fn magnitude(digits: &str) -> (usize, &str, &str) {
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    (whole.len(), whole, fraction.trim_end_matches('0'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_compare_by_all_their_digits() {
        let rising = ["-10", "-9.5", "-9.25", "0", "0.05", "9", "10", "90071992547409930", "90071992547409931"];
        let values = [Value::Null].into_iter().chain(rising.map(|digits| Value::Decimal(digits.into())));
        assert!(
            Vec::from_iter(values).is_sorted_by(|low, high| compare(low, high).is_lt() && compare(high, low).is_gt())
        );
    }
}
