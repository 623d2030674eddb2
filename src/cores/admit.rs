//! The checks that a request passes on the core that received it, before it costs anything more.

use crate::{
    config::{Access, Caller, KeyDigest},
    domain::{Code, Id, Refusal, Request, Token},
};

/// Admits one caller's requests, for as long as one read from its connection lasts.
pub struct Door<'a> {
    access: &'a Access,
    caller: &'a Caller,
    /// A crowd shows the same token again and again, so it is verified once.
    verified: Option<(Id, Token)>,
}

impl<'a> Door<'a> {
    pub fn open(access: &'a Access, key: Option<KeyDigest>) -> Result<Self, Refusal> {
        Ok(Self { access, caller: access.caller(key)?, verified: None })
    }

    pub fn admit(&mut self, request: &Request) -> Result<(), Refusal> {
        if !request.is_allowed(|scope| self.caller.has(scope)) {
            return Err(Code::Forbidden.into());
        }
        if let Some((id, token)) = request.token().filter(|shown| Some(*shown) != self.verified) {
            if !self.access.keys.accepts(id, token) {
                return Err(Code::BadToken.into());
            }
            self.verified = Some((id, token));
        }
        Ok(())
    }
}
