//! The claims of a scenario as an application makes them: one call of the Rust client for each.

use std::task::{Context, Poll};

use anyhow::Result;
use futures_util::{StreamExt, stream::FuturesUnordered};
use hongbao::{
    client::Client,
    domain::{Claim, Id},
};
use hongbao_loadgen::{
    hongbao::Hongbao,
    op::{Answer, Op},
    system::{Link, System},
    tally::Tally,
};

/// Starts a claim. The type of its future cannot be named, so it is inferred from this function.
type Start<F> = fn(Client, u32, Id, Claim) -> F;

struct ThroughClient<'a, F>(&'a Hongbao, Start<F>);

struct Calls<F> {
    client: Client,
    start: Start<F>,
    claims: FuturesUnordered<F>,
    answered: Vec<(u32, Answer)>,
    /// Carries everything but claims: the deposits and sends that prepare them.
    other_ops: <Hongbao as System>::Link,
}

pub fn system(hongbao: &Hongbao) -> impl System {
    ThroughClient(hongbao, claim)
}

async fn claim(client: Client, slot: u32, envelope: Id, claim: Claim) -> (u32, Answer) {
    let answer = match client.claim(envelope, &claim).await {
        // A repeat comes from the client's own retry. If it did not, the read-back will differ.
        Ok(won) => Answer::share(&won.value, false),
        Err(error) => error.into(),
    };
    (slot, answer)
}

impl<F: Future<Output = (u32, Answer)>> System for ThroughClient<'_, F> {
    type Link = Calls<F>;

    async fn connect(&self) -> Result<Calls<F>> {
        let Self(hongbao, start) = *self;
        let client = hongbao.client();
        client.currency().await?;
        let (claims, answered) = Default::default();
        Ok(Calls { client, start, claims, answered, other_ops: hongbao.connect().await? })
    }

    async fn stored(&self, items: &[u64]) -> Result<Tally> {
        self.0.stored(items).await
    }
}

impl<F: Future<Output = (u32, Answer)>> Link for Calls<F> {
    fn put(&mut self, slot: u32, op: &Op) -> Result<()> {
        let Op::Claim { item, user } = op else { return self.other_ops.put(slot, op) };
        let claim = Claim::by(user.name(), item.token);
        self.claims.push((self.start)(self.client.clone(), slot, item.hongbao_id()?, claim));
        Ok(())
    }

    /// A call is sent when it is first polled.
    fn flush(&mut self, cx: &mut Context) -> Result<()> {
        if self.poll_claims(cx) {
            cx.waker().wake_by_ref();
        }
        self.other_ops.flush(cx)
    }

    fn poll_receive(&mut self, cx: &mut Context) -> Poll<Result<()>> {
        if self.poll_claims(cx) { Poll::Ready(Ok(())) } else { self.other_ops.poll_receive(cx) }
    }

    fn take(&mut self) -> Result<Option<(u32, Answer)>> {
        self.answered.pop().map_or_else(|| self.other_ops.take(), |answer| Ok(Some(answer)))
    }
}

impl<F: Future<Output = (u32, Answer)>> Calls<F> {
    /// Whether there are answers to take.
    fn poll_claims(&mut self, cx: &mut Context) -> bool {
        while let Poll::Ready(Some(answer)) = self.claims.poll_next_unpin(cx) {
            self.answered.push(answer);
        }
        !self.answered.is_empty()
    }
}
