//! A connection that speaks HTTP/1.1, through hyper.

use std::{
    cell::Cell,
    future::poll_fn,
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::{Buf, BytesMut};
use futures_lite::{AsyncRead, AsyncWrite};
use hongbao_protocol::{openapi, route::OPENAPI_PATH};
use hongbao_types::{Code, Document, Refusal};
use http::request::Parts;
use hyper::{
    Method,
    body::Incoming,
    header::{CONNECTION, HeaderValue},
    rt::ReadBufCursor,
    server::conn::http1,
    service::service_fn,
};

use super::{
    Local,
    admit::Admission,
    connection::Connection,
    sinks::ReplyTo,
    watch::{Deadline, Watch},
};
use crate::{
    buffers::{Charge, FREE_BYTES, Limit},
    calls,
    telemetry::trace::RequestId,
    web,
};

/// Where a connection is with its current request.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Head { read_bytes: usize },
    Body,
    Answer,
}

pub async fn serve(
    core: &Local,
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    watch: &Watch,
    Connection { affinity, partial, .. }: &mut Connection,
) -> Option<usize> {
    let stage = &Cell::new(Stage::Head { read_bytes: 0 });
    // `answered_by` is the core that owns the log of the request that was just answered. The next
    // request clears it, so the connection never moves with a request under way.
    let (answered_by, is_writing) = (&Cell::new(None), &Cell::new(false));
    let handle = |head: Parts, body, id: RequestId| async move {
        stage.set(Stage::Body);
        let is_public = head.uri.path() == OPENAPI_PATH && head.method == Method::GET;
        let document = match is_public {
            true => openapi::document(),
            false => submit(core, head, body, &id, watch, stage, answered_by).await.unwrap_or_else(
                |refusal| {
                    core.borrow_mut().sinks.meter.count_unread(refusal.code, id);
                    refusal.into()
                },
            ),
        };
        stage.set(Stage::Head { read_bytes: 0 });
        let has_no_key = is_public || document.status == 401;
        watch.allow(if has_no_key { Deadline::Stalled } else { Deadline::Idle });
        // hyper keeps a buffer as large as its largest answer until the connection closes.
        let is_last = document.body.len() > FREE_BYTES && Limit::Half.is_reached();
        let mut response = web::response(document);
        if is_last {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        Ok(response)
    };
    let service = service_fn(|request| {
        answered_by.set(None);
        web::answer(request, handle)
    });
    let mut builder = http1::Builder::new();
    // hyper's own time-out needs a timer that this runtime does not give it: `watch` does that job.
    builder
        .header_read_timeout(None)
        .max_buf_size(web::HEAD_BYTES_MAX)
        .half_close(true)
        .writev(false);
    let (head, unsent) = Default::default();
    let adapter =
        Adapter { core, stream, watch, stage, is_writing, partial: partial.split(), head, unsent };
    let mut connection = builder.serve_connection(adapter, service);

    let mut is_closing = false;
    let destination = poll_fn(|cx| {
        if !is_closing && core.borrow().is_draining {
            is_closing = true;
            Pin::new(&mut connection).graceful_shutdown();
        }
        watch.wake_on_drain(cx.waker());
        // An error here is a broken connection, which needs no action from us.
        if Pin::new(&mut connection).poll(cx).is_ready() {
            return Poll::Ready(None);
        }
        // Between two requests, hyper's only state is what it has read of the next.
        let owner = answered_by.take().filter(|_| !is_writing.get());
        let destination = affinity.as_mut().zip(owner).and_then(|(affinity, owner)| {
            affinity.note(Some(owner), 1);
            affinity.destination(&core.borrow())
        });
        destination.map_or(Poll::Pending, |core| Poll::Ready(Some(core)))
    })
    .await?;
    let http1::Parts { io, read_buf, .. } = connection.into_parts();
    partial.extend(read_buf.into_iter().chain(io.partial));
    Some(destination)
}

/// Hands the call to the core, and waits for its answer.
async fn submit(
    core: &Local,
    head: Parts,
    body: Incoming,
    id: &RequestId,
    watch: &Watch,
    stage: &Cell<Stage>,
    answered_by: &Cell<Option<usize>>,
) -> Result<Document, Refusal> {
    let key = web::key_digest(&head.headers);
    let core = core.borrow().shadow_for(key).unwrap_or_else(|| core.clone());
    // The key is checked first, so that a client without one cannot make us hold a body.
    core.borrow().bus.access.load().caller(key)?;
    let body = web::read_body(body).await?;
    stage.set(Stage::Answer);
    watch.allow(Deadline::Stalled);

    let mut admission = Admission::open(&core.borrow().bus, key)?;
    let call = web::call(&head, &body)?;
    let (sender, receiver) = futures_channel::oneshot::channel();
    let plan = calls::plan(&call, admission.key_name());
    core.borrow_mut().submit_call(&mut admission, &call, plan, ReplyTo::Http(sender, id.clone()));
    let owner = admission.owner;
    drop(admission);
    let document = receiver.await.map_err(|_| Code::Unknown)?;
    answered_by.set(owner);
    Ok(document)
}

/// A glommio stream as hyper wants it.
struct Adapter<'a, S> {
    core: &'a Local,
    stream: &'a mut S,
    watch: &'a Watch,
    stage: &'a Cell<Stage>,
    /// Whether an answer is waiting for room in the socket.
    is_writing: &'a Cell<bool>,
    /// What another core has read, and hyper has not.
    partial: BytesMut,
    /// For hyper's two buffers.
    head: Charge,
    unsent: Charge,
}

impl<S: AsyncRead + Unpin> hyper::rt::Read for Adapter<'_, S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        mut buffer: ReadBufCursor,
    ) -> Poll<io::Result<()>> {
        let scratch = &mut self.core.borrow_mut().scratch;
        // hyper's buffer grows to fit what one read brings, so only a long head makes it large.
        let room = buffer.remaining().min(FREE_BYTES);
        let read = match self.partial.len().min(room) {
            0 => ready!(Pin::new(&mut *self.stream).poll_read(cx, &mut scratch[..room]))?,
            read => {
                self.partial.copy_to_slice(&mut scratch[..read]);
                read
            }
        };
        buffer.put_slice(&scratch[..read]);
        if let Stage::Head { read_bytes } = self.stage.get() {
            // This read is left out, since it may hold the end of the head and then a body.
            self.head.try_raise(read_bytes, Limit::Half).map_err(|_| io::ErrorKind::OutOfMemory)?;
            self.stage.set(Stage::Head { read_bytes: read_bytes + read });
        }
        if self.stage.get() != Stage::Answer {
            self.watch.allow_once(Deadline::Receiving);
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> hyper::rt::Write for Adapter<'_, S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.unsent.raise(bytes.len());
        let written = Pin::new(&mut *self.stream).poll_write(cx, bytes);
        self.is_writing.set(written.is_pending());
        if written.is_pending() {
            if self.unsent.is_past(Limit::Double) {
                return Poll::Ready(Err(io::ErrorKind::OutOfMemory.into()));
            }
            self.watch.allow_once(Deadline::Stalled);
        }
        written
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream).poll_flush(cx)
    }

    /// The listener's task closes the stream.
    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}
