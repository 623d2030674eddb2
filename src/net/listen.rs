//! Binds the SO_REUSEPORT listeners, and accepts from them.

use std::{
    io,
    net::{SocketAddr, TcpListener},
    os::fd::AsRawFd,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use socket2::{Domain, Socket, Type};

use super::{
    Local,
    affinity::Affinity,
    connection::{Connection, Protocol},
    runtime::{self, Listener},
    watch::{Deadline, Role, Watch},
};

/// A killed daemon's listeners outlive it for a moment, while the kernel tears down its rings.
const BIND_PATIENCE: Duration = Duration::from_secs(3);
const BACKLOG: i32 = 4_096;

/// A listener that shares its port with nobody.
pub fn bind_alone(address: SocketAddr) -> Result<TcpListener> {
    let start = Instant::now();
    loop {
        match bind(address, false).and_then(listen) {
            Err(error)
                if error.kind() == io::ErrorKind::AddrInUse && start.elapsed() < BIND_PATIENCE =>
            {
                thread::sleep(Duration::from_millis(10));
            }
            result => return result.with_context(|| format!("cannot listen on {address}")),
        }
    }
}

/// One listener for each core. With SO_REUSEPORT, binding succeeds even if another daemon has the
/// port. So the port is first bound without it, to find that out.
pub fn bind_shared(address: SocketAddr, cores: usize) -> Result<Vec<TcpListener>> {
    let resolved = bind_alone(address)?.local_addr()?;
    let listeners = (0..cores).map(|_| bind(resolved, true).and_then(listen));
    listeners.collect::<io::Result<_>>().with_context(|| format!("cannot listen on {address}"))
}

fn bind(address: SocketAddr, is_shared: bool) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    socket.set_reuse_port(is_shared)?;
    // Accepted sockets inherit this time-out. It ends a write to a client that has vanished or does
    // not read, and frees the kernel's buffers after we close such a socket.
    socket.set_tcp_user_timeout(Some(Duration::from_secs(Deadline::Stalled as u64)))?;
    socket.bind(&address.into())?;
    Ok(socket)
}

fn listen(socket: Socket) -> io::Result<TcpListener> {
    socket.listen(BACKLOG)?;
    Ok(socket.into())
}

pub async fn accept(
    core: Local,
    listener: TcpListener,
    room: Arc<AtomicUsize>,
    protocol: Protocol,
) {
    let fd = listener.as_raw_fd();
    let listener = Listener::new(listener).expect("a new executor has room for a listener");
    let _listening = Watch::new(&core, fd, Role::Listener);
    while !core.borrow().is_draining {
        let Ok(stream) = listener.accept().await else {
            // Out of descriptors, most likely: trying again at once would spin.
            runtime::sleep(Duration::from_millis(20)).await;
            continue;
        };
        // It fails if the client has already gone.
        let Ok(client) = stream.peer_addr() else { continue };
        if room.fetch_update(Relaxed, Relaxed, |room| room.checked_sub(1)).is_err() {
            metrics::counter!("hongbao_connections_refused_total").increment(1);
            continue;
        }
        let affinity = Affinity::new(core.borrow().index.into());
        let connection = Connection::new(protocol, client, affinity, room.clone());
        runtime::detach(connection.serve(core.clone(), stream));
    }
}
