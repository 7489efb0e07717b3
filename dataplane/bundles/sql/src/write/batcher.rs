//! Gathers rows into statements, and statements into batches. One batch runs while the next is read.

use super::plan::{Action, Plan};
use crate::database::{Outcome, Row, Statement, weight};
use crate::pool::Connection;
use crate::sql::Dialect;
use std::rc::Rc;

pub struct Batcher<'c> {
    pub connection: &'c mut Connection,
    /// The most rows in a batch. Zero leaves only the bound on memory.
    pub max_rows: usize,
    statements: Vec<Statement>,
    /// An insert that takes further rows, and their values.
    open: Option<(Rc<Plan>, Row)>,
    rows: usize,
    bytes: usize,
}

impl<'c> Batcher<'c> {
    pub fn new(connection: &'c mut Connection) -> Batcher<'c> {
        Batcher { connection, max_rows: 0, statements: vec![], open: None, rows: 0, bytes: 0 }
    }

    pub async fn add_row(&mut self, plan: &Rc<Plan>, mut row: Row) -> Outcome<()> {
        /// More rows in one statement take longer to prepare than they save.
        const MAX_ROWS: usize = 100;
        const MAX_VALUES: usize = 10_000;
        self.bytes += row.iter().map(weight).sum::<usize>();
        if self.open.as_ref().is_some_and(|(open, _)| !Rc::ptr_eq(open, plan) && open.sql != plan.sql) {
            self.close();
        }
        match plan.action {
            Action::Delete if row.iter().any(|value| value.is_null()) => {
                let sql = plan.deleting(|place| row[place].is_null());
                row.retain(|value| !value.is_null());
                self.statements.push(Statement::new(sql, row));
            }
            // PostgreSQL lets no statement update a row twice.
            Action::Update | Action::Delete | Action::Upsert
                if plan.action != Action::Upsert || self.connection.dialect() == Dialect::Postgres =>
            {
                self.statements.push(Statement::new(plan.sql.clone(), row));
            }
            _ => {
                let (_, values) = self.open.get_or_insert_with(|| (plan.clone(), vec![]));
                values.append(&mut row);
                if values.len() >= MAX_VALUES.min(MAX_ROWS * plan.pairs.len()) {
                    self.close();
                }
            }
        }
        self.added().await
    }

    pub async fn add_statement(&mut self, statement: Statement) -> Outcome<()> {
        self.close();
        self.bytes += statement.sql.len();
        self.statements.push(statement);
        self.added().await
    }

    pub async fn flush(&mut self) -> Outcome<()> {
        self.close();
        (self.rows, self.bytes) = (0, 0);
        self.connection.send(std::mem::take(&mut self.statements)).await
    }

    async fn added(&mut self) -> Outcome<()> {
        const MAX_BYTES: usize = 1 << 20;
        self.rows += 1;
        self.bytes += size_of::<Statement>();
        if self.rows == self.max_rows || self.bytes >= MAX_BYTES { self.flush().await } else { Ok(()) }
    }

    fn close(&mut self) {
        if let Some((plan, values)) = self.open.take() {
            self.statements.push(Statement::new(plan.inserting(values.len() / plan.pairs.len()), values));
        }
    }
}
