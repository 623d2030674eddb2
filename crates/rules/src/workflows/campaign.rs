//! Moves a campaign's terms and budget between its parts, closes the parts, and refunds what is left.

use hongbao_types::{Code, Id, PartStatus, Refusal};

use super::{Clock, Logs};
use crate::campaign::next_step;

/// A move takes two steps and a close three; the rest allows for races with other moves.
const STEPS_MAX: usize = 8;

/// Takes the steps that are due, and returns whether there were any. `dry` is a part whose claims
/// are waiting for budget.
pub async fn advance(
    host: &(impl Clock + Logs),
    id: Id,
    mut dry: Option<u8>,
) -> Result<bool, Refusal> {
    for step in 0..STEPS_MAX {
        let requests = next_step(id, &host.parts(id).await?, dry, host.now().at);
        if requests.is_empty() {
            return Ok(step > 0);
        }
        // Once the dry part has been sent budget, it asks again by itself if it needs more.
        dry = dry.filter(|&part| requests.iter().all(|request| request.log != id.log(part)));
        host.ask_all(requests).await.into_iter().collect::<Result<Vec<_>, _>>()?;
    }
    Ok(true)
}

/// The state of each part, to show to a caller. A campaign with no share left is closed first, so
/// that no top-up reopens one that somebody has seen finished.
pub async fn status(host: &(impl Clock + Logs), id: Id) -> Result<Vec<PartStatus>, Refusal> {
    let parts = host.parts(id).await?;
    let claimed: u64 = parts.iter().map(|part| part.claimed_count).sum();
    if claimed < parts[0].terms.count || parts[0].ending.is_some() {
        return Ok(parts);
    }
    advance(host, id, None).await?;
    host.parts(id).await
}

/// Brings every part to the terms of `lead`, which is part 0, and returns their states.
pub(super) async fn spread_terms(
    host: &(impl Clock + Logs),
    id: Id,
    lead: PartStatus,
) -> Result<Vec<PartStatus>, Refusal> {
    if id.parts() == 1 {
        return Ok(vec![lead]);
    }
    // Only the terms must arrive. Other steps may fail, as the close of a frozen part does.
    _ = advance(host, id, None).await;
    let parts = status(host, id).await?;
    match parts.iter().any(|part| part.is_behind(&lead.terms)) {
        true => Err(Code::Busy.because("a part does not have the new terms yet")),
        false => Ok(parts),
    }
}
