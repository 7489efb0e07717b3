//! The results of a query, as they arrive.

use super::Connection;
use crate::database::{Column, Outcome, Piece, Row};
use std::collections::VecDeque;
use tokio::sync::mpsc::Receiver;

/// Dropping it before its end cancels the query, and closes the connection.
pub struct Rows<'c> {
    connection: &'c mut Connection,
    pieces: Receiver<Piece>,
    at_hand: VecDeque<Row>,
    /// Those of the next result, once this one has ended.
    columns: Option<Vec<Column>>,
}

impl<'c> Rows<'c> {
    pub(super) fn new(connection: &'c mut Connection, pieces: Receiver<Piece>) -> Rows<'c> {
        Rows { connection, pieces, at_hand: VecDeque::new(), columns: None }
    }

    /// Passes what is left of this result. `None` means that the whole query has succeeded.
    pub async fn next_result(&mut self) -> Outcome<Option<Vec<Column>>> {
        while self.peek().await?.is_some() {
            self.at_hand.clear();
        }
        Ok(self.columns.take())
    }

    pub async fn peek(&mut self) -> Outcome<Option<&Row>> {
        if self.at_hand.is_empty() && self.columns.is_none() {
            match self.connection.in_time(self.pieces.recv()).await? {
                Some(Piece::Rows(rows)) => self.at_hand = rows.into(),
                Some(Piece::Columns(columns)) => self.columns = Some(columns),
                None => self.connection.settle().await?,
            }
        }
        Ok(self.at_hand.front())
    }

    pub async fn next(&mut self) -> Outcome<Option<Row>> {
        self.peek().await?;
        Ok(self.at_hand.pop_front())
    }
}

impl Drop for Rows<'_> {
    fn drop(&mut self) {
        self.connection.abandon();
    }
}
