//! What the driver needs from a system under test.

use std::{
    pin::{Pin, pin},
    task::{Context, Poll},
};

use anyhow::{Result, bail};
use bytes::{Buf, BytesMut};
use hongbao_client::wire::{self, Stream};
use tokio::io::AsyncWrite;

use crate::{
    op::{Answer, Op},
    tally::Tally,
};

pub trait System {
    type Link: Link;

    fn connect(&self) -> impl Future<Output = Result<Self::Link>>;

    /// Reads back every stored fact about these items.
    fn stored(&self, items: &[u64]) -> impl Future<Output = Result<Tally>>;

    /// Returns once the coupons that were won are in the table that checkouts read.
    fn post_coupons(&self) -> impl Future<Output = Result<()>> {
        async { bail!("this system has no coupons") }
    }

    /// How many SQL statements the system's database has run. `None` if they are not counted.
    fn statements(&self) -> impl Future<Output = Result<Option<u64>>> {
        async { Ok(None) }
    }
}

/// One connection. A slot is a number that identifies a request while it is in flight.
pub trait Link {
    fn put(&mut self, slot: u32, op: &Op) -> Result<()>;

    /// Sends as much as can go now, and asks to be woken for the rest.
    fn flush(&mut self, cx: &mut Context) -> Result<()>;

    /// Ready when there may be answers to take.
    fn poll_receive(&mut self, cx: &mut Context) -> Poll<Result<()>>;

    fn take(&mut self) -> Result<Option<(u32, Answer)>>;
}

/// How a pipelined protocol writes requests and reads answers.
pub trait Protocol {
    fn encode(&mut self, out: &mut BytesMut, slot: u32, op: &Op) -> Result<()>;

    /// Removes the first answer from `input`, if all of it is there.
    fn decode(&mut self, input: &mut BytesMut) -> Result<Option<(u32, Answer)>>;
}

/// A protocol over TCP or TLS.
pub struct Socket<P> {
    stream: Box<dyn Stream>,
    protocol: P,
    input: BytesMut,
    output: BytesMut,
}

impl<P> Socket<P> {
    pub fn new(stream: Box<dyn Stream>, protocol: P) -> Self {
        Self { stream, protocol, input: BytesMut::new(), output: BytesMut::new() }
    }
}

impl<P: Protocol> Link for Socket<P> {
    fn put(&mut self, slot: u32, op: &Op) -> Result<()> {
        self.protocol.encode(&mut self.output, slot, op)
    }

    fn flush(&mut self, cx: &mut Context) -> Result<()> {
        while !self.output.is_empty()
            && let Poll::Ready(written) = Pin::new(&mut self.stream).poll_write(cx, &self.output)
        {
            self.output.advance(written?);
        }
        // TLS may be holding bytes that the socket had no room for.
        let _ = Pin::new(&mut self.stream).poll_flush(cx)?;
        Ok(())
    }

    fn poll_receive(&mut self, cx: &mut Context) -> Poll<Result<()>> {
        pin!(wire::read_more(&mut self.stream, &mut self.input)).poll(cx).map_err(Into::into)
    }

    fn take(&mut self) -> Result<Option<(u32, Answer)>> {
        self.protocol.decode(&mut self.input)
    }
}
