//! Callers' text, checked once at the edge.

use std::{collections::BTreeMap, fmt, ops::Deref, str::FromStr, sync::Arc};

use arrayvec::ArrayString;
use serde::{Deserialize, Deserializer, Serialize, de};

/// 1 to 64 bytes of UTF-8 without control characters, compared byte for byte. Held inline, so that
/// a claim needs no allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct UserId(ArrayString<64>);

impl UserId {
    const RULE: &str = "a user is 1 to 64 bytes of UTF-8 without control characters";

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, &'static str> {
        str::from_utf8(bytes).map_err(|_| Self::RULE)?.parse()
    }

    /// Which of a campaign's parts serves this user. Stored data depends on it: it never changes.
    pub fn part(&self, parts: u8) -> u8 {
        let fnv = self.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
        crate::spread(fnv, parts.into()) as u8
    }
}

impl FromStr for UserId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.is_empty() || text.chars().any(char::is_control) {
            return Err(Self::RULE);
        }
        ArrayString::from(text).map(Self).map_err(|_| Self::RULE)
    }
}

impl Deref for UserId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for UserId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl<'de> Deserialize<'de> for UserId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Name;

        impl de::Visitor<'_> for Name {
            type Value = UserId;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<UserId, E> {
                text.parse().map_err(E::custom)
            }
        }

        deserializer.deserialize_str(Name)
    }
}

/// Any text of `MIN` to `MAX` bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Text<const MIN: usize = 1, const MAX: usize = 255>(Box<str>);

impl Text {
    /// From text that was checked before, and is empty when absent.
    pub fn some(text: &str) -> Option<Self> {
        (!text.is_empty()).then(|| text.parse().expect("it was checked at the edge"))
    }
}

impl<const MIN: usize, const MAX: usize> TryFrom<String> for Text<MIN, MAX> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if !(MIN..=MAX).contains(&text.len()) {
            return Err(format!("must be {MIN} to {MAX} bytes, not {}", text.len()));
        }
        Ok(Self(text.into()))
    }
}

impl<const MIN: usize, const MAX: usize> FromStr for Text<MIN, MAX> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.to_owned().try_into()
    }
}

impl<const MIN: usize, const MAX: usize> Deref for Text<MIN, MAX> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// The caller's own strings by name. hongbao stores and shows them, and does nothing else with them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "BTreeMap<String, String>")]
pub struct Metadata(Arc<BTreeMap<String, String>>);

impl Metadata {
    pub const BYTES_MAX: usize = 1_024;

    /// The size of all the names and values.
    pub fn bytes(&self) -> usize {
        self.iter().map(|(name, value)| name.len() + value.len()).sum()
    }
}

impl TryFrom<BTreeMap<String, String>> for Metadata {
    type Error = String;

    fn try_from(strings: BTreeMap<String, String>) -> Result<Self, String> {
        let metadata = Self(Arc::new(strings));
        match metadata.bytes() {
            ..=Self::BYTES_MAX => Ok(metadata),
            bytes => {
                Err(format!("names and values must be at most 1,024 bytes in all, not {bytes}"))
            }
        }
    }
}

impl Deref for Metadata {
    type Target = BTreeMap<String, String>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// The caller's name for one request: 1 to 255 bytes of any kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct IdempotencyKey(Box<[u8]>);

impl IdempotencyKey {
    pub fn new(bytes: &[u8]) -> Option<Self> {
        (1..=255).contains(&bytes.len()).then(|| Self(bytes.into()))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}
