//! Hosts in network namespaces, joined by a router that loses and delays packets on command.
//!
//! A host's only link is a TUN device whose other end this process holds. So no packet can reach the
//! machine's own network, and the namespaces end with the process.

use std::collections::HashMap;
use std::ffi::c_int;
use std::fs::File;
use std::io::{Read, Write};
use std::net::Ipv4Addr;
use std::os::fd::AsFd;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};
use std::{fs, panic, thread};

use rustix::ioctl::{Opcode, Updater, ioctl, opcode};
use rustix::thread::{LinkNameSpaceType, UnshareFlags, move_into_link_name_space, unshare_unsafe};

use crate::support::run;

const LINK: &str = "eth0";
/// Large packets keep the router cheap.
const MTU: usize = 32_000;
const DELAYED_PACKETS_MAX: usize = 4_096;

pub struct Host {
    pub ip: Ipv4Addr,
    namespace: Option<File>,
}

/// What happens to the packets from one host to another.
#[derive(Clone, Copy, Debug)]
pub enum Harm {
    /// This fraction of them.
    Lose(f64),
    /// By between half of this and all of it.
    Delay(Duration),
}

/// From, and to.
pub type Path = (Ipv4Addr, Ipv4Addr);

#[derive(Default)]
pub struct Network {
    links: Mutex<HashMap<Ipv4Addr, Arc<File>>>,
    harms: Mutex<HashMap<Path, Harm>>,
    packets_harmed: AtomicU64,
}

impl Host {
    /// The namespace that the caller is in.
    pub const LOCAL: Self = Self { ip: Ipv4Addr::LOCALHOST, namespace: None };

    /// The sockets, threads and processes that `work` makes stay on this host.
    pub fn enter<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        on_a_thread(|| {
            if let Some(namespace) = &self.namespace {
                move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network))
                    .unwrap();
            }
            work()
        })
    }
}

impl Network {
    /// Moves the calling thread, and all that it starts from now on, to the first host.
    pub fn start() -> Arc<Self> {
        assert_eq!(
            devices(),
            ["lo"],
            "run it under `unshare --net`, as `make faults-network` does"
        );
        let network = Arc::new(Self::default());
        network.move_to_new_host();
        network
    }

    pub fn add_host(self: &Arc<Self>) -> Host {
        on_a_thread(|| self.move_to_new_host())
    }

    pub fn harm(&self, paths: impl IntoIterator<Item = Path>, harm: Harm) {
        self.harms.lock().unwrap().extend(paths.into_iter().map(|path| (path, harm)));
    }

    /// Returns the number of packets that were lost or delayed since the last mending.
    pub fn mend(&self) -> u64 {
        self.harms.lock().unwrap().clear();
        self.packets_harmed.swap(0, SeqCst)
    }

    fn move_to_new_host(self: &Arc<Self>) -> Host {
        // SAFETY: only unsharing the file descriptor table is unsafe.
        unsafe { unshare_unsafe(UnshareFlags::NEWNET) }.unwrap();
        let link = Arc::new(open_tun());
        assert_eq!(devices(), ["lo", LINK], "a host must have no other way out");

        let mut links = self.links.lock().unwrap();
        // The range that is set aside for testing networks.
        let ip = Ipv4Addr::new(198, 18, 0, links.len() as u8 + 1);
        for arguments in [
            "link set lo up".into(),
            format!("address add {ip}/24 dev {LINK}"),
            format!("link set {LINK} mtu {MTU} txqueuelen 10000 up"),
        ] {
            let mut command = Command::new("ip");
            command.args(arguments.split(' '));
            run(command).success();
        }
        links.insert(ip, link.clone());
        let network = self.clone();
        thread::spawn(move || network.route(ip, &link));
        Host { ip, namespace: Some(File::open("/proc/thread-self/ns/net").unwrap()) }
    }

    fn route(&self, from: Ipv4Addr, mut link: &File) {
        let (delay, delayed) =
            mpsc::sync_channel::<(Instant, Arc<File>, Vec<u8>)>(DELAYED_PACKETS_MAX);
        thread::spawn(move || {
            for (due, onward, packet) in delayed {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                (&*onward).write_all(&packet).unwrap();
            }
        });
        let mut buffer = vec![0; MTU];
        loop {
            let length = link.read(&mut buffer).unwrap();
            let packet = &buffer[..length];
            let Some(to) = destination(packet) else { continue };
            let onward = self.links.lock().unwrap()[&to].clone();
            let harm = self.harms.lock().unwrap().get(&(from, to)).copied();
            match harm {
                Some(Harm::Lose(fraction)) if rand::random_bool(fraction) => {}
                Some(Harm::Delay(most)) => {
                    let due = Instant::now() + rand::random_range(most / 2..=most);
                    // A full queue drops the packet, as any router's does.
                    delay.try_send((due, onward, packet.to_vec())).ok();
                }
                _ => {
                    (&*onward).write_all(packet).unwrap();
                    continue;
                }
            }
            self.packets_harmed.fetch_add(1, SeqCst);
        }
    }
}

/// Those of the calling thread's namespace.
fn devices() -> Vec<String> {
    let table = fs::read_to_string("/proc/thread-self/net/dev").unwrap();
    table.lines().filter_map(|line| Some(line.split_once(':')?.0.trim().into())).collect()
}

/// `None` unless it is IPv4.
fn destination(packet: &[u8]) -> Option<Ipv4Addr> {
    let address: [u8; 4] = packet.get(16..20)?.try_into().ok()?;
    (packet[0] >> 4 == 4).then(|| address.into())
}

/// Makes [`LINK`] in the calling thread's namespace.
fn open_tun() -> File {
    const TUNSETIFF: Opcode = opcode::write::<c_int>(b'T', 202);
    const IFF_TUN: u16 = 0x0001;
    const IFF_NO_PI: u16 = 0x1000;

    let tun = File::options().read(true).write(true).open("/dev/net/tun").expect("/dev/net/tun");
    let mut request = [0; 40];
    request[..LINK.len()].copy_from_slice(LINK.as_bytes());
    request[16..18].copy_from_slice(&(IFF_TUN | IFF_NO_PI).to_ne_bytes());
    // SAFETY: the call takes a `struct ifreq`: 40 bytes, which begin with a name of 16 and the flags.
    unsafe { ioctl(&tun, Updater::<TUNSETIFF, [u8; 40]>::new(&mut request)) }.unwrap();
    tun
}

/// A namespace belongs to a thread, so this leaves the caller's as it was.
fn on_a_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(work).join()).unwrap_or_else(|why| panic::resume_unwind(why))
}
