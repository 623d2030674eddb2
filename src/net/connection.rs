//! The life of an accepted connection: TLS, its protocol, its moves between cores, and its close.

use std::{
    io,
    net::SocketAddr,
    os::fd::AsRawFd,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use bytes::BytesMut;
use futures_lite::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use futures_rustls::TlsAcceptor;
use hongbao_protocol::frame;
use hongbao_types::{Document, Refusal};

use super::{
    Local,
    affinity::Affinity,
    binary, handshake, http,
    runtime::{self, Stream},
    watch::{Deadline, Role, Watch},
};
use crate::{bus::ToCore, config::KeyDigest};

/// The first bytes of every TLS handshake. No plain request begins with them.
const TLS_START: [u8; 2] = [0x16, 0x03];

#[derive(Clone, Copy)]
pub enum Protocol {
    Binary,
    Http,
}

/// All that a connection takes to another core, besides its socket.
pub struct Connection {
    protocol: Protocol,
    pub client: SocketAddr,
    /// `None` if it cannot move, because TLS or the shadow deployment keeps its state on this core.
    pub affinity: Option<Affinity>,
    /// The key of a binary connection's hello.
    pub key: Option<KeyDigest>,
    /// What has been read of the next request.
    pub partial: BytesMut,
    /// How many more connections the process may take.
    room: Arc<AtomicUsize>,
}

impl Connection {
    pub fn new(
        protocol: Protocol,
        client: SocketAddr,
        affinity: Affinity,
        room: Arc<AtomicUsize>,
    ) -> Self {
        Self {
            protocol,
            client,
            affinity: Some(affinity),
            key: None,
            partial: BytesMut::new(),
            room,
        }
    }

    pub async fn serve(mut self, core: Local, mut stream: Stream) {
        let watch = Watch::new(&core, stream.as_raw_fd(), Role::Connection);
        let tls = core.borrow().bus.access.load().tls.clone();
        match tls {
            None => self.serve_plain(core, stream, watch).await,
            Some(tls) => {
                self.affinity = None;
                // Boxed, so that plain connections do not pay for the memory of TLS. A failed
                // handshake needs no action from us.
                _ = Box::pin(self.serve_tls(tls.into(), &core, &mut stream, &watch)).await;
                linger(stream, watch).await;
            }
        }
    }

    async fn serve_plain(mut self, core: Local, mut stream: Stream, watch: Watch) {
        while let Some(destination) = self.speak(&core, &mut stream, &watch).await {
            // Without a spare descriptor, the connection stays here.
            let Ok(socket) = stream.share() else {
                self.affinity = None;
                continue;
            };
            drop(watch);
            metrics::counter!("hongbao_connections_moved_total").increment(1);
            let arrival = Box::new(Moving { connection: self, socket });
            return core.borrow().bus.cores[destination].send(ToCore::Connection(arrival));
        }
        linger(stream, watch).await;
    }

    /// Returns when the connection has ended, or with the core that it should move to. Every request
    /// that was read in full has then been answered.
    async fn speak(
        &mut self,
        core: &Local,
        stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
        watch: &Watch,
    ) -> Option<usize> {
        match self.protocol {
            Protocol::Binary => binary::serve(core, stream, watch, self).await,
            Protocol::Http => http::serve(core, stream, watch, self).await,
        }
    }

    async fn serve_tls(
        &mut self,
        acceptor: TlsAcceptor,
        core: &Local,
        stream: &mut Stream,
        watch: &Watch,
    ) -> io::Result<()> {
        watch.allow(Deadline::Receiving);
        let mut start = [0; TLS_START.len()];
        let arrived = stream.peek(&mut start).await?;
        if !TLS_START.starts_with(&start[..arrived]) {
            return stream.write_all(&self.protocol.demand_tls()).await;
        }
        let mut stream = handshake::accept(acceptor, stream).await?;
        watch.allow(Deadline::Stalled);
        self.speak(core, &mut stream, watch).await;
        watch.allow(Deadline::Closing);
        stream.close().await
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.room.fetch_add(1, Relaxed);
    }
}

/// A connection on its way to another core.
pub struct Moving {
    connection: Connection,
    socket: std::os::fd::OwnedFd,
}

impl Moving {
    pub fn resume(self, core: Local) {
        // If the kernel has no room for it, it closes. It has no request in flight.
        let Ok(stream) = Stream::adopt(self.socket) else { return };
        let watch = Watch::new(&core, stream.as_raw_fd(), Role::Connection);
        watch.allow(Deadline::Idle);
        runtime::detach(self.connection.serve_plain(core, stream, watch));
    }
}

impl Protocol {
    /// Tells a client that speaks plain text why it gets nothing, in a form that it can read.
    fn demand_tls(self) -> BytesMut {
        let mut out = BytesMut::new();
        match self {
            Self::Binary => {
                let remedy =
                    "this port speaks TLS; give the client a CA file (HONGBAO_TLS_CA_FILE)";
                frame::put_reply(&mut out, 0, &Refusal::invalid(remedy).into());
            }
            Self::Http => {
                let problem = Document::from(Refusal::invalid("this port speaks TLS; use https"));
                let head = format!(
                    "HTTP/1.1 400 Bad Request\r\ncontent-type: application/problem+json\r\n\
                     content-length: {}\r\nconnection: close\r\n\r\n",
                    problem.body.len()
                );
                out.extend_from_slice(&[head.as_bytes(), &problem.body].concat());
            }
        }
        out
    }
}

/// Reads until the client closes too. Closing a socket that has unread input resets the connection,
/// and the client may then lose our last answers.
async fn linger(mut stream: Stream, watch: Watch) {
    watch.allow(Deadline::Closing);
    if stream.close().await.is_ok() {
        let mut discarded = vec![0; 16 << 10];
        while stream.read(&mut discarded).await.is_ok_and(|read| read > 0) && !watch.is_overdue() {}
    }
    // A watch must end before its socket closes.
    drop(watch);
}
