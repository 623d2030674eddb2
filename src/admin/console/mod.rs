//! The console: a page that is built into the binary, and holds no data until it is given a key.

mod demo;
mod status;

use http::{HeaderValue, header};

pub use self::{demo::Demo, status::status};

use crate::web;

/// Nothing inline runs, nothing loads from elsewhere, and no string can become markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

/// Each file's path, type and contents.
macro_rules! files {
    ($($content_type:literal: $($name:literal)+;)*) => {
        &[$($((concat!("/console/", $name), $content_type, include_str!(concat!("page/", $name))),)+)*]
    };
}

const FILES: &[(&str, &str, &str)] = files! {
    "text/html; charset=utf-8": "index.html";
    "image/svg+xml": "icon.svg";
    "text/css; charset=utf-8": "base.css" "panels.css" "lookup.css" "demo.css";
    "text/javascript; charset=utf-8":
        "address.js" "amend.js" "api.js" "card.js" "chart.js" "coupon.js" "demo.js" "dom.js"
        "envelope.js" "format.js" "health.js" "language.js" "layouts.js" "list.js" "live.js"
        "lookup.js" "main.js" "metrics.js" "overview.js" "patch.js" "problem.js" "sale.js"
        "search.js" "status.js" "switches.js" "terms.js" "traffic.js" "user.js" "words.js";
};

pub fn file(path: &str) -> Option<web::Response> {
    let path = if path == "/" { "/console/index.html" } else { path };
    let &(_, content_type, contents) = FILES.iter().find(|file| file.0 == path)?;
    let mut response = web::text(content_type, contents);
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    Some(response)
}
