//! A TCP proxy in front of MySQL that delays, stalls and cuts connections, at a COMMIT if asked.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Weak};
use std::thread;
use std::time::Duration;

use super::eventually;

const HEADER_BYTES: usize = 4;
/// The packet `COM_QUIT`.
const QUIT: [u8; 5] = [1, 0, 0, 0, 1];
/// The needle for any commit of pages to a SET: the start of its outbox row's list of pages.
pub const PAGE_COMMIT: &str = ",'[[";
/// How the daemon commits one small page. The procedure ends with the COMMIT.
const CALL: &[u8] = b"\x03CALL ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommitFault {
    /// The server gets all but the statement that commits, and then the connection closes.
    CutBefore,
    /// The server commits, and the connection closes in place of the reply.
    CutAfter,
    /// The request with the COMMIT waits until the trap is dropped, and then arrives even if its sender has gone.
    Hold,
}

/// Understands plain-text connections only.
pub struct Proxy {
    address: SocketAddr,
    shared: Arc<Shared>,
}

/// A fault that waits for one commit. Dropping it disarms it, or releases what it holds.
pub struct Trap {
    armed: Arc<Armed>,
    shared: Arc<Shared>,
}

struct Armed {
    needle: String,
    fault: CommitFault,
    is_sprung: AtomicBool,
    is_released: AtomicBool,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    delay: Duration,
    is_stalled: bool,
    is_down: bool,
    is_dropped: bool,
    traps: Vec<Arc<Armed>>,
    links: Vec<Weak<Link>>,
}

struct Link {
    client: TcpStream,
    server: TcpStream,
    drops_replies: AtomicBool,
    was_trapped: AtomicBool,
}

impl Proxy {
    pub fn to(server_port: u16) -> Self {
        Self::at(Ipv4Addr::LOCALHOST, server_port)
    }

    /// Listens at `ip`, for a server on loopback.
    pub fn at(ip: Ipv4Addr, server_port: u16) -> Self {
        let listener = TcpListener::bind((ip, 0)).unwrap();
        let proxy = Self { address: listener.local_addr().unwrap(), shared: Arc::default() };
        let shared = proxy.shared.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !shared.state().is_dropped) {
                // Failing closes the client's connection, as a server that is down would.
                shared.connect(client, server_port).ok();
            }
        });
        proxy
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// Adds this much to every round trip.
    pub fn set_delay(&self, delay: Duration) {
        self.shared.state().delay = delay;
    }

    /// While stalled, connections stay open and nothing passes either way.
    pub fn set_stalled(&self, is_stalled: bool) {
        self.shared.change(|state| state.is_stalled = is_stalled);
    }

    /// While down, every connection is closed.
    pub fn set_down(&self, is_down: bool) {
        self.shared.state().is_down = is_down;
        if is_down {
            self.cut_all();
        }
    }

    pub fn cut_all(&self) {
        self.shared
            .state()
            .links
            .drain(..)
            .filter_map(|link| link.upgrade())
            .for_each(|link| link.cut());
    }

    /// Arms `fault` for the next transaction whose SQL contains `needle`, such as a table's name or a user's.
    #[must_use]
    pub fn at_commit(&self, needle: &str, fault: CommitFault) -> Trap {
        let armed = Arc::new(Armed {
            needle: needle.into(),
            fault,
            is_sprung: false.into(),
            is_released: false.into(),
        });
        self.shared.state().traps.push(armed.clone());
        Trap { armed, shared: self.shared.clone() }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.state().is_dropped = true;
        self.set_stalled(false);
        self.cut_all();
        // Wakes the listening thread, so that it ends.
        TcpStream::connect(self.address).ok();
    }
}

impl Trap {
    pub fn is_sprung(&self) -> bool {
        self.armed.is_sprung.load(SeqCst)
    }

    #[track_caller]
    pub fn await_sprung(&self) {
        eventually(&format!("a commit with {:?} in it", self.armed.needle), || self.is_sprung());
    }
}

impl Drop for Trap {
    fn drop(&mut self) {
        self.shared.change(|state| {
            state.traps.retain(|armed| !Arc::ptr_eq(armed, &self.armed));
            self.armed.is_released.store(true, SeqCst);
        });
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state());
        self.changed.notify_all();
    }

    fn wait_while(&self, mut condition: impl FnMut(&State) -> bool) {
        drop(self.changed.wait_while(self.state(), |state| condition(state)).unwrap());
    }

    fn connect(self: &Arc<Self>, client: TcpStream, server_port: u16) -> io::Result<()> {
        let server = TcpStream::connect(("127.0.0.1", server_port))?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let link = Arc::new(Link {
            client,
            server,
            drops_replies: false.into(),
            was_trapped: false.into(),
        });
        let mut state = self.state();
        if state.is_down {
            return Ok(());
        }
        state.links.retain(|link| link.strong_count() > 0);
        state.links.push(Arc::downgrade(&link));

        let (shared, requests) = (self.clone(), link.clone());
        thread::spawn(move || {
            shared.pass_requests(&requests).ok();
            // The server finishes what it was sent, and then closes its side. OceanBase drops a
            // script when it sees the connection end, so a late commit is followed by a goodbye.
            match requests.was_trapped.load(SeqCst) {
                true => (&requests.server).write_all(&QUIT).ok(),
                false => requests.server.shutdown(Shutdown::Write).ok(),
            }
        });
        let shared = self.clone();
        thread::spawn(move || {
            shared.pass_replies(&link).ok();
            link.cut();
        });
        Ok(())
    }

    fn pass_requests(&self, link: &Link) -> io::Result<()> {
        let mut matched = Vec::new();
        loop {
            let mut packet = read_packet(&link.client)?;
            let delay = self.state().delay;
            thread::sleep(delay);
            self.wait_while(|state| state.is_stalled);
            let trap = self.spring_trap(&packet, &mut matched);
            link.was_trapped.store(trap.is_some(), SeqCst);
            match trap {
                None => {}
                Some(trap) if trap.fault == CommitFault::Hold => {
                    self.wait_while(|_| !trap.is_released.load(SeqCst))
                }
                Some(trap) => {
                    if trap.fault == CommitFault::CutBefore {
                        let at = commit_offset(&packet).expect("traps spring at a commit");
                        packet[at..].fill(b' ');
                        packet[at..at + 4].copy_from_slice(b"DO 0");
                    }
                    link.drops_replies.store(true, SeqCst);
                    return (&link.server).write_all(&packet);
                }
            }
            (&link.server).write_all(&packet)?;
        }
    }

    /// `matched` holds the traps whose needles this connection has sent since its last COMMIT.
    fn spring_trap(&self, packet: &[u8], matched: &mut Vec<Arc<Armed>>) -> Option<Arc<Armed>> {
        let is_waiting =
            |trap: &Armed| !trap.is_sprung.load(SeqCst) && !trap.is_released.load(SeqCst);
        let state = self.state();
        let is_in_packet = |trap: &Armed| String::from_utf8_lossy(packet).contains(&trap.needle);
        matched.extend(
            state.traps.iter().filter(|trap| is_waiting(trap) && is_in_packet(trap)).cloned(),
        );
        commit_offset(packet)?;
        let trap = matched.drain(..).find(|trap| is_waiting(trap))?;
        trap.is_sprung.store(true, SeqCst);
        Some(trap)
    }

    fn pass_replies(&self, link: &Link) -> io::Result<()> {
        let mut buffer = vec![0; 64 * 1024];
        loop {
            let length = (&link.server).read(&mut buffer)?;
            self.wait_while(|state| state.is_stalled);
            if length == 0 {
                return Ok(());
            }
            // A failed write must not cut the server off in the middle of a late commit.
            if !link.drops_replies.load(SeqCst)
                && (&link.client).write_all(&buffer[..length]).is_err()
            {
                link.drops_replies.store(true, SeqCst);
            }
        }
    }
}

impl Link {
    fn cut(&self) {
        for stream in [&self.client, &self.server] {
            // It may be closed already.
            stream.shutdown(Shutdown::Both).ok();
        }
    }
}

/// One packet of MySQL's protocol, with its header: three bytes of length and a sequence number.
fn read_packet(mut stream: &TcpStream) -> io::Result<Vec<u8>> {
    let mut packet = vec![0; HEADER_BYTES];
    stream.read_exact(&mut packet)?;
    let length = u32::from_le_bytes([packet[0], packet[1], packet[2], 0]);
    packet.resize(HEADER_BYTES + length as usize, 0);
    stream.read_exact(&mut packet[HEADER_BYTES..])?;
    Ok(packet)
}

/// Where the statement that commits begins, if the packet ends with one.
fn commit_offset(packet: &[u8]) -> Option<usize> {
    if packet[HEADER_BYTES..].starts_with(CALL) {
        return Some(HEADER_BYTES + 1);
    }
    let sql = packet.trim_ascii_end();
    Some(sql.strip_suffix(b";").unwrap_or(sql).strip_suffix(b"COMMIT")?.len())
}
