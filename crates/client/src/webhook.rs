//! The check of a webhook's signature, as Standard Webhooks defines it.

use std::time::{SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use hongbao_types::List;
use http::{HeaderMap, HeaderValue};
use sha2::Sha256;

const TOLERANCE_SECS: u64 = 300;

/// Why a POST is not accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidWebhook {
    #[error("the secret is not `whsec_` and base64")]
    Secret,
    #[error("webhook-timestamp is not within five minutes of now")]
    Timestamp,
    #[error("no webhook-signature matches")]
    Signature,
    #[error("the body is not a list of events")]
    Body,
}

/// The events of a POST that was signed with the secret. `body` is the bytes as they arrived.
pub fn verify_webhook(
    secret: &str,
    headers: &HeaderMap,
    body: &[u8],
) -> Result<Vec<serde_json::Value>, InvalidWebhook> {
    let header = |name| headers.get(name).map_or(&[][..], HeaderValue::as_bytes);
    let mut mac = mac_for(secret).ok_or(InvalidWebhook::Secret)?;
    let timestamp = header("webhook-timestamp");
    if age_secs(timestamp).is_none_or(|secs| secs > TOLERANCE_SECS) {
        return Err(InvalidWebhook::Timestamp);
    }
    for part in [header("webhook-id"), b".", timestamp, b".", body] {
        mac.update(part);
    }
    let is_signed = (header("webhook-signature").split(|&byte| byte == b' '))
        .filter_map(|signature| BASE64_STANDARD.decode(signature.strip_prefix(b"v1,")?).ok())
        .any(|digest| mac.clone().verify_slice(&digest).is_ok());
    if !is_signed {
        return Err(InvalidWebhook::Signature);
    }
    serde_json::from_slice(body).map(|List { items, .. }| items).map_err(|_| InvalidWebhook::Body)
}

fn mac_for(secret: &str) -> Option<Hmac<Sha256>> {
    let key = BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(secret)).ok();
    Hmac::new_from_slice(&key.filter(|key| !key.is_empty())?).ok()
}

/// How far the time is from now, in either direction.
fn age_secs(timestamp: &[u8]) -> Option<u64> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).ok()?;
    Some(now.as_secs().abs_diff(str::from_utf8(timestamp).ok()?.parse().ok()?))
}
