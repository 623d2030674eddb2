//! Who may call, and what signs: the settings that each request is checked against.

use anyhow::{Result, ensure};

use super::Config;
use crate::domain::{Code, Keyring, Refusal, Scope};

/// An API key, hashed: comparing two takes the same time wherever they differ.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct KeyDigest(blake3::Hash);

pub struct Caller {
    pub name: String,
    digest: KeyDigest,
    scopes: Vec<Scope>,
}

pub struct Access {
    pub keys: Keyring,
    callers: Vec<Caller>,
}

impl KeyDigest {
    pub fn of(key: &[u8]) -> Self {
        Self(blake3::hash(key))
    }

    /// Of the key in an `Authorization` header.
    pub fn of_bearer(header: &[u8]) -> Option<Self> {
        let (scheme, key) = header.split_at_checked("Bearer ".len())?;
        scheme.eq_ignore_ascii_case(b"Bearer ").then(|| Self::of(key.trim_ascii()))
    }
}

impl Caller {
    pub fn has(&self, scope: Scope) -> bool {
        self.scopes.contains(&scope)
    }
}

impl Access {
    pub fn new(config: &Config) -> Result<Self> {
        let root = config.api_key.iter().map(|key| ("api_key", key, Scope::ALL.as_slice()));
        let named =
            config.api_keys.iter().map(|key| (key.name.as_str(), &key.key, key.scopes.as_slice()));
        let mut callers: Vec<Caller> = Vec::new();
        for (name, key, scopes) in root.chain(named) {
            let digest = KeyDigest::of(key.expose().as_bytes());
            ensure!(!key.expose().is_empty(), "the API key `{name}` is empty");
            let is_new = callers.iter().all(|other| other.digest != digest);
            ensure!(is_new, "the API key `{name}` is listed twice");
            callers.push(Caller { name: name.into(), digest, scopes: scopes.into() });
        }
        ensure!(
            !callers.is_empty(),
            "set HONGBAO_API_KEY, or list `api_keys`; there is no built-in key"
        );
        Ok(Self { keys: config.keyring()?, callers })
    }

    pub fn caller(&self, digest: Option<KeyDigest>) -> Result<&Caller, Refusal> {
        let caller = self.callers.iter().find(|caller| Some(caller.digest) == digest);
        caller.ok_or_else(|| Code::Unauthorized.into())
    }
}
