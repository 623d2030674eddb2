//! TCP sockets on whichever executor this core has.

use std::{
    io, net,
    os::fd::{AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd, RawFd},
    pin::Pin,
    task::{Context, Poll},
};

use futures_lite::{AsyncRead, AsyncWrite};
use tokio::io::{AsyncRead as _, AsyncWrite as _, ReadBuf};

use super::IS_ON_EPOLL;

pub enum Listener {
    IoUring(glommio::net::TcpListener),
    Epoll(tokio::net::TcpListener),
}

pub enum Stream {
    IoUring(glommio::net::TcpStream),
    Epoll(tokio::net::TcpStream),
}

/// For a call that is written the same for both kinds of stream.
macro_rules! on_either {
    ($stream:expr, $inner:ident => $call:expr) => {
        match $stream {
            Stream::IoUring($inner) => $call,
            Stream::Epoll($inner) => $call,
        }
    };
}

impl Listener {
    pub fn new(listener: net::TcpListener) -> io::Result<Self> {
        if IS_ON_EPOLL.get() {
            listener.set_nonblocking(true)?;
            return listener.try_into().map(Self::Epoll);
        }
        // SAFETY: the descriptor is a listening socket, and nothing else owns it.
        Ok(Self::IoUring(unsafe { FromRawFd::from_raw_fd(listener.into_raw_fd()) }))
    }

    pub async fn accept(&self) -> io::Result<Stream> {
        let stream = match self {
            Self::IoUring(listener) => Stream::IoUring(listener.accept().await?),
            Self::Epoll(listener) => Stream::Epoll(listener.accept().await?.0),
        };
        on_either!(&stream, it => it.set_nodelay(true)?);
        Ok(stream)
    }
}

impl Stream {
    /// A second descriptor of the socket, which another core can [`adopt`](Self::adopt).
    pub fn share(&self) -> io::Result<OwnedFd> {
        // SAFETY: the stream keeps its descriptor open while it is borrowed.
        unsafe { BorrowedFd::borrow_raw(self.as_raw_fd()) }.try_clone_to_owned()
    }

    pub fn adopt(socket: OwnedFd) -> io::Result<Self> {
        if IS_ON_EPOLL.get() {
            let socket = net::TcpStream::from(socket);
            socket.set_nonblocking(true)?;
            return socket.try_into().map(Self::Epoll);
        }
        // SAFETY: the descriptor is a connected socket, and nothing else owns it.
        Ok(Self::IoUring(unsafe { FromRawFd::from_raw_fd(socket.into_raw_fd()) }))
    }

    pub fn peer_addr(&self) -> io::Result<net::SocketAddr> {
        Ok(on_either!(self, it => it.peer_addr()?))
    }

    pub async fn peek(&self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(on_either!(self, it => it.peek(buffer).await?))
    }
}

impl AsRawFd for Stream {
    fn as_raw_fd(&self) -> RawFd {
        on_either!(self, it => it.as_raw_fd())
    }
}

impl AsyncRead for Stream {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        match self.get_mut() {
            Self::IoUring(stream) => Pin::new(stream).poll_read(cx, buffer),
            Self::Epoll(stream) => {
                let mut buffer = ReadBuf::new(buffer);
                Pin::new(stream).poll_read(cx, &mut buffer).map_ok(|()| buffer.filled().len())
            }
        }
    }
}

impl AsyncWrite for Stream {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        on_either!(self.get_mut(), it => Pin::new(it).poll_write(cx, bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        on_either!(self.get_mut(), it => Pin::new(it).poll_flush(cx))
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        match self.get_mut() {
            Self::IoUring(stream) => Pin::new(stream).poll_close(cx),
            Self::Epoll(stream) => Pin::new(stream).poll_shutdown(cx),
        }
    }
}
