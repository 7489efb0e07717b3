//! Rows on their way from a connection to a shard.

use super::{Cause, Column, Failure, Outcome};
use penstock_record::Value;
use tokio::sync::mpsc::{Receiver, Sender, channel};

pub type Row = Vec<Value>;

pub enum Piece {
    /// A result begins.
    Columns(Vec<Column>),
    Rows(Vec<Row>),
}

/// It holds one piece, and waits while another is unread, so a slow shard slows the server.
#[derive(Clone)]
pub struct Feed {
    pieces: Sender<Piece>,
    rows: Vec<Row>,
    bytes: usize,
}

impl Feed {
    pub fn new() -> (Feed, Receiver<Piece>) {
        let (pieces, receiver) = channel(1);
        (Feed { pieces, rows: vec![], bytes: 0 }, receiver)
    }

    pub async fn begin(&mut self, columns: Vec<Column>) -> Outcome<()> {
        self.send(Piece::Columns(columns)).await
    }

    /// Says whether it is time to flush.
    pub fn hold(&mut self, row: Row) -> bool {
        const PIECE_BYTES: usize = 256 << 10;
        self.bytes += size_of::<Row>() + row.iter().map(weight).sum::<usize>();
        self.rows.push(row);
        self.bytes >= PIECE_BYTES
    }

    pub fn held(&self) -> &[Row] {
        &self.rows
    }

    pub async fn flush(&mut self) -> Outcome<()> {
        self.bytes = 0;
        let rows = std::mem::take(&mut self.rows);
        if rows.is_empty() { Ok(()) } else { self.send(Piece::Rows(rows)).await }
    }

    async fn send(&self, piece: Piece) -> Outcome<()> {
        self.pieces.send(piece).await.map_err(|_| Failure::new(Cause::Transient, "the result is no longer wanted"))
    }
}

/// About how much memory a value takes.
pub fn weight(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::Text(text) | Value::Decimal(text) => text.len(),
            Value::Bytes(bytes) => bytes.len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            _ => 0,
        }
}
