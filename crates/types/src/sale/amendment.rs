//! Changes to a sale's terms after it was made.

use serde::{Deserialize, Serialize};

use crate::{NewSale, Refusal, ReleaseRate, SaleTerms, Text, Time};

/// The body of a sale's amendment. What it leaves out stays as it is.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewSaleAmendment {
    /// Negative to take stock off sale.
    pub add_stock: Option<i32>,
    pub per_user_limit: Option<u32>,
    pub release_per_sec: Option<ReleaseRate>,
    pub hold_secs: Option<u32>,
    pub expires_at: Option<Time>,
    pub reference: Option<Text>,
}

/// A sale's amendment, as it is stored and listed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SaleAmendment {
    /// From 1 within the sale.
    pub number: u32,
    pub at: Time,
    /// The name of the API key that asked for it.
    pub key_name: String,
    #[serde(flatten)]
    pub changes: NewSaleAmendment,
}

impl SaleTerms {
    /// The terms after changes that were asked for `at` that time, or the first reason against them.
    /// Whether the stock still covers the orders is for the sale to check.
    pub fn amended(&self, changes: &NewSaleAmendment, at: Time) -> Result<Self, Refusal> {
        let reference = changes.reference.clone();
        Refusal::unless(
            *changes != NewSaleAmendment { reference, ..Default::default() },
            "give at least one of `add_stock`, `per_user_limit`, `release_per_sec`, `hold_secs` and \
             `expires_at`",
        )?;
        Refusal::unless(changes.add_stock != Some(0), "add_stock: must not be 0")?;
        let ttl_secs =
            changes.expires_at.map(|end| at.ttl_until(self.starts_at, end)).transpose()?;
        let terms = Self {
            stock: self.stock.saturating_add_signed(changes.add_stock.unwrap_or(0)),
            per_user_limit: changes.per_user_limit.unwrap_or(self.per_user_limit),
            release_per_sec: changes.release_per_sec.or(self.release_per_sec),
            hold_secs: changes.hold_secs.unwrap_or(self.hold_secs),
            ttl_secs: ttl_secs.unwrap_or(self.ttl_secs),
            expires_at: changes.expires_at.unwrap_or(self.expires_at),
            ..self.clone()
        };
        let fits = terms.stock <= NewSale::STOCK_MAX;
        Refusal::unless(fits, "add_stock: the stock would pass 100 million")?;
        terms.check().map(|()| terms)
    }
}
