//! The admin port. It runs on the tasks' threads, so it answers while the cores are saturated.

mod console;

use std::{
    net::TcpListener,
    sync::{Arc, Mutex, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use anyhow::Result;
use hongbao_types::{Code, Document, Operation, Refusal, Scope};
use http::{Method, request::Parts};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::Semaphore,
    time::timeout,
};
use tokio_rustls::TlsAcceptor;

pub use self::console::Demo;
use crate::{
    calls::Handles,
    telemetry::{
        Metrics,
        trace::{Line, OperatorChange, RequestId, Tracer},
    },
    web::{self, Response},
};

const CONNECTIONS_MAX: usize = 64;
/// For a TLS handshake, and for a body.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(10);
/// Tells the console how the daemon is, and what to offer.
const STATUS: &str = "/console/status";
/// Stands for the API's `/v1/` in the console's demo.
const DEMO: &str = "/demo/";

struct Admin {
    tracer: Mutex<Tracer>,
    daemon: Arc<Handles>,
    metrics: Metrics,
    shadow_metrics: Option<Metrics>,
    demo: Option<Demo>,
}

pub fn start(
    listener: TcpListener,
    daemon: Arc<Handles>,
    metrics: Metrics,
    shadow_metrics: Option<Metrics>,
    demo: Option<Demo>,
) -> Result<()> {
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?;
    let (admin, room) = (
        Arc::new(Admin { tracer: Mutex::default(), daemon, metrics, shadow_metrics, demo }),
        Arc::new(Semaphore::new(CONNECTIONS_MAX)),
    );
    tokio::spawn(async move {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(20)).await;
                continue;
            };
            let (admin, Ok(place)) = (admin.clone(), room.clone().try_acquire_owned()) else {
                continue;
            };
            tokio::spawn(async move {
                let tls = admin.daemon.bus.access.load().tls.clone();
                match tls.map(TlsAcceptor::from) {
                    None => admin.serve(stream).await,
                    Some(tls) => {
                        if let Ok(Ok(stream)) = timeout(CLIENT_TIMEOUT, tls.accept(stream)).await {
                            admin.serve(stream).await;
                        }
                    }
                }
                drop(place);
            });
        }
    });
    Ok(())
}

impl Admin {
    async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin) {
        let handle = |head, body, id| self.handle(head, body, id);
        let service = service_fn(|request| web::answer(request, handle));
        let mut builder = http1::Builder::new();
        builder.max_buf_size(web::HEAD_BYTES_MAX);
        // A broken connection is the client's affair.
        let _ =
            builder.timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service).await;
    }

    async fn handle(
        &self,
        head: Parts,
        body: Incoming,
        id: RequestId,
    ) -> Result<Response, Refusal> {
        let bus = &self.daemon.bus;
        let text = |body| Ok(web::text("text/plain; version=0.0.4; charset=utf-8", body));
        match head.uri.path() {
            "/livez" | "/readyz" if !bus.are_cores_live() => {
                Err(Code::Busy.because("a core is stuck"))
            }
            "/readyz" if bus.is_draining.load(Relaxed) => {
                Err(Code::Busy.because("the daemon is stopping"))
            }
            "/readyz" if let Some(fault) = self.daemon.sets.fault() => {
                Err(Code::Busy.because(fault))
            }
            "/livez" | "/readyz" => text("ok\n".into()),
            "/metrics/shadow" if let Some(metrics) = &self.shadow_metrics => text(metrics.render()),
            "/metrics" => text(self.metrics.render()),
            path if path.starts_with("/v1/") || path.starts_with(DEMO) || path == STATUS => {
                let (start, mut change) = (Instant::now(), None);
                let answer = self.call(&head, body, &mut change).await;
                let code = answer.as_ref().err().map(|refusal| refusal.code);
                let operation = if change.is_some() { Operation::Admin } else { Operation::Other };
                let took_us = start.elapsed().as_micros() as u32;
                let line = || Line { id, operation, code, took_us, change };
                let mut tracer = self.tracer.lock().expect("no holder panics");
                tracer.trace(operation, code, bus.clock.micros(Instant::now()), line);
                answer.map(web::response)
            }
            path => console::file(path).ok_or_else(no_such_path),
        }
    }

    /// The paths that need a key: the operator's calls, the API's GET calls, and the console's own.
    /// No pause, rate limit or shedding applies to them. Sets `change` for a call that must be logged.
    async fn call(
        &self,
        head: &Parts,
        body: Incoming,
        change: &mut Option<Box<OperatorChange>>,
    ) -> Result<Document, Refusal> {
        let caller = self.daemon.bus.access.load().caller(web::key_digest(&head.headers))?.clone();
        if !caller.has(Scope::Admin) {
            return Err(Code::Forbidden.because("the admin port needs a key with the admin scope"));
        }
        let body = timeout(CLIENT_TIMEOUT, web::read_body(body)).await;
        let body = body.map_err(|_| Refusal::invalid("the body did not arrive in time"))??;
        let (call, path) = (web::call(head, &body)?, head.uri.path());
        let is_amendment = head.method == Method::POST && path.ends_with("/amendments");
        let is_operators = is_amendment || path.starts_with("/v1/admin/");
        let elsewhere = || Code::NotFound.because("this call belongs on the API's port");
        match (path.strip_prefix(DEMO), &self.demo) {
            (Some(path), Some(demo)) if head.method == Method::POST => {
                let target = format!("{path}?{}", head.uri.query().unwrap_or_default());
                demo.relay(target.trim_end_matches('?'), &head.headers, body.clone()).await
            }
            (Some(_), _) => Err(no_such_path()),
            (None, demo) if path == STATUS => {
                Ok(console::status(&self.daemon, demo.is_some()).await)
            }
            _ if head.method == Method::POST && !is_operators => Err(elsewhere()),
            _ => {
                let (route, _) = call.read()?;
                *change = OperatorChange::of(route.metric, &caller.name, path);
                if is_amendment && !caller.has(Scope::Send) {
                    return Err(Code::Forbidden.because("an amendment also needs the send scope"));
                }
                self.daemon.at_home(&call, &caller.name).await
            }
        }
    }
}

fn no_such_path() -> Refusal {
    Code::NotFound.because("the admin port has no such path")
}
