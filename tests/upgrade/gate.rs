//! Stops a `migrate` just before a chosen statement, with a proxy that holds the statement back.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    path::PathBuf,
    process::Stdio,
    sync::{Arc, Mutex, mpsc},
    thread,
};

use hongbao_devdb::Process;

use crate::support::*;

/// A packet's length, its sequence number, and the command.
const HEADER_BYTES: usize = 5;

pub struct StoppedMigrate {
    process: Process,
    log: PathBuf,
    /// The script that the server has not seen.
    pub sql: String,
    /// `true` lets the script pass. Otherwise its connection closes.
    verdict: mpsc::Sender<bool>,
}

struct Gate {
    needle: String,
    to_skip: usize,
    held: mpsc::Sender<String>,
    verdict: mpsc::Receiver<bool>,
}

impl StoppedMigrate {
    /// Lets `to_skip` scripts that contain `needle` pass, and holds the next.
    #[track_caller]
    pub fn before(setup: &Setup, needle: &str, to_skip: usize) -> Self {
        let ((held, sql), (sender, verdict)) = (mpsc::channel(), mpsc::channel());
        let gate = Gate { needle: needle.into(), to_skip, held, verdict };
        let url = setup.db.url_at(listen(setup.db.port, gate));
        let mut command = setup.clone().env("HONGBAO_MYSQL_URL", url).command(&["migrate"]);
        let log = setup.file(&format!("{}.log", fresh_key()), "");
        command.stdout(Stdio::null()).stderr(File::create(&log).unwrap());
        let mut process = Process::spawn(command).unwrap();
        let sql = eventually_some(needle, || {
            let said = || fs::read_to_string(&log).unwrap();
            assert_eq!(process.exit_status(), None, "it ended before {needle}:\n{}", said());
            sql.try_recv().ok()
        });
        Self { process, log, sql, verdict: sender }
    }

    pub fn kill(mut self) {
        self.process.kill();
    }

    #[track_caller]
    pub fn finish(mut self) {
        self.verdict.send(true).unwrap();
        let status = self.process.wait(PATIENCE);
        let said = fs::read_to_string(&self.log).unwrap();
        assert!(status.is_some_and(|it| it.success()), "{status:?} after {}:\n{said}", self.sql);
    }
}

/// Returns the proxy's port.
fn listen(server_port: u16, gate: Gate) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, gate) = (listener.local_addr().unwrap().port(), Arc::new(Mutex::new(Some(gate))));
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(("127.0.0.1", server_port)).unwrap();
            [&client, &server].iter().for_each(|it| it.set_nodelay(true).unwrap());
            let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            thread::spawn(move || {
                io::copy(&mut from, &mut to).ok();
                to.shutdown(Shutdown::Both).ok();
            });
            let gate = gate.clone();
            thread::spawn(move || {
                pass_requests(&client, &server, &gate).ok();
                server.shutdown(Shutdown::Both).ok();
            });
        }
    });
    port
}

fn pass_requests(
    mut client: &TcpStream,
    mut server: &TcpStream,
    gate: &Mutex<Option<Gate>>,
) -> io::Result<()> {
    loop {
        let mut packet = vec![0; 4];
        client.read_exact(&mut packet)?;
        packet.resize(4 + u32::from_le_bytes([packet[0], packet[1], packet[2], 0]) as usize, 0);
        client.read_exact(&mut packet[4..])?;
        let sql = String::from_utf8_lossy(packet.get(HEADER_BYTES..).unwrap_or_default());
        // The lock is kept while the script is held, which stops every other connection too.
        let mut locked = gate.lock().unwrap();
        if let Some(gate) = locked.take_if(|gate| gate.is_closed_to(&sql)) {
            gate.held.send(sql.into()).ok();
            if gate.verdict.recv() != Ok(true) {
                return Ok(());
            }
        }
        drop(locked);
        server.write_all(&packet)?;
    }
}

impl Gate {
    fn is_closed_to(&mut self, sql: &str) -> bool {
        if !sql.contains(&self.needle) {
            return false;
        }
        let is_closed = self.to_skip == 0;
        self.to_skip = self.to_skip.saturating_sub(1);
        is_closed
    }
}
