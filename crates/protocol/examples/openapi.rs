//! Prints the OpenAPI document, so that `make clients` needs no running daemon.

use std::io::{self, Write};

fn main() -> io::Result<()> {
    io::stdout().write_all(&hongbao_protocol::openapi::document().body)
}
