//! Reads the calls for the statement and the webhook's cursor.

use serde::Deserialize;

use super::{
    call::{Call, Nothing},
    json,
};
use crate::domain::{AdminQuery, Query, Refusal, Request, Time};

#[derive(Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct Span {
    /// By default, the beginning.
    #[cfg_attr(feature = "server", schema(value_type = Option<Time>))]
    from: Option<String>,
    /// Not included. By default, now.
    #[cfg_attr(feature = "server", schema(value_type = Option<Time>))]
    to: Option<String>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema), schema(as = WebhookMove))]
#[serde(deny_unknown_fields)]
pub(super) struct Move {
    /// The feed's cursor after which delivery goes on.
    cursor: String,
}

impl Call<'_> {
    pub(super) fn statement(&self) -> Result<Request, Refusal> {
        let Span { from, to } = self.query()?;
        Ok(Query::Statement { from: time("from", from)?, to: time("to", to)? }.into())
    }

    pub(super) fn move_webhook(&self) -> Result<Request, Refusal> {
        self.query::<Nothing>()?;
        let Move { cursor } = json::body(self.body)?;
        let cursor =
            cursor.parse().map_err(|_| Refusal::invalid("cursor: not one of the feed's"))?;
        Ok(Query::Admin(AdminQuery::MoveWebhook(cursor)).into())
    }
}

/// An offset's `+` arrives as a space unless it was percent-encoded, which people seldom do.
fn time(field: &str, text: Option<String>) -> Result<Option<Time>, Refusal> {
    let parse = |text: String| text.parse().or_else(|_| text.replace(' ', "+").parse());
    let time = text.filter(|text| !text.is_empty()).map(parse).transpose();
    time.map_err(|rule| Refusal::invalid(format!("{field}: {rule}")))
}
