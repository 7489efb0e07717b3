//! All that a lane knows of the network and of time.

use std::convert::Infallible;

use futures_lite::future::{or, zip};

use super::wire::{Frame, HEADER_BYTES};
use crate::Error;

/// Ordered bytes both ways, until it closes. Once it is closed, every read and write fails.
pub(super) trait Link: Clone + 'static {
    /// Appends exactly `bytes` bytes, or fails when the peer has been silent too long.
    async fn read(&self, into: &mut Vec<u8>, bytes: usize) -> Result<(), Error>;

    async fn write(&self, bytes: Vec<u8>) -> Result<(), Error>;

    /// Waits for one heartbeat's interval.
    async fn tick(&self);

    /// Only the first reason counts.
    fn close(&self, reason: Error);

    async fn closed(&self) -> Error;

    async fn receive<'b>(&self, buffer: &'b mut Vec<u8>) -> Result<Frame<'b>, Error> {
        buffer.clear();
        self.read(buffer, HEADER_BYTES).await?;
        let body_bytes = Frame::body_bytes(buffer)?;
        self.read(buffer, body_bytes).await?;
        Frame::decode(buffer)
    }

    async fn send(&self, frame: Frame<'_>) -> Result<(), Error> {
        self.write(frame.encode()).await
    }

    async fn while_open<T>(&self, wait: impl Future<Output = T>) -> Result<T, Error> {
        or(async { Err(self.closed().await) }, async { Ok(wait.await) }).await
    }

    /// Runs a lane's reading and writing halves until both have stopped, and returns why.
    ///
    /// Neither is dropped when the other fails, because it may be in the middle of a commit.
    async fn run(
        &self,
        reading: impl Future<Output = Result<Infallible, Error>>,
        writing: impl Future<Output = Result<Infallible, Error>>,
        on_tick: impl Fn(),
    ) -> Error {
        let stop = |Err(reason): Result<Infallible, Error>| self.close(reason);
        let ticking = async {
            loop {
                self.tick().await;
                on_tick();
            }
        };
        or(zip(async { stop(reading.await) }, async { stop(writing.await) }), ticking).await;
        self.closed().await
    }
}
