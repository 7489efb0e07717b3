//! UDP: the ring reports that datagrams wait, and one `recvmmsg` takes a batch of them.

use crate::driver::{Kind, Operation};
use io_uring::{opcode, types};
use socket2::{SockAddr, SockAddrStorage, Socket};
use std::io;
use std::net::SocketAddr;
use std::os::fd::AsRawFd;
use std::rc::Rc;

/// The receiving side of a bound socket.
pub struct Receiver {
    socket: Rc<Socket>,
    slot_bytes: usize,
    slots: Vec<u8>,
}

pub struct Datagram<'a> {
    pub sender: SocketAddr,
    pub bytes: &'a [u8],
    /// It was longer than the receiver's limit, and `bytes` is only its start.
    pub truncated: bool,
}

/// The kernel's count of the datagrams that it has dropped because a socket's buffer was full.
pub struct Drops(Rc<Socket>);

impl Receiver {
    /// The most datagrams in a batch.
    pub const BATCH: usize = BATCH;

    pub fn new(socket: Socket, max_datagram_bytes: usize) -> Receiver {
        let slot_bytes = max_datagram_bytes.clamp(1, 1 << 16);
        Receiver { socket: Rc::new(socket), slot_bytes, slots: vec![0; slot_bytes * BATCH] }
    }

    /// Waits until a datagram has arrived.
    pub async fn readable(&self) -> io::Result<()> {
        let entry = opcode::PollAdd::new(types::Fd(self.socket.as_raw_fd()), libc::POLLIN as u32).build();
        // SAFETY: the entry names only the socket, which is held.
        unsafe { Operation::start(Kind::RECEIVE, entry, self.socket.clone()) }.await.0.map(drop)
    }

    /// Takes a batch of the datagrams that have arrived, which may be empty.
    pub fn take(&mut self) -> io::Result<Vec<Datagram<'_>>> {
        let mut senders: [SockAddrStorage; BATCH] = std::array::from_fn(|_| SockAddrStorage::zeroed());
        let slot = |slot: &mut [u8]| libc::iovec { iov_base: slot.as_mut_ptr().cast(), iov_len: slot.len() };
        let mut vectors: Vec<libc::iovec> = self.slots.chunks_mut(self.slot_bytes).map(slot).collect();
        // SAFETY: all zeros is a valid, empty message header.
        let mut headers: [libc::mmsghdr; BATCH] = unsafe { std::mem::zeroed() };
        for ((header, sender), vector) in headers.iter_mut().zip(&mut senders).zip(&mut vectors) {
            header.msg_hdr.msg_namelen = sender.size_of();
            header.msg_hdr.msg_name = std::ptr::from_mut(sender).cast();
            header.msg_hdr.msg_iov = vector;
            header.msg_hdr.msg_iovlen = 1;
        }
        let (socket, no_limit) = (self.socket.as_raw_fd(), std::ptr::null_mut());
        // SAFETY: every header points at an address and a slot of the stated sizes, which outlive the call.
        let count = unsafe { libc::recvmmsg(socket, headers.as_mut_ptr(), BATCH as u32, libc::MSG_DONTWAIT, no_limit) };
        let Ok(count) = usize::try_from(count) else {
            let error = io::Error::last_os_error();
            let passing = matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted);
            return if passing { Ok(vec![]) } else { Err(error) };
        };
        let received = headers[..count].iter().zip(senders).zip(self.slots.chunks(self.slot_bytes));
        let datagrams = received.filter_map(|((header, sender), slot)| {
            // SAFETY: the kernel wrote an address of this length.
            let sender = unsafe { SockAddr::new(sender, header.msg_hdr.msg_namelen) }.as_socket()?;
            Some(Datagram {
                sender: SocketAddr::new(sender.ip().to_canonical(), sender.port()),
                bytes: &slot[..header.msg_len as usize],
                truncated: header.msg_hdr.msg_flags & libc::MSG_TRUNC != 0,
            })
        });
        Ok(datagrams.collect())
    }

    pub fn drops(&self) -> Drops {
        Drops(self.socket.clone())
    }
}

impl Drops {
    /// It wraps around.
    pub fn count(&self) -> u32 {
        const DROPS: usize = 8;
        let mut counters = [0u32; DROPS + 1];
        let mut length = size_of_val(&counters) as libc::socklen_t;
        let (socket, into) = (self.0.as_raw_fd(), counters.as_mut_ptr().cast());
        // SAFETY: the kernel writes at most `length` bytes. If it fails, the counter stays zero.
        unsafe { libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_MEMINFO, into, &mut length) };
        counters[DROPS]
    }
}

const BATCH: usize = 64;

#[cfg(test)]
mod tests {
    use super::*;
    use std::net::UdpSocket;

    #[test]
    fn takes_a_batch_and_counts_what_overflowed() {
        let server = UdpSocket::bind("127.0.0.1:0").unwrap();
        let client = UdpSocket::bind("127.0.0.1:0").unwrap();
        client.connect(server.local_addr().unwrap()).unwrap();
        let socket = Socket::from(server);
        socket.set_recv_buffer_size(4096).unwrap();
        let mut receiver = Receiver::new(socket, 4);
        for _ in 0..50 {
            client.send(b"abcdef").unwrap();
        }
        crate::block_on(receiver.readable()).unwrap();
        let dropped = receiver.drops().count() as usize;
        let batch = receiver.take().unwrap();
        assert!(dropped > 0 && batch.len() + dropped == 50);
        assert_eq!((batch[0].bytes, batch[0].truncated), (&b"abcd"[..], true));
        assert_eq!(batch[0].sender, client.local_addr().unwrap());
    }
}
