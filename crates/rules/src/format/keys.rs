//! The keys that are derived from the secret: for pages, tokens, `win_rate` and other daemons.

use std::{collections::BTreeSet, iter::once};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use hongbao_types::{Id, LogId, Token, UserId, to_json};

use super::{BadPage, Page, Record, Version};

/// A page's signature, which also covers every page before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mac(pub [u8; 16]);

/// Decides which attempts of one campaign win.
#[derive(Clone)]
pub struct LotteryKey([u8; 32]);

struct Key {
    id: u32,
    rows: [u8; 32],
    tokens: [u8; 32],
    lottery: [u8; 32],
    peers: [u8; 32],
}

/// The secret that signs, followed by those that only verify.
pub struct Keyring(Vec<Key>);

impl Keyring {
    pub fn new<'a>(secret: &'a str, others: impl IntoIterator<Item = &'a str>) -> Self {
        let derive = |secret: &str| {
            let key = |purpose| blake3::derive_key(purpose, secret.as_bytes());
            Key {
                id: u32::from_le_bytes(prefix(&key("hongbao 1 key id"))),
                rows: key("hongbao 1 rows"),
                tokens: key("hongbao 1 tokens"),
                lottery: key("hongbao 1 luck"),
                peers: key("hongbao 1 peers"),
            }
        };
        Self([secret].into_iter().chain(others).map(derive).collect())
    }

    /// Public names of the secrets; the first is the one that signs.
    pub fn key_ids(&self) -> impl Iterator<Item = u32> {
        self.0.iter().map(|key| key.id)
    }

    /// The API keys that daemons present to each other, in the order to try them. Each depends on
    /// the secret that signs, so an old secret alone gives no access.
    ///
    /// The first is made from all the secrets, so it stays the same when another of them starts to
    /// sign. The next ones each leave out one secret, which a peer may not have been given yet.
    pub fn peer_keys(&self) -> impl Iterator<Item = String> {
        let signer = self.0[0].peers;
        let all: BTreeSet<_> = self.0.iter().map(|key| key.peers).collect();
        let all_but_one = all.iter().filter(|&&key| key != signer).map(|&key| &all - &[key].into());
        let sets: Vec<_> = once(all.clone()).chain(all_but_one).chain([[signer].into()]).collect();
        let mix = |mixed: [u8; 32], key: [u8; 32]| blake3::keyed_hash(&mixed, &key).into();
        let keys = sets.into_iter().filter_map(move |set| set.into_iter().reduce(mix));
        keys.map(|key| URL_SAFE_NO_PAD.encode(key))
    }

    pub fn token(&self, id: Id) -> Token {
        self.0[0].token(id)
    }

    pub fn accepts(&self, id: Id, token: Token) -> bool {
        self.0.iter().any(|key| key.token(id) == token)
    }

    /// Comes from the secret that signed the terms, so that a new secret turns no miss into a win.
    pub(crate) fn lottery_key(&self, envelope: Id, key_id: u32) -> Result<LotteryKey, BadPage> {
        let id = envelope.bits().to_le_bytes();
        Ok(LotteryKey(blake3::keyed_hash(&self.signer(key_id)?.lottery, &id).into()))
    }

    pub fn sign(&self, log: LogId, version: Version, previous: Mac, records: &[Record]) -> Page {
        let key = &self.0[0];
        let body = to_json(&records);
        let (format, mac) = (Page::FORMAT, Mac::default());
        let page = Page { log, version, format, key_id: key.id, previous, mac, body };
        Page { mac: key.mac(&page), ..page }
    }

    pub fn verify(&self, page: &Page) -> Result<(), BadPage> {
        if page.format != Page::FORMAT {
            return Err(BadPage::Format(page.format));
        }
        (self.signer(page.key_id)?.mac(page) == page.mac).then_some(()).ok_or(BadPage::Signature)
    }

    /// The records of a page that one of our secrets signed.
    pub fn open(&self, page: &Page) -> Result<Vec<Record>, BadPage> {
        self.verify(page)?;
        serde_json::from_slice(&page.body).map_err(|_| BadPage::Body)
    }

    /// Signs the manifest of a purge's files. Returns the id of the key, and the signature.
    pub fn sign_manifest(&self, manifest: &[u8]) -> (u32, Mac) {
        (self.0[0].id, self.0[0].manifest_mac(manifest))
    }

    pub fn verify_manifest(&self, manifest: &[u8], key_id: u32, mac: Mac) -> Result<(), BadPage> {
        let is_signed = self.signer(key_id)?.manifest_mac(manifest) == mac;
        is_signed.then_some(()).ok_or(BadPage::Signature)
    }

    fn signer(&self, key_id: u32) -> Result<&Key, BadPage> {
        self.0.iter().find(|key| key.id == key_id).ok_or(BadPage::UnknownKey)
    }
}

impl Key {
    fn token(&self, id: Id) -> Token {
        Token(prefix(blake3::keyed_hash(&self.tokens, &id.bits().to_le_bytes()).as_bytes()))
    }

    fn manifest_mac(&self, manifest: &[u8]) -> Mac {
        let key = blake3::derive_key("hongbao 2 manifests", &self.rows);
        Mac(prefix(blake3::keyed_hash(&key, manifest).as_bytes()))
    }

    fn mac(&self, page: &Page) -> Mac {
        // The body goes first: BLAKE3 hashes whole chunks in parallel only from an aligned start.
        let mut hasher = blake3::Hasher::new_keyed(&self.rows);
        hasher.update(&page.body).update(&page.previous.0).update(&[page.format]);
        hasher.update(&page.log.0.to_le_bytes()).update(&page.version.to_le_bytes());
        Mac(prefix(hasher.finalize().as_bytes()))
    }
}

impl LotteryKey {
    pub fn wins(&self, user: &UserId, attempt: u32, win_rate: f64) -> bool {
        let mut input = [0; 68];
        input[..4].copy_from_slice(&attempt.to_le_bytes());
        input[4..4 + user.len()].copy_from_slice(user.as_bytes());
        let hash = blake3::keyed_hash(&self.0, &input[..4 + user.len()]);
        let draw = u64::from_le_bytes(prefix(hash.as_bytes())) >> 11;
        (draw as f64) < win_rate * (1u64 << 53) as f64
    }
}

fn prefix<const N: usize>(hash: &[u8; 32]) -> [u8; N] {
    *hash.first_chunk().expect("a prefix is shorter than the hash")
}
