//! One signed POST, as the Standard Webhooks specification describes it.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use base64::{
    Engine,
    engine::general_purpose::{STANDARD, STANDARD_NO_PAD},
};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::{Client, StatusCode, Url, redirect::Policy};
use sha2::Sha256;

use crate::{client::Tls, config::Config, domain::Time};

const TIMEOUT: Duration = Duration::from_secs(15);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const KEY_BYTES_MIN: usize = 16;

pub struct Receiver {
    client: Client,
    url: Url,
    signer: Hmac<Sha256>,
    pub(super) events_per_sec: Option<u32>,
}

/// Why a POST was not accepted. It never quotes the URL, which may hold a secret.
pub(super) struct Rejection {
    pub cause: String,
    /// The receiver objects to what was sent, so it may take a part of it.
    pub blames_content: bool,
}

impl Receiver {
    /// `None` if no webhook is configured. Connects to nothing yet.
    pub fn new(config: &Config) -> Result<Option<Self>> {
        let Some(url) = &config.webhook_url else { return Ok(None) };
        let url = Url::parse(url.expose()).ok();
        let url = (url.filter(|url| matches!(url.scheme(), "http" | "https")))
            .context("HONGBAO_WEBHOOK_URL must be a URL that starts with http:// or https://")?;
        let key = config.webhook_secret.as_ref().and_then(|secret| key(secret.expose())).context(
            "set HONGBAO_WEBHOOK_SECRET to `whsec_` and 16 or more bytes in base64, such as \
             `echo whsec_$(openssl rand -base64 32)` prints",
        )?;
        let events_per_sec = config.webhook_events_per_sec;
        ensure!(events_per_sec != Some(0), "webhook_events_per_sec: must be at least 1");

        // It fails only if it has been done already.
        let _ = Arc::unwrap_or_clone(Tls::provider()).install_default();
        let client = Client::builder()
            .no_proxy()
            .redirect(Policy::none())
            .timeout(TIMEOUT)
            .connect_timeout(CONNECT_TIMEOUT)
            .user_agent(concat!("hongbao/", env!("CARGO_PKG_VERSION")));
        // Plain HTTP must work on a host that has no certificates.
        let client = if url.scheme() == "http" { client.tls_certs_only([]) } else { client };
        let client = client.build().context("cannot set up the webhook's client")?;
        let signer = Hmac::new_from_slice(&key).expect("HMAC takes a key of any length");
        Ok(Some(Self { client, url, signer, events_per_sec }))
    }

    pub(super) async fn post(&self, id: &str, now: Time, body: Vec<u8>) -> Result<(), Rejection> {
        let secs = now.0 / 1000;
        let signed = self.signer.clone().chain_update(format!("{id}.{secs}.")).chain_update(&body);
        let signature = STANDARD.encode(signed.finalize().into_bytes());
        let request = (self.client.post(self.url.clone()))
            .header("content-type", "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", secs)
            .header("webhook-signature", format!("v1,{signature}"));
        let response = request.body(body).send().await.map_err(|error| {
            let cause = format!("{:#}", anyhow::Error::from(error.without_url()));
            Rejection { cause, blames_content: false }
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(());
        }
        let blames_content = matches!(
            status,
            StatusCode::BAD_REQUEST
                | StatusCode::PAYLOAD_TOO_LARGE
                | StatusCode::UNPROCESSABLE_ENTITY
        );
        Err(Rejection { cause: format!("the receiver answered {status}"), blames_content })
    }
}

fn key(secret: &str) -> Option<Vec<u8>> {
    let text = secret.strip_prefix("whsec_").unwrap_or(secret).trim_end_matches('=');
    STANDARD_NO_PAD.decode(text).ok().filter(|key| key.len() >= KEY_BYTES_MIN)
}
