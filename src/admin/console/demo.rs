//! Under `hongbao dev`, the console's way to the API's port, which a browser keeps it from calling.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Result;
use bytes::Bytes;
use hongbao_client::Tls;
use hongbao_types::{Code, Document, Refusal};
use http::HeaderMap;
use reqwest::Client;

/// Longer than the API takes to answer anything.
const TIMEOUT: Duration = Duration::from_secs(15);

/// The demo's calls are real ones: they meet the same scopes, switches, limits and metrics.
pub struct Demo {
    client: Client,
    api: SocketAddr,
}

impl Demo {
    pub fn new(api: SocketAddr) -> Result<Self> {
        // It fails only if it has been done already.
        let _ = Arc::unwrap_or_clone(Tls::provider()).install_default();
        let client = Client::builder().no_proxy().tls_certs_only([]).timeout(TIMEOUT).build()?;
        Ok(Self { client, api })
    }

    /// POSTs to `/v1/TARGET`.
    pub async fn relay(
        &self,
        target: &str,
        headers: &HeaderMap,
        body: Bytes,
    ) -> Result<Document, Refusal> {
        let mut request = self.client.post(format!("http://{}/v1/{target}", self.api)).body(body);
        for name in ["authorization", "idempotency-key"] {
            if let Some(value) = headers.get(name) {
                request = request.header(name, value);
            }
        }
        let response = request.send().await.map_err(|_| Code::Unknown)?;
        let status = response.status().as_u16();
        Ok(Document::new(status, response.bytes().await.map_err(|_| Code::Unknown)?))
    }
}
