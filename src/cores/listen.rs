//! Binds the SO_REUSEPORT listeners, and accepts from them.

use std::{
    io,
    net::{SocketAddr, TcpListener, ToSocketAddrs},
    os::fd::AsRawFd,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use futures_lite::{AsyncReadExt, AsyncWriteExt};
use socket2::{Domain, Socket, Type};

use super::{
    Local,
    runtime::{self, Listener, Stream},
    watch::{Patience, Role, Watch},
};

/// A killed daemon's listeners outlive it for a moment, while the kernel tears down its rings.
const BIND_PATIENCE: Duration = Duration::from_secs(3);
const BACKLOG: i32 = 4_096;

/// A listener that shares its port with nobody.
pub fn bind_alone(address: &str) -> Result<TcpListener> {
    let resolved = address.to_socket_addrs().ok().and_then(|mut found| found.next());
    let resolved = resolved.with_context(|| format!("`{address}` is not a HOST:PORT"))?;
    let start = Instant::now();
    loop {
        match bind(resolved, false).and_then(listen) {
            Err(error)
                if error.kind() == io::ErrorKind::AddrInUse && start.elapsed() < BIND_PATIENCE =>
            {
                thread::sleep(Duration::from_millis(10));
            }
            result => return result.with_context(|| format!("cannot listen on {address}")),
        }
    }
}

/// One listener for each core. SO_REUSEPORT would share the port with an unrelated daemon in
/// silence, so it is first bound without.
pub fn bind_shared(address: &str, cores: usize) -> Result<Vec<TcpListener>> {
    let resolved = bind_alone(address)?.local_addr()?;
    let listeners = (0..cores).map(|_| bind(resolved, true).and_then(listen));
    listeners.collect::<io::Result<_>>().with_context(|| format!("cannot listen on {address}"))
}

fn bind(address: SocketAddr, is_shared: bool) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    socket.set_reuse_port(is_shared)?;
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
    serve: impl AsyncFn(&Local, &mut Stream, &Watch) + Copy + 'static,
) {
    let fd = listener.as_raw_fd();
    let listener = Listener::new(listener);
    let _listening = Watch::new(&core, fd, Role::Listener);
    while !core.borrow().is_draining {
        let Ok(mut stream) = listener.accept().await else {
            // Out of descriptors, most likely: trying again at once would spin.
            runtime::sleep(Duration::from_millis(20)).await;
            continue;
        };
        if room.fetch_update(Relaxed, Relaxed, |room| room.checked_sub(1)).is_err() {
            metrics::counter!("hongbao_connections_refused_total").increment(1);
            continue;
        }
        let (core, room) = (core.clone(), room.clone());
        runtime::detach(async move {
            let watch = Watch::new(&core, stream.as_raw_fd(), Role::Connection);
            serve(&core, &mut stream, &watch).await;
            linger(&mut stream, &watch).await;
            drop(watch);
            room.fetch_add(1, Relaxed);
        });
    }
}

/// Closing with input unread resets the connection, and the client may then lose our last answers.
async fn linger(stream: &mut Stream, watch: &Watch) {
    watch.allow(Patience::Closing);
    if stream.close().await.is_ok() {
        let mut discarded = vec![0; 16 << 10];
        while stream.read(&mut discarded).await.is_ok_and(|read| read > 0) && !watch.is_overdue() {}
    }
}
