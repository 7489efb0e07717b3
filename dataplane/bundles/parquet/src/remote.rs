//! Lets the library, on a thread of its own, read content that only its shard can.

use async_channel::{Receiver, Sender};
use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};
use penstock_api::{Content, Context, Error, Result};
use penstock_record::MAX_RECORD_BYTES;
use std::io::{BufReader, Read};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The shard's end. Dropping it fails any read that waits.
pub struct Server {
    content: Content,
    questions: Receiver<Range<u64>>,
    answers: Sender<Bytes>,
}

/// The library's end, for one thread at a time.
#[derive(Clone)]
pub struct Remote {
    size: u64,
    at: u64,
    questions: Sender<Range<u64>>,
    answers: Receiver<Bytes>,
}

/// Runs work off the shard. The library panics on some damaged files, which is their fault and not the component's.
pub async fn guarded<T: Send + 'static>(cx: &Context, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let outcome = cx.blocking(|| catch_unwind(AssertUnwindSafe(work))).await;
    outcome.unwrap_or_else(|_| Err(Error::data("the Parquet is damaged")))
}

impl Server {
    pub fn new(content: &Content) -> (Server, Remote) {
        let ((ask, questions), (answers, hear)) = (async_channel::bounded(1), async_channel::bounded(1));
        let remote = Remote { size: content.size(), at: 0, questions: ask, answers: hear };
        (Server { content: content.clone(), questions, answers }, remote)
    }

    /// Answers reads until the work is done.
    pub async fn during<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let serve = async {
            while let Ok(range) = self.questions.recv().await {
                let bytes = Bytes::copy_from_slice(&self.content.slice(range).bytes().await?);
                let _ = self.answers.send(bytes).await;
            }
            std::future::pending().await
        };
        futures_lite::future::or(work, serve).await
    }
}

impl Length for Remote {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for Remote {
    type T = BufReader<Remote>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::with_capacity(1024, Remote { at: start, ..self.clone() }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let end = start.saturating_add(length as u64);
        if end > self.size || length > MAX_RECORD_BYTES {
            return Err(ParquetError::General(format!("a page is cut short, or over {} MB", MAX_RECORD_BYTES >> 20)));
        }
        let answer = self.questions.send_blocking(start..end).ok().and_then(|()| self.answers.recv_blocking().ok());
        answer.ok_or_else(|| ParquetError::General("the reader was closed".into()))
    }
}

impl Read for Remote {
    fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
        let length = out.len().min(self.size.saturating_sub(self.at) as usize);
        out[..length].copy_from_slice(&self.get_bytes(self.at, length)?);
        self.at += length as u64;
        Ok(length)
    }
}
