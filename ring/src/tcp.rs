//! TCP on the ring. Streams speak tokio's I/O traits, which need no tokio runtime, so hyper and rustls run on them.

use crate::driver::{self, Kind, Operation};
use io_uring::{opcode, types};
use socket2::{Domain, Socket, TcpKeepalive, Type};
use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::net::{Shutdown, SocketAddr};
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use tokio::io::{AsyncBufRead, AsyncRead, AsyncWrite, ReadBuf};

/// A listening socket. Dropping an `accept` loses no connection.
pub struct Listener {
    socket: Rc<Socket>,
    accepting: Option<Operation<Rc<Socket>>>,
}

impl Listener {
    /// Takes a socket that already listens.
    pub fn new(socket: Socket) -> Listener {
        Listener { socket: Rc::new(socket), accepting: None }
    }

    /// The socket can go to any thread before it becomes a [`Stream`].
    pub async fn accept(&mut self) -> io::Result<Socket> {
        let accepting = self.accepting.get_or_insert_with(|| {
            let entry = opcode::Accept::new(fd(&self.socket), std::ptr::null_mut(), std::ptr::null_mut());
            // SAFETY: the entry names only the socket, which is held.
            unsafe { Operation::start(Kind::ACCEPT, entry.flags(libc::SOCK_CLOEXEC).build(), self.socket.clone()) }
        });
        let accepted = accepting.await.0;
        self.accepting = None;
        // SAFETY: the kernel has just made this descriptor for us.
        Ok(unsafe { Socket::from_raw_fd(accepted? as RawFd) })
    }
}

/// A connection. Written bytes are sent in the background, even after a drop, as a kernel's socket buffer does.
pub struct Stream {
    socket: Rc<Socket>,
    peer: SocketAddr,
    received: Vec<u8>,
    consumed: usize,
    receiving: Option<Transfer>,
    unsent: Vec<u8>,
    sending: Option<Transfer>,
}

type Transfer = Operation<(Rc<Socket>, Vec<u8>)>;

impl Stream {
    pub async fn connect(address: SocketAddr) -> io::Result<Stream> {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        let held = Rc::new((socket, socket2::SockAddr::from(address)));
        let entry = opcode::Connect::new(fd(&held.0), held.1.as_ptr().cast(), held.1.len()).build();
        // SAFETY: the socket and the address are behind a held `Rc`.
        let (connected, held) = unsafe { Operation::start(Kind::RECEIVE, entry, held) }.await;
        connected?;
        Stream::new(Rc::into_inner(held).expect("never cloned").0)
    }

    pub fn peer(&self) -> SocketAddr {
        self.peer
    }

    pub fn socket(&self) -> &Socket {
        &self.socket
    }

    /// Waits until the kernel has taken every byte written so far, and reports a failure to send them.
    pub async fn sent(&mut self) -> io::Result<()> {
        poll_fn(|cx| self.poll_sent(cx)).await
    }

    /// How much the kernel has taken that the peer has yet to acknowledge. It fails if the peer never will.
    pub fn unacknowledged_bytes(&self) -> io::Result<usize> {
        let mut bytes: libc::c_int = 0;
        // SAFETY: this request writes one integer.
        if unsafe { libc::ioctl(self.socket.as_raw_fd(), libc::TIOCOUTQ, &mut bytes) } < 0 {
            return Err(io::Error::last_os_error());
        }
        if bytes > 0 && self.socket.peer_addr().is_err() {
            return Err(io::ErrorKind::ConnectionReset.into());
        }
        Ok(bytes as usize)
    }

    /// Takes a socket that is connected.
    pub fn new(socket: Socket) -> io::Result<Stream> {
        let peer = socket.peer_addr()?.as_socket().ok_or(io::ErrorKind::Unsupported)?;
        socket.set_tcp_nodelay(true)?;
        // Without these, a peer that vanishes or stops reading would hold the socket and its buffers for ever.
        socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(PEER_SILENCE / 2).with_interval(PEER_SILENCE / 8))?;
        socket.set_tcp_user_timeout(Some(PEER_SILENCE))?;
        let peer = SocketAddr::new(peer.ip().to_canonical(), peer.port());
        let socket = Rc::new(socket);
        Ok(Stream { socket, peer, received: vec![], consumed: 0, receiving: None, unsent: vec![], sending: None })
    }

    fn start_receiving(&mut self) -> Transfer {
        let mut buffer = std::mem::take(&mut self.received);
        // A buffer that came back full means that more is waiting, so the next is larger.
        let streaming = buffer.len() == buffer.capacity();
        if streaming && buffer.capacity() < MAX_BUFFER_BYTES {
            buffer = Vec::with_capacity((buffer.capacity() * 4).max(MIN_BUFFER_BYTES));
        }
        buffer.clear();
        self.consumed = 0;
        let entry = opcode::Recv::new(fd(&self.socket), buffer.as_mut_ptr(), buffer.capacity() as u32);
        // Otherwise the socket was emptied just now, and trying it at once would nearly always be in vain.
        let entry = entry.ioprio(if !streaming && driver::polls_first() { POLL_FIRST } else { 0 }).build();
        // SAFETY: the socket and the buffer, whose room is on the heap, are held.
        unsafe { Operation::start(Kind::RECEIVE, entry, (self.socket.clone(), buffer)) }
    }

    /// Ready once the send in flight, if any, has finished.
    fn poll_idle(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Some(sending) = &mut self.sending else { return Poll::Ready(Ok(())) };
        let (sent, (_, mut buffer)) = ready!(Pin::new(sending).poll(cx));
        self.sending = None;
        buffer.drain(..sent?);
        buffer.append(&mut self.unsent);
        self.unsent = buffer;
        Poll::Ready(Ok(()))
    }

    /// Ready once the ring has all that was written.
    fn poll_started(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if !self.unsent.is_empty() {
            ready!(self.poll_idle(cx))?;
            let buffer = std::mem::take(&mut self.unsent);
            let entry = opcode::Send::new(fd(&self.socket), buffer.as_ptr(), buffer.len() as u32);
            let entry = entry.flags(libc::MSG_WAITALL | libc::MSG_NOSIGNAL).build();
            // SAFETY: the socket and the buffer, whose bytes are on the heap, are held.
            self.sending = Some(unsafe { Operation::start(Kind::SEND, entry, (self.socket.clone(), buffer)) });
        }
        Poll::Ready(Ok(()))
    }

    fn poll_sent(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while self.sending.is_some() || !self.unsent.is_empty() {
            ready!(self.poll_started(cx))?;
            ready!(self.poll_idle(cx))?;
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncBufRead for Stream {
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        let this = self.get_mut();
        if this.consumed == this.received.len() {
            let mut receiving = this.receiving.take().unwrap_or_else(|| this.start_receiving());
            let Poll::Ready((length, (_, mut buffer))) = Pin::new(&mut receiving).poll(cx) else {
                this.receiving = Some(receiving);
                return Poll::Pending;
            };
            // SAFETY: the kernel has filled that many bytes of the buffer's room.
            unsafe { buffer.set_len(length?) };
            this.received = buffer;
        }
        Poll::Ready(Ok(&this.received[this.consumed..]))
    }

    fn consume(mut self: Pin<&mut Self>, length: usize) {
        self.consumed += length;
    }
}

impl AsyncRead for Stream {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let received = ready!(self.as_mut().poll_fill_buf(cx))?;
        let length = received.len().min(into.remaining());
        into.put_slice(&received[..length]);
        self.consume(length);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Stream {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        if let Poll::Ready(idle) = self.poll_idle(cx) {
            idle?;
        }
        if self.unsent.len() >= MAX_BUFFER_BYTES {
            ready!(self.poll_started(cx))?;
        }
        let before = self.unsent.len();
        for part in parts {
            let room = MAX_BUFFER_BYTES - self.unsent.len();
            self.unsent.extend_from_slice(&part[..part.len().min(room)]);
        }
        Poll::Ready(Ok(self.unsent.len() - before))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_started(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_sent(cx))?;
        Poll::Ready(match self.socket.shutdown(Shutdown::Write) {
            Err(error) if error.kind() == io::ErrorKind::NotConnected => Ok(()),
            other => other,
        })
    }
}

const POLL_FIRST: u16 = 1;
const MIN_BUFFER_BYTES: usize = 4 << 10;
const MAX_BUFFER_BYTES: usize = 256 << 10;
const PEER_SILENCE: Duration = Duration::from_secs(240);

fn fd(socket: &Socket) -> types::Fd {
    types::Fd(socket.as_raw_fd())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::block_on;
    use std::io::{Read, Write};
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    #[test]
    fn echoes_more_than_its_buffers_hold() {
        let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let address = server.local_addr().unwrap();
        let message: Vec<u8> = (0..3_000_000u32).map(|n| (n % 251) as u8).collect();
        let sent = message.clone();
        let client = std::thread::spawn(move || {
            let mut stream = std::net::TcpStream::connect(address).unwrap();
            stream.write_all(&sent).unwrap();
            stream.shutdown(Shutdown::Write).unwrap();
            let mut echo = vec![];
            stream.read_to_end(&mut echo).unwrap();
            echo
        });
        block_on(async {
            let mut stream = Stream::new(Listener::new(server.into()).accept().await.unwrap()).unwrap();
            let mut received = vec![];
            stream.read_to_end(&mut received).await.unwrap();
            stream.write_all(&received).await.unwrap();
            stream.shutdown().await.unwrap();
        });
        assert!(client.join().unwrap() == message);
    }

    #[test]
    fn a_dropped_stream_closes_although_it_was_receiving() {
        let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let mut stream = block_on(Stream::connect(server.local_addr().unwrap())).unwrap();
        let cx = &mut Context::from_waker(std::task::Waker::noop());
        assert!(Pin::new(&mut stream).poll_fill_buf(cx).is_pending());
        crate::turn();
        drop(stream);
        crate::wait(Duration::from_secs(1));
        crate::wait(Duration::from_millis(10));
        let (mut peer, _) = server.accept().unwrap();
        peer.set_read_timeout(Some(Duration::from_secs(10))).unwrap();
        assert_eq!(peer.read(&mut [0; 1]).unwrap(), 0);
    }
}
