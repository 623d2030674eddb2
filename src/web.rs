//! What the API's port and the admin port both do with hyper's requests and responses.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Response, StatusCode, header};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};

use crate::{
    config::KeyDigest,
    domain::{Code, Document, Refusal},
    wire::REQUEST_BYTES_MAX,
};

pub fn key_digest(headers: &HeaderMap) -> Option<KeyDigest> {
    KeyDigest::of_bearer(headers.get(header::AUTHORIZATION)?.as_bytes())
}

pub async fn read_body(body: Incoming) -> Result<Bytes, Refusal> {
    let too_large = || Code::TooLarge.because("a body is at most 1 MiB");
    if body.size_hint().lower() > REQUEST_BYTES_MAX as u64 {
        return Err(too_large());
    }
    match Limited::new(body, REQUEST_BYTES_MAX).collect().await {
        Ok(collected) => Ok(collected.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(too_large()),
        Err(_) => Err(Refusal::invalid("the body was cut short or badly chunked")),
    }
}

pub fn response(document: Document) -> Response<Full<Bytes>> {
    let mut response = Response::new(Full::new(document.body));
    *response.status_mut() =
        StatusCode::from_u16(document.status).unwrap_or(StatusCode::GATEWAY_TIMEOUT);
    let (headers, text) = (response.headers_mut(), HeaderValue::from_static);
    let content_type =
        if document.status < 400 { "application/json" } else { "application/problem+json" };
    headers.insert(header::CONTENT_TYPE, text(content_type));
    let cache_control = match document.max_age_secs {
        0 => text("no-store"),
        secs => format!("public, max-age={secs}").try_into().expect("it is ASCII"),
    };
    headers.insert(header::CACHE_CONTROL, cache_control);
    if document.replayed {
        headers.insert("idempotent-replayed", text("true"));
    }
    if document.retry_after_secs > 0 {
        headers.insert(header::RETRY_AFTER, document.retry_after_secs.into());
    }
    if document.status == 401 {
        headers.insert(header::WWW_AUTHENTICATE, text("Bearer"));
    }
    response
}
