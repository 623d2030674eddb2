//! The calls under `/v1/admin`.

use super::{
    call::{Call, Nothing, envelope, no_such_call, user},
    json,
    sale::sale,
};
use crate::domain::{AdminQuery, Code, Query, Refusal, Request};

impl Call<'_> {
    /// `segments` are those after `/v1/admin`.
    pub(super) fn admin(&self, segments: &[&str]) -> Result<Request, Refusal> {
        let query = match (self.method.as_str(), segments) {
            ("POST", ["envelopes", id, verb @ ("freeze" | "thaw")]) => {
                AdminQuery::Freeze(envelope(id)?, *verb == "freeze")
            }
            ("POST", ["sales", id, verb @ ("freeze" | "thaw")]) => {
                AdminQuery::Freeze(sale(id)?, *verb == "freeze")
            }
            ("POST", ["users", name, verb @ ("block" | "unblock")]) => {
                AdminQuery::Block(user(name)?, *verb == "block")
            }
            ("GET", ["users", name]) => AdminQuery::IsBlocked(user(name)?),
            ("GET", ["blocks"]) => {
                return Ok(Query::Admin(AdminQuery::Blocks(self.paging()?)).into());
            }
            ("POST", ["classes", class, verb @ ("pause" | "resume")]) => {
                let class = class.parse().map_err(|cause: &str| Code::NotFound.because(cause))?;
                AdminQuery::Pause(class, *verb == "pause")
            }
            ("POST", ["caps"]) => {
                self.query::<Nothing>()?;
                return Ok(Query::Admin(AdminQuery::SetCaps(json::body(self.body)?)).into());
            }
            ("GET", ["daemon"]) => AdminQuery::Daemon,
            ("GET", ["webhook"]) => AdminQuery::Webhook,
            ("POST", ["webhook"]) => return self.move_webhook(),
            ("GET", ["settings"]) => AdminQuery::Settings,
            ("GET", ["hot-spots"]) => AdminQuery::HotSpots,
            _ => return Err(no_such_call()),
        };
        self.plain(Query::Admin(query))
    }
}
