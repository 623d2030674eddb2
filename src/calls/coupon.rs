//! The calls for coupons.

use hongbao_mysql::{Failure, coupon, replica::Reader};
use hongbao_protocol::coupon::Request;
use hongbao_rules::{
    ledger::{Action, CouponAction, CouponReadSet, Mark, Marked},
    workflows::checkout,
};
use hongbao_types::{
    Code, Coupon, CouponView, Id, List, Paging, Redemption, Refusal, ShareId, TemplateView, Text,
    filtered_cursor,
};

use super::{Handles, Plan};

pub fn plan(request: Request) -> Result<Plan, Refusal> {
    Ok(match request {
        Request::CreateCouponTemplate { template, key } => {
            Plan::ledger(Some(key), Action::Coupon(CouponAction::Template(*template)))
        }
        Request::Redeem { checkout, key } => {
            checkout.check()?;
            Plan::ledger(key, Action::Coupon(CouponAction::Redeem(*checkout)))
        }
        Request::ConfirmRedemption { id } => {
            Plan::ledger(None, Action::Coupon(CouponAction::Confirm(id)))
        }
        Request::CancelRedemption { id, if_state } => {
            Plan::ledger(None, Action::Coupon(CouponAction::Cancel(id, if_state)))
        }
        Request::RefundRedemption { id, refund, key } => {
            Plan::ledger(Some(key), Action::Coupon(CouponAction::Refund(id, refund.checked()?)))
        }
        Request::CouponTemplate { id } => Plan::task(async move |daemon| {
            let wanted = CouponReadSet { templates: [id].into(), ..CouponReadSet::default() };
            let rows = daemon.read(coupon::read(&daemon.ledger, &wanted)).await?;
            let template = rows.templates.get(&id).ok_or(Code::NotFound)?.as_ref().clone();
            Ok(TemplateView { id, template })
        }),
        Request::Redemption { id } => Plan::task(async move |daemon| {
            let wanted = CouponReadSet { redemptions: [id].into(), ..CouponReadSet::default() };
            let mut rows = daemon.read(coupon::read(&daemon.ledger, &wanted)).await?;
            Ok(rows.redemptions.remove(&id).ok_or(Code::NotFound)?)
        }),
        Request::FindRedemptions { reference, list } => {
            let (paging, reference) = list.filtered_paging(reference)?;
            let reference = reference.ok_or(Refusal::invalid("reference: missing"))?;
            Plan::task(async move |daemon| {
                daemon.list(|ledger| find(ledger, &reference, paging)).await
            })
        }
        Request::Coupon { id } => {
            Plan::task_at(Some(id.log.id()), async move |daemon| show(&daemon, id).await)
        }
        Request::Coupons { user, state, list } => {
            let (paging, filter) = list.filtered_paging(state)?;
            Plan::task(async move |daemon| {
                let (state, now) = (filter.unwrap_or_default(), daemon.bus.clock.now().at);
                let read =
                    |ledger: Reader| async move { ledger.coupons(&user, state, paging, now).await };
                let found = daemon.list(read).await?;
                let views = found.into_iter().map(|coupon| coupon.view(now)).collect();
                Ok(List::cut(views, paging.limit, |it: &CouponView| {
                    filtered_cursor(it.rank(), &filter)
                }))
            })
        }
    })
}

async fn find(
    ledger: Reader,
    reference: &Text,
    Paging { limit, cursor }: Paging<Id>,
) -> Result<List<Redemption>, Failure> {
    let (mark, before) =
        (Mark::reference(Marked::Redemption, reference), cursor.map_or(u64::MAX, Id::bits));
    let found = ledger.redemptions(&ledger.marked(&[mark], before, limit + 1).await?).await?;
    Ok(List::cut(found, limit, |it| filtered_cursor(it.id, reference)))
}

/// A coupon that was just won is posted first, as it is for a checkout that names it.
async fn show(daemon: &Handles, id: ShareId) -> Result<CouponView, Refusal> {
    let not_found = || Code::NotFound.because("no coupon has this id");
    let wanted =
        CouponReadSet { by_id: [id].into(), sponsors: [id.log.id()].into(), ..Default::default() };
    let mut rows = daemon.read(coupon::read(&daemon.ledger, &wanted)).await?;
    if !rows.by_id.contains_key(&id) {
        let events = match checkout::fetch(
            &*daemon.bus,
            &[rows.unposted(id).ok_or_else(not_found)?],
        )
        .await
        {
            Err(refusal) if refusal.code == Code::InvalidRequest => return Err(not_found()),
            fetched => fetched?,
        };
        checkout::post(&daemon.postings, events).await?;
        rows = daemon.read(coupon::read(&daemon.ledger, &wanted)).await?;
    }
    let coupon = rows.by_id.remove(&id).ok_or_else(Coupon::row_missing)?;
    Ok(coupon.view(daemon.bus.clock.now().at))
}
