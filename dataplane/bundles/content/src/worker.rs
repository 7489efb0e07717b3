//! Runs code that needs blocking `Read`, `Seek` and `Write` on another thread, while the shard moves the bytes.

use async_channel::{Receiver, Sender};
use penstock_api::{Content, Context, Result};
use std::io::{self, BufRead, Read, Seek, SeekFrom, Write};

/// What the other thread sends back, in the order in which it was made.
pub enum Product<M> {
    Bytes(Vec<u8>),
    Mark(M),
}

/// The content, as the other thread reads it.
pub struct Input {
    size: u64,
    position: u64,
    stretch: Vec<u8>,
    stretch_start: u64,
    ask: Box<dyn Fn(u64) -> io::Result<()> + Send>,
    answers: Receiver<Vec<u8>>,
    /// The stretch that is on its way.
    asked: Option<u64>,
}

pub struct Output<M> {
    pending: Vec<u8>,
    requests: Sender<Request<M>>,
}

/// Runs `work`, and gives what it makes to `take`. If either fails, both end.
pub async fn run<M: Send + 'static>(
    cx: &Context,
    content: &Content,
    work: impl FnOnce(Input, &mut Output<M>) -> io::Result<()> + Send + 'static,
    mut take: impl AsyncFnMut(Product<M>) -> Result<()>,
) -> Result<()> {
    let ((requests, incoming), (answer, answers)) = (async_channel::bounded(4), async_channel::unbounded());
    let asker = requests.clone();
    let ask = Box::new(move |start| asker.send_blocking(Request::Read(start)).map_err(abandoned));
    let input =
        Input { size: content.size(), position: 0, stretch: vec![], stretch_start: 0, ask, answers, asked: None };
    let mut output = Output { pending: vec![], requests };
    let serve = async move {
        while let Ok(request) = incoming.recv().await {
            match request {
                Request::Read(start) => {
                    let (mut reader, mut stretch) = (content.slice(start..start + STRETCH_BYTES).reader(), vec![]);
                    while let Some(bytes) = reader.next().await? {
                        stretch.extend_from_slice(&bytes);
                    }
                    let _ = answer.try_send(stretch);
                }
                Request::Take(product) => take(product).await?,
            }
            cx.breathe().await;
        }
        Ok(())
    };
    let worked = cx.blocking(move || work(input, &mut output).and_then(|()| output.flush()));
    let (served, worked): (Result<()>, _) = futures_lite::future::zip(serve, worked).await;
    served.and_then(|()| Ok(worked?))
}

impl BufRead for Input {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.position >= self.size {
            return Ok(&[]);
        }
        let start = self.position - self.position % STRETCH_BYTES;
        if self.stretch.is_empty() || start != self.stretch_start {
            let is_in_order = start == self.stretch_start + self.stretch.len() as u64;
            if self.asked.take_if(|asked| *asked != start).is_some() {
                self.answers.recv_blocking().map_err(abandoned)?;
            }
            if self.asked.take().is_none() {
                (self.ask)(start)?;
            }
            (self.stretch, self.stretch_start) = (self.answers.recv_blocking().map_err(abandoned)?, start);
            self.asked = Some(start + STRETCH_BYTES).filter(|next| is_in_order && *next < self.size);
            self.asked.map_or(Ok(()), &self.ask)?;
        }
        Ok(&self.stretch[(self.position - start) as usize..])
    }

    fn consume(&mut self, bytes: usize) {
        self.position += bytes as u64;
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.fill_buf()?.read(buffer)?;
        self.consume(bytes);
        Ok(bytes)
    }
}

impl Seek for Input {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or_else(|| io::Error::other("an offset lies outside the content"))?;
        Ok(self.position)
    }
}

impl<M> Output<M> {
    /// Sends a mark, after the bytes written so far.
    pub fn mark(&mut self, mark: M) -> io::Result<()> {
        self.flush()?;
        self.requests.send_blocking(Request::Take(Product::Mark(mark))).map_err(abandoned)
    }
}

impl<M> Write for Output<M> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.extend_from_slice(bytes);
        if self.pending.len() as u64 >= STRETCH_BYTES {
            self.flush()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let bytes = Product::Bytes(std::mem::take(&mut self.pending));
        self.requests.send_blocking(Request::Take(bytes)).map_err(abandoned)
    }
}

const STRETCH_BYTES: u64 = 256 << 10;

enum Request<M> {
    Read(u64),
    Take(Product<M>),
}

fn abandoned<E>(_: E) -> io::Error {
    io::Error::other("the work was abandoned")
}
