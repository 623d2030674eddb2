//! The operator's calls. Each is safe to repeat.

use hongbao_types::*;
use serde::{Deserialize, Serialize};

use crate::{argument::*, route::declare};

/// The declarations. [`route`](super::route) explains each field.
#[macro_export]
macro_rules! admin_calls {
    ($expand:ident) => {
        $expand! { admin, Admin, "Operator";
            /// Stop an envelope where it is
            FreezeEnvelope = POST "/v1/admin/envelopes/{id}/freeze" {
                scope: Admin, shed: None, metric: Admin,
                takes: (id: EnvelopeId),
                gives: one<EnvelopeView>, client: [freeze_envelope],
            }
            /// Let a frozen envelope go on
            ThawEnvelope = POST "/v1/admin/envelopes/{id}/thaw" {
                scope: Admin, shed: None, metric: Admin,
                takes: (id: EnvelopeId),
                gives: one<EnvelopeView>, client: [thaw_envelope],
            }
            /// Stop a sale where it is
            FreezeSale = POST "/v1/admin/sales/{id}/freeze" {
                scope: Admin, shed: None, metric: Admin,
                takes: (id: SaleId),
                gives: one<SaleView>, client: [freeze_sale],
            }
            /// Let a frozen sale go on
            ThawSale = POST "/v1/admin/sales/{id}/thaw" {
                scope: Admin, shed: None, metric: Admin,
                takes: (id: SaleId),
                gives: one<SaleView>, client: [thaw_sale],
            }
            /// Stop a user from claiming, ordering and spending
            Block = POST "/v1/admin/users/{user}/block" {
                scope: Admin, shed: None, metric: Admin,
                takes: (user: UserId),
                gives: one<BlockView>, client: [block],
            }
            /// Block up to 1,000 users, and optionally cancel their held orders in every sale
            BlockMany = POST "/v1/admin/blocks" {
                scope: Admin, shed: None, metric: Admin,
                takes: (blocks: Body<NewBlocks>),
                gives: one<Blocked>, client: [block_many],
            }
            /// Cancel the held orders of up to 1,000 users in one sale
            ReleaseHolds = POST "/v1/admin/sales/{id}/release-holds" {
                scope: Admin, shed: None, metric: Admin,
                takes: (id: SaleId, holders: Body<Holders>),
                gives: one<Released>, client: [release_holds],
            }
            /// Lift a user's block
            Unblock = POST "/v1/admin/users/{user}/unblock" {
                scope: Admin, shed: None, metric: Admin,
                takes: (user: UserId),
                gives: one<BlockView>, client: [unblock],
            }
            /// Show whether a user is blocked
            IsBlocked = GET "/v1/admin/users/{user}" {
                scope: Admin, shed: None, metric: Read,
                takes: (user: UserId),
                gives: one<BlockView>, client: [block_of],
            }
            /// List the blocked users
            Blocks = GET "/v1/admin/blocks" {
                scope: Admin, shed: None, metric: Read,
                takes: (list: ListOptions),
                gives: list<BlockView>, client: [blocks],
            }
            /// Refuse a class of calls on every daemon
            Pause = POST "/v1/admin/classes/{class}/pause" {
                scope: Admin, shed: None, metric: Admin,
                takes: (class: Class),
                gives: one<Settings>, client: [pause],
            }
            /// Take a paused class of calls again
            Resume = POST "/v1/admin/classes/{class}/resume" {
                scope: Admin, shed: None, metric: Admin,
                takes: (class: Class),
                gives: one<Settings>, client: [resume],
            }
            /// Set all the caps; one that is left out is lifted
            SetCaps = POST "/v1/admin/caps" {
                scope: Admin, shed: None, metric: Admin,
                takes: (caps: Body<Caps>),
                gives: one<Settings>, client: [set_caps],
            }
            /// Show the switches and the caps
            Settings = GET "/v1/admin/settings" {
                scope: Admin, shed: None, metric: Read,
                takes: (),
                gives: one<Settings>, client: [settings],
            }
            /// List this daemon's busiest envelopes and sales
            HotSpots = GET "/v1/admin/hot-spots" {
                scope: Admin, shed: None, metric: Read,
                takes: (),
                gives: one<HotSpots>, client: [hot_spots],
            }
            /// The heartbeat between daemons
            Daemon = GET "/v1/admin/daemon" {
                scope: Admin, shed: None, metric: Read,
                takes: (),
                gives: unspecified<>, client: [],
            }
            /// Show how far the webhook has come
            Webhook = GET "/v1/admin/webhook" {
                scope: Admin, shed: None, metric: Read,
                takes: (),
                gives: one<WebhookStatus>, client: [webhook],
            }
            /// Replay or skip events
            MoveWebhook = POST "/v1/admin/webhook" {
                scope: Admin, shed: None, metric: Admin,
                takes: (to: Body<WebhookMove>),
                gives: one<WebhookStatus>, client: [move_webhook],
            }
        }
    };
}
admin_calls!(declare);

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct WebhookMove {
    /// The feed's cursor after which delivery goes on.
    pub cursor: String,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Holders {
    pub users: Vec<UserId>,
}
