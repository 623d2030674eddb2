//! HTTP written byte by byte, for requests that a client library would tidy up.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;

use http::{HeaderMap, HeaderName};

use super::{API_KEY, PATIENCE, Reply};

pub struct RawConnection {
    reader: BufReader<TcpStream>,
}

impl RawConnection {
    pub fn open(address: &str) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_write_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        Self { reader: BufReader::new(stream) }
    }

    pub fn stream(&self) -> &TcpStream {
        self.reader.get_ref()
    }

    #[track_caller]
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.stream().write_all(bytes.as_ref()).unwrap();
        self
    }

    /// The next answer, which may be an interim one.
    #[track_caller]
    pub fn reply(&mut self) -> Reply {
        let mut head =
            (&mut self.reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let status =
            head.next().expect("closed with no answer").split(' ').nth(1).unwrap().parse().unwrap();
        let header = |line: String| {
            let (name, value) = line.split_once(':').unwrap();
            (name.parse::<HeaderName>().unwrap(), value.trim().parse().unwrap())
        };
        let headers: HeaderMap = head.map(header).collect();
        let length = headers
            .get("Content-Length")
            .map_or(0, |length| length.to_str().unwrap().parse().unwrap());
        let mut body = vec![0; length];
        self.reader.read_exact(&mut body).unwrap();
        Reply::new(status, headers, String::from_utf8(body).unwrap())
    }

    /// Waits for the other side to close, and returns what it sent first.
    #[track_caller]
    pub fn await_close(&mut self) -> Vec<u8> {
        let mut rest = Vec::new();
        if let Err(error) = self.reader.read_to_end(&mut rest) {
            assert_eq!(error.kind(), ErrorKind::ConnectionReset, "the connection stayed open");
        }
        rest
    }
}

/// An authorized request's head, with `headers` as further lines.
pub fn request_head(method: &str, path: &str, headers: &[&str]) -> String {
    let headers: String = headers.iter().map(|line| format!("{line}\r\n")).collect();
    format!(
        "{method} {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {API_KEY}\r\n{headers}\r\n"
    )
}
