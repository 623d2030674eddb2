//! The calls for envelopes. A campaign is an envelope, so they serve campaigns too.

use serde::Deserialize;
use serde_json::value::RawValue;

#[cfg(feature = "openapi")]
use crate::answer::{ClaimResults, PeekResults, Peeked};
use hongbao_types::*;

use crate::{
    argument::*,
    call::{Call, Reader},
    json,
    route::{Route, declare},
};

/// The declarations. [`route`](super::route) explains each field.
#[macro_export]
macro_rules! envelope_calls {
    ($expand:ident) => {
        $expand! { envelope, Envelope, "Envelopes";
            /// Claim a share
            Claim = POST "/v1/envelopes/{id}/claims" {
                scope: Claim, shed: Some(Class::Claims), metric: Claim,
                takes: (id: EnvelopeId, claim: Claim),
                gives: share<>, client: [],
            }
            /// See what a claim would get
            Peek = POST "/v1/envelopes/{id}/peek" {
                scope: Claim, shed: Some(Class::Claims), metric: Peek,
                takes: (id: EnvelopeId, claim: Claim),
                gives: one<Peeked>, client: [],
            }
            /// Make many claims, each with a result or a refusal of its own
            ClaimMany = POST "/v1/claims" {
                scope: Claim, shed: Some(Class::Claims), metric: Claim,
                takes: (claims: Batch),
                gives: one<ClaimResults>, client: [],
            }
            /// Make many peeks, each with a result or a refusal of its own
            PeekMany = POST "/v1/peeks" {
                scope: Claim, shed: Some(Class::Claims), metric: Peek,
                takes: (peeks: PeekBatch),
                gives: one<PeekResults>, client: [],
            }
            /// Find envelopes by payment, reference or state, newest first
            FindEnvelopes = GET "/v1/envelopes" {
                scope: Read, shed: Some(Class::Lists), metric: List,
                takes: (filter: EnvelopeFilter, list: ListOptions),
                gives: list<EnvelopeView>, client: [find_envelopes],
            }
            /// Send an envelope or a campaign
            Send = POST "/v1/envelopes" {
                scope: Send, shed: Some(Class::Sends), metric: Send,
                takes: (envelope: Body<NewEnvelope>, key: KeyOrDryRun),
                gives: created_or_dry_run<EnvelopeView, Terms>, client: [send],
            }
            /// Show an envelope
            Envelope = GET "/v1/envelopes/{id}" {
                scope: Read, shed: None, metric: Read,
                takes: (id: EnvelopeId),
                gives: one<EnvelopeView>, client: [envelope],
            }
            /// Close an envelope, and refund what is left
            Cancel = POST "/v1/envelopes/{id}/cancel" {
                scope: Send, shed: None, metric: Cancel,
                takes: (id: EnvelopeId),
                gives: one<EnvelopeView>, client: [cancel],
            }
            /// Top an envelope up, or change its rates or its end
            Amend = POST "/v1/envelopes/{id}/amendments" {
                scope: Send, shed: None, metric: Amend,
                takes: (id: EnvelopeId, changes: Body<NewAmendment>, key: Key),
                gives: created<EnvelopeView>, client: [amend],
            }
            /// List an envelope's amendments, oldest first
            Amendments = GET "/v1/envelopes/{id}/amendments" {
                scope: Read | Send, shed: None, metric: Read,
                takes: (id: EnvelopeId, list: ListOptions),
                gives: list<Amendment>, client: [amendments],
            }
            /// List the shares, by position
            Shares = GET "/v1/envelopes/{id}/claims" {
                scope: Read, shed: Some(Class::Lists), metric: List,
                takes: (id: EnvelopeId, list: ListOptions),
                gives: list<ShareView>, client: [shares],
            }
            /// List one user's shares, with their payouts
            SharesOf = GET "/v1/envelopes/{id}/claims/{user}" {
                scope: Read, shed: None, metric: Read,
                takes: (id: EnvelopeId, user: UserId),
                gives: whole_list<ShareView>, client: [shares_of],
            }
        }
    };
}
envelope_calls!(declare);

pub(crate) const BATCH_CLAIMS_MAX: usize = 1_000;

/// The body of a claim or a peek. In a batch it also names its envelope.
#[derive(Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Claim))]
#[serde(deny_unknown_fields)]
pub(crate) struct ClaimBody {
    envelope: Option<String>,
    user: UserId,
    token: String,
    group: Option<Text<0>>,
    passphrase: Option<Text<0>>,
    attempt: Option<u32>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Batch {
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<ClaimBody>))]
    claims: Vec<Box<RawValue>>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct PeekBatch {
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<ClaimBody>))]
    peeks: Vec<Box<RawValue>>,
}

/// The `payment_id` of a send or a top-up that is refused for a fault in some other part of it.
pub fn payment_of_send(call: &Call) -> Option<Text> {
    #[derive(Deserialize)]
    struct Funding {
        payment_id: Option<Text>,
    }

    let (route, _) = Route::find(&call.method, call.target.split('?').next()?)?;
    let is_paid = std::ptr::eq(route, &routes::Send) || std::ptr::eq(route, &routes::Amend);
    is_paid.then(|| json::body::<Funding>(call.body).ok()?.payment_id)?
}

impl ClaimBody {
    fn claim(&self) -> Result<Claim, Refusal> {
        Ok(Claim {
            token: self.token.parse().map_err(|cause: &str| Code::BadToken.because(cause))?,
            user: self.user,
            attempt: self.attempt.unwrap_or(1),
            credentials: Credentials::new(self.group.as_ref(), self.passphrase.as_ref()),
        })
    }
}

impl Argument for Claim {
    type Value = Self;

    fn read(_: &str, call: &mut Reader) -> Result<Self, Refusal> {
        let body: ClaimBody = json::body(call.body())?;
        Refusal::unless(body.envelope.is_none(), "envelope: here it belongs in the path")?;
        body.claim()
    }
}

impl Argument for EnvelopeFilter {
    type Value = Self;

    fn read(_: &str, call: &mut Reader) -> Result<Self, Refusal> {
        Ok(Self {
            payment_id: Param::read("payment_id", call)?,
            reference: Param::read("reference", call)?,
            state: Param::read("state", call)?,
            count_min: call.query_value("count_min", str::parse)?,
        })
    }
}

/// The claims or peeks of a batch, each with its envelope.
pub type Claims = Vec<Result<(Id, Claim), Refusal>>;

impl Argument for Batch {
    type Value = Claims;

    fn read(name: &str, call: &mut Reader) -> Result<Claims, Refusal> {
        read_batch(name, json::body::<Self>(call.body())?.claims)
    }
}

impl Argument for PeekBatch {
    type Value = Claims;

    fn read(name: &str, call: &mut Reader) -> Result<Claims, Refusal> {
        read_batch(name, json::body::<Self>(call.body())?.peeks)
    }
}

/// Each claim is read alone, so that a bad one does not fail the others.
fn read_batch(name: &str, claims: Vec<Box<RawValue>>) -> Result<Claims, Refusal> {
    if claims.len() > BATCH_CLAIMS_MAX {
        return Err(Refusal::invalid(format!("{name}: at most 1,000 in one call")));
    }
    let read = |claim: Box<RawValue>| {
        let body: ClaimBody = json::body(claim.get().as_bytes())?;
        let id = body.envelope.as_deref().ok_or(Refusal::invalid("envelope: missing"))?;
        Ok((EnvelopeId::parse(id)?, body.claim()?))
    };
    Ok(claims.into_iter().map(read).collect())
}
