//! A connection that speaks the binary protocol.

use std::{
    future::poll_fn,
    io,
    pin::Pin,
    task::{Context, Poll},
};

use bytes::{Buf, Bytes, BytesMut};
use futures_lite::{AsyncRead, AsyncWrite};
use hongbao_protocol::{
    REQUEST_BYTES_MAX,
    call::Call,
    envelope,
    frame::{self, Ask, Frame, TooLong, WINDOW},
    sale,
};
use hongbao_rules::engine::LogRequest;
use hongbao_types::{Code, Refusal};

use super::{
    Local,
    admit::Admission,
    affinity::Pause,
    connection::Connection,
    core::Core,
    forward::split_peer_target,
    sinks::ReplyTo,
    watch::{Deadline, Watch},
};
use crate::{
    buffers::{Charge, FREE_BYTES, Limit},
    bus::Work,
    calls,
    config::KeyDigest,
    telemetry::trace::RequestId,
};

/// Nothing more is read from a client with this much waiting for it to read.
const UNSENT_BYTES_MAX: usize = 1 << 20;
/// A client gets little memory until its hello has shown a key.
const HELLO_BYTES_MAX: usize = 1_024;
/// A call that a task answers counts as this many requests in the window, because its answer may be
/// a long list.
const TASK_WEIGHT: usize = 32;

struct Session<'a, S> {
    stream: &'a mut S,
    watch: &'a Watch,
    connection: &'a mut Connection,
    slot: u32,
    pause: Pause,
    /// Whole frames that are waiting for room in the window.
    frames: Bytes,
    /// What is still to come of a frame that was refused for lack of memory.
    unwanted_bytes: usize,
    charges: Charges,
    is_reading: bool,
    /// Set when the hello shows a shadow key: the shadow deployment's core then serves this
    /// connection.
    shadow: Option<Local>,
}

/// Each buffer is charged at its largest, until it is empty and freed.
#[derive(Default)]
struct Charges {
    frames: Charge,
    partial: Charge,
    unsent: Charge,
}

pub async fn serve(
    core: &Local,
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    watch: &Watch,
    connection: &mut Connection,
) -> Option<usize> {
    let (slot, pause, frames, shadow) = Default::default();
    let mut session = Session {
        stream,
        watch,
        connection,
        slot,
        pause,
        frames,
        unwanted_bytes: 0,
        charges: Charges::default(),
        is_reading: true,
        shadow,
    };
    let mut core = core.clone();
    loop {
        session.slot = core.borrow_mut().sinks.open_stream(session.connection.client);
        let ending = poll_fn(|cx| session.poll(&mut core.borrow_mut(), cx)).await;
        core.borrow_mut().sinks.close_stream(session.slot);
        // An error here is a broken connection, which needs no action from us.
        let Some(shadow) = session.shadow.take() else { return ending.ok()? };
        (core, session.connection.affinity) = (shadow, None);
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> Session<'_, S> {
    fn poll(&mut self, core: &mut Core, cx: &mut Context) -> Poll<io::Result<Option<usize>>> {
        self.is_reading &= !core.is_draining;
        let destination = self.connection.affinity.as_ref().and_then(|it| it.destination(core));
        let is_paused =
            destination.is_some() && self.unwanted_bytes == 0 && self.pause.poll(cx).is_pending();
        let is_flushed = self.write(core, cx)?;
        let has_progressed = self.has_room(core) && self.receive(core, is_paused, cx)?;

        let sink = core.sinks.stream(self.slot);
        let is_answered =
            self.frames.is_empty() && sink.in_flight == 0 && is_flushed && sink.out.is_empty();
        if self.watch.is_overdue()
            || (!is_flushed && self.charges.unsent.is_past(Limit::Double))
            || self.shadow.is_some()
            || (is_answered && !self.is_reading)
        {
            return Poll::Ready(Ok(None));
        }
        if is_answered && destination.is_some() && self.unwanted_bytes == 0 {
            return Poll::Ready(Ok(destination));
        }
        if has_progressed {
            // There may be more to read, but the other connections and the pump go first.
            cx.waker().wake_by_ref();
        } else if !is_flushed || self.connection.key.is_none() {
            self.watch.allow_once(Deadline::Stalled);
        } else if self.connection.partial.len() + self.unwanted_bytes > 0 && sink.in_flight == 0 {
            self.watch.allow_once(Deadline::Receiving);
        }
        sink.waker.get_or_insert_with(|| cx.waker().clone());
        self.watch.wake_on_drain(cx.waker());
        Poll::Pending
    }

    fn has_room(&self, core: &mut Core) -> bool {
        let sink = core.sinks.stream(self.slot);
        let unsent = sink.out.len();
        sink.in_flight < WINDOW
            && (unsent < FREE_BYTES || (unsent < UNSENT_BYTES_MAX && !Limit::Whole.is_reached()))
    }

    /// `true` if nothing is left to write.
    fn write(&mut self, core: &mut Core, cx: &mut Context) -> io::Result<bool> {
        let sink = core.sinks.stream(self.slot);
        let unsent = sink.out.len();
        while !sink.out.is_empty() {
            let Poll::Ready(written) = Pin::new(&mut *self.stream).poll_write(cx, &sink.out)?
            else {
                self.charges.unsent.raise(unsent);
                return Ok(false);
            };
            sink.out.advance(written);
            self.watch.allow(Deadline::Idle);
        }
        if sink.in_flight == 0 || self.charges.unsent.is_past(Limit::Half) {
            sink.out = BytesMut::new();
            self.charges.unsent.set(0);
        }
        Ok(Pin::new(&mut *self.stream).poll_flush(cx)?.is_ready())
    }

    /// Reads once at most, and submits what the window has room for. `false` if it must wait.
    fn receive(&mut self, core: &mut Core, is_paused: bool, cx: &mut Context) -> io::Result<bool> {
        if self.frames.is_empty() && self.is_reading && !is_paused {
            self.cut_frames(core);
            if self.frames.is_empty() && self.is_reading {
                let room = if Limit::Whole.is_reached() { FREE_BYTES } else { core.scratch.len() };
                let Poll::Ready(read) =
                    Pin::new(&mut *self.stream).poll_read(cx, &mut core.scratch[..room])?
                else {
                    return Ok(false);
                };
                self.is_reading = read > 0;
                let unwanted = read.min(self.unwanted_bytes);
                self.unwanted_bytes -= unwanted;
                self.connection.partial.extend_from_slice(&core.scratch[unwanted..read]);
                self.cut_frames(core);
            }
        } else if self.frames.is_empty() {
            return Ok(false);
        }
        if let Err((id, refusal)) = self.submit_frames(core) {
            self.refuse(core, id, refusal);
        }
        Ok(true)
    }

    fn cut_frames(&mut self, core: &mut Core) {
        let is_short = |limit| Frame::first(&self.connection.partial, limit).map(drop);
        let hello = if self.connection.key.is_none() { is_short(HELLO_BYTES_MAX) } else { Ok(()) };
        match hello
            .and_then(|()| frame::split_whole(&mut self.connection.partial, REQUEST_BYTES_MAX))
        {
            Ok(frames) => self.frames = frames,
            Err(TooLong { id }) => {
                let limits = "a hello is at most 1 KiB, and any other frame at most 1 MiB";
                self.refuse(core, id, Code::TooLarge.because(limits));
            }
        }
        if !self.frames.is_empty() || self.connection.partial.is_empty() {
            // The rest is copied, so that it does not keep the buffer of the frames alive.
            self.connection.partial = BytesMut::from(&self.connection.partial[..]);
            self.charges.partial.set(self.connection.partial.len());
        } else if let Err(refusal) =
            self.charges.partial.try_raise(self.connection.partial.len(), Limit::Whole)
        {
            self.skip_frame(core, refusal);
        }
    }

    /// Refuses the frame that has begun to arrive, and lets the stream go on after it.
    fn skip_frame(&mut self, core: &mut Core, refusal: Refusal) {
        let partial = std::mem::take(&mut self.connection.partial);
        let (id, size) = frame::announced(&partial);
        self.unwanted_bytes = size - partial.len();
        self.charges.partial.set(0);
        self.put_refusal(core, id, refusal);
    }

    fn put_refusal(&self, core: &mut Core, id: u32, refusal: Refusal) {
        core.sinks.meter.count_unread(refusal.code, RequestId::Frame(self.connection.client, id));
        frame::put_reply(&mut core.sinks.stream(self.slot).out, id, &refusal.into());
    }

    /// Answers with a refusal after which the stream cannot go on.
    fn refuse(&mut self, core: &mut Core, id: u32, refusal: Refusal) {
        self.put_refusal(core, id, refusal);
        (self.is_reading, self.frames, self.connection.partial) = Default::default();
    }

    fn submit_frames(&mut self, core: &mut Core) -> Result<(), (u32, Refusal)> {
        let source = self.frames.clone();
        let (mut rest, mut admission) = (&source[..], None);
        while let Ok(Some(frame)) = Frame::first(rest, REQUEST_BYTES_MAX)
            && self.has_room(core)
        {
            rest.advance(frame.size());
            let fatal = |refusal| (frame.id, refusal);
            let is_hello = self.connection.key.is_none();
            if is_hello {
                let key = Some(KeyDigest::of(frame.hello().map_err(fatal)?));
                self.shadow = core.shadow_for(key);
                if self.shadow.is_some() {
                    return Ok(());
                }
                self.connection.key = key;
            }
            // The key is looked up for every read, so one that is withdrawn stops working at once.
            let admission = match &mut admission {
                Some(admission) => admission,
                None => admission
                    .insert(Admission::open(&core.bus, self.connection.key).map_err(fatal)?),
            };
            if is_hello {
                frame::put_welcome(&mut core.sinks.stream(self.slot).out, frame.id);
            } else {
                self.submit(core, admission, &frame, &source);
            }
        }
        if let Some((affinity, admission)) = self.connection.affinity.as_mut().zip(admission) {
            affinity.note(admission.owner, core.sinks.stream(self.slot).in_flight);
        }
        self.frames = source.slice_ref(rest);
        match rest {
            [] => self.charges.frames.set(0),
            _ => self.charges.frames.raise(source.len()),
        }
        Ok(())
    }

    fn submit(&self, core: &mut Core, admission: &mut Admission, frame: &Frame, source: &Bytes) {
        let log = |route, request| Ok((route, Work::Log(request)));
        let request = match frame.ask(source) {
            Ok(Ask::Claim(id, claim)) => {
                log(&envelope::routes::Claim, LogRequest::claim(id, claim))
            }
            Ok(Ask::Peek(id, claim)) => log(&envelope::routes::Peek, LogRequest::peek(id, claim)),
            Ok(Ask::Order(id, order)) => {
                log(&sale::routes::PlaceOrder, LogRequest::purchase(id, order))
            }
            Ok(Ask::Call(call)) => {
                let forwarded = split_peer_target(call.target).filter(|_| admission.is_peer());
                let (key_name, target) = forwarded.unwrap_or((admission.key_name(), call.target));
                let plan = calls::plan(&Call { target, ..call.clone() }, key_name);
                let is_task = matches!(plan.work.first(), Some(Ok((_, Work::Task { .. }))));
                let weight = if is_task { TASK_WEIGHT } else { plan.work.len() };
                let weight = weight.max(1 + frame.body.len() / 512) as u32;
                core.sinks.stream(self.slot).in_flight += weight;
                return core.submit_call(
                    admission,
                    &call,
                    plan,
                    ReplyTo::Frame { stream: self.slot, id: frame.id, weight },
                );
            }
            Err(refusal) => Err(refusal),
        };
        core.sinks.stream(self.slot).in_flight += 1;
        core.submit(admission, self.slot, frame.id, request, None);
    }
}
