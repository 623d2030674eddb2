//! The checks that a request passes on the core that received it, before it costs anything more.

use std::{sync::Arc, time::Instant};

use arc_swap::Guard;
use hongbao_protocol::{admin, route::Route};
use hongbao_rules::{engine::Stamp, ledger::Action};
use hongbao_types::{Class, Code, Controls, Id, Operation, Refusal, Scope, Token};

use crate::{
    bus::{Bus, Work},
    calls::Routed,
    config::{Access, Caller, KeyDigest},
};

/// Lists are shed from the first of these queue delays, and sends from the second. Claims are shed
/// later, by the shard whose queue is long.
const LISTS_DELAY_MS: u64 = 75;
const SENDS_DELAY_MS: u64 = 125;

/// Checks the requests that came in one read from a connection. The shared settings and the clock
/// are read once for all of them.
pub struct Admission {
    access: Guard<Arc<Access>>,
    caller: Arc<Caller>,
    controls: Guard<Arc<Controls>>,
    delay_ms: u64,
    now_ns: u64,
    arrived_us: u32,
    /// A crowd shows the same token again and again, so it is verified once.
    verified: Option<(Id, Token)>,
    /// The core that the latest of these requests went to.
    pub owner: Option<usize>,
}

impl Admission {
    pub fn open(bus: &Bus, key: Option<KeyDigest>) -> Result<Self, Refusal> {
        let (access, now) = (bus.access.load(), Instant::now());
        Ok(Self {
            caller: access.caller(key)?.clone(),
            controls: bus.controls.load(),
            delay_ms: bus.delay_ms(),
            now_ns: now.duration_since(access.since).as_nanos() as u64,
            arrived_us: bus.clock.micros(now),
            verified: None,
            owner: None,
            access,
        })
    }

    pub fn is_peer(&self) -> bool {
        self.caller.is_peer
    }

    pub fn key_name(&self) -> &str {
        &self.caller.name
    }

    pub fn stamp(&self, request: &Result<Routed, Refusal>) -> Stamp {
        let operation = match request {
            _ if self.is_peer() => Operation::Peer,
            Ok((route, _)) => route.metric,
            Err(_) => Operation::Other,
        };
        Stamp { operation, arrived_us: self.arrived_us }
    }

    /// The limits come last, so that a request that is turned away uses up none of them.
    pub fn admit(&mut self, route: &Route, work: &Work) -> Result<(), Refusal> {
        let is_allowed = match self.is_peer() {
            // A peer has no scopes. It forwards calls to their home, and sends its heartbeat.
            true => work.home().is_some() || std::ptr::eq(route, &admin::routes::Daemon),
            false => route.scopes.iter().any(|&scope| self.caller.has(scope)),
        };
        if !is_allowed {
            return Err(Code::Forbidden.into());
        }
        if let Work::Log(request) = work
            && let Some((id, token)) = request.token().filter(|shown| Some(*shown) != self.verified)
        {
            if !self.access.keys.accepts(id, token) {
                return Err(Code::BadToken.into());
            }
            self.verified = Some((id, token));
        }
        if self.is_peer() {
            // The forwarding daemon has made the other checks, but cannot see the queues here.
            return self.shed(route.shed);
        }
        if route.shed.is_some_and(|class| self.controls.settings.paused.has(class)) {
            return Err(Code::Paused.into());
        }
        self.shed(route.shed)?;
        self.check_user(work)?;
        // An operator must get through, even with a key that is over its limit.
        let is_exempt = route.scopes.contains(&Scope::Admin);
        if is_exempt { Ok(()) } else { self.caller.limit.check((), self.now_ns) }
    }

    fn shed(&self, class: Option<Class>) -> Result<(), Refusal> {
        match (class, self.delay_ms) {
            (Some(Class::Lists), LISTS_DELAY_MS..) | (Some(Class::Sends), SENDS_DELAY_MS..) => {
                Err(Code::Busy.into())
            }
            _ => Ok(()),
        }
    }

    /// A blocked user's ledger requests pass here. The ledger refuses the new ones, and still
    /// answers a repeat with its first answer.
    fn check_user(&self, work: &Work) -> Result<(), Refusal> {
        let (limits, now_ns) = (&self.access.limits, self.now_ns);
        match work {
            Work::Log(request) => {
                let Some(user) = request.command.claimant() else { return Ok(()) };
                self.controls.check_user(user)?;
                limits.user_item.check((user, request.log), now_ns)?;
                limits.user.check(user, now_ns)
            }
            Work::Ledger(order) => match &order.action {
                Action::Send(send) => limits.sends.check(&send.sender, now_ns),
                Action::Deposit(user, _) | Action::Withdraw(user, _) => {
                    limits.transfers.check(user, now_ns)
                }
                _ => Ok(()),
            },
            Work::Task { .. } => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering::Relaxed;

    use hongbao_protocol::call::Call;
    use hongbao_types::{Kind, Time};
    use http::Method;

    use super::*;
    use crate::{calls, config::Config};

    #[test]
    fn as_delay_grows_lists_give_way_and_then_sends() {
        let secret = Some("s".repeat(32).into());
        let config = Config { api_key: secret.clone(), secret, ..Config::default() };
        let key = KeyDigest::of(config.api_key().unwrap().expose().as_bytes());
        let (bus, _) = Bus::new(2, Access::new(&config).unwrap(), Time(0));
        let id = Id::new(Time(0), 0, Kind::Envelope, 1);
        let claim =
            format!(r#"{{"user": "bob", "token": "{}"}}"#, bus.access.load().keys.token(id));
        let requests = [
            (Method::GET, "/v1/users/bob/entries", ""),
            (Method::POST, "/v1/envelopes", r#"{"sender": "bob", "total": 1, "count": 1}"#),
            (Method::POST, &format!("/v1/envelopes/{id}/claims"), &claim),
            (Method::GET, "/v1/users/bob", ""),
        ]
        .map(|(method, target, body)| {
            let call = Call { method, target, idempotency_key: b"k", body: body.as_bytes() };
            calls::plan(&call, "api_key").work.remove(0).unwrap()
        });
        for (delay_ms, shed) in [(74, 0), (75, 1), (124, 1), (125, 2), (10_000, 2)] {
            bus.cores[1].delay_ms.store(delay_ms, Relaxed);
            let mut admission = Admission::open(&bus, Some(key)).unwrap();
            for (index, (route, work)) in requests.iter().enumerate() {
                let code = admission.admit(route, work).err().map(|refusal| refusal.code);
                assert_eq!(code, (index < shed).then_some(Code::Busy), "{delay_ms}: {route:?}");
            }
        }
    }
}
