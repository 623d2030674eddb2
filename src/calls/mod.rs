//! What the daemon does for each call of the API: a module for each feature, and a match arm for
//! each call.
//!
//! An arm runs on the core that received the call, before its scope and limits are checked. So it
//! only says what [`Work`] the call needs, and does none of it.

mod admin;
mod blocks;
mod coupon;
mod envelope;
mod handles;
mod history;
mod payout;
mod sale;
mod search;
mod wallet;

use std::sync::Arc;

use futures_util::{FutureExt, TryFutureExt};
use hongbao_protocol::{
    Request, answer::Shape, call::Call, envelope::payment_of_send, route::Route,
};
use hongbao_rules::{
    engine::{Command, LogRequest},
    ledger::{Action, LedgerRequest},
};
use hongbao_types::{Document, Id, IdempotencyKey, ListOptions, Refusal, Reply};
use serde::Serialize;

pub use self::handles::Handles;
use crate::bus::Work;

/// Work, with the route that says who may ask for it.
pub type Routed = (&'static Route, Work);

/// The work that a call needs, and how the replies become its one answer. Only a batch of claims
/// has more than one piece of work.
pub struct Plan<W = Work> {
    pub work: Vec<Result<W, Refusal>>,
    pub shape: Shape,
    /// For a list that is made from a log in memory: the most items that it can have.
    pub items_from_memory: Option<usize>,
}

/// `key_name` is that of the caller's API key.
pub fn plan(call: &Call, key_name: &str) -> Plan<Routed> {
    let planned = call.read().and_then(|(route, request)| {
        let Plan { work, shape, items_from_memory } = match request {
            Request::Envelope(request) => envelope::plan(request, key_name),
            Request::Sale(request) => sale::plan(request, key_name),
            Request::Wallet(request) => wallet::plan(request),
            Request::Coupon(request) => coupon::plan(request),
            Request::Admin(request) => admin::plan(request),
        }?;
        let work = work.into_iter().map(|work| Ok((route, work?))).collect();
        Ok(Plan { work, shape, items_from_memory })
    });
    planned.unwrap_or_else(|refusal| match payment_of_send(call) {
        Some(payment_id) => envelope::check_payment(payment_id, refusal),
        None => Plan::new(vec![Err(refusal)], Shape::Document),
    })
}

impl<W> Plan<W> {
    fn new(work: Vec<Result<W, Refusal>>, shape: Shape) -> Self {
        Self { work, shape, items_from_memory: None }
    }
}

impl Plan {
    /// The core that owns the log decides the request.
    fn log(request: LogRequest, shape: Shape) -> Self {
        Self::new(vec![Ok(Work::Log(request))], shape)
    }

    /// Lists the amendments of an envelope or a sale.
    fn amendments(id: Id, list: &ListOptions) -> Result<Self, Refusal> {
        let paging = list.paging()?;
        let request = LogRequest { log: id.log(0), command: Command::Amendments(paging) };
        Ok(Self { items_from_memory: Some(paging.limit), ..Self::log(request, Shape::Document) })
    }

    /// The ledger decides the action, once for each key. Without a key it is a dry run,
    /// unless it is safe to repeat.
    fn ledger(key: Option<IdempotencyKey>, action: Action) -> Self {
        let request = Box::new(LedgerRequest { key, action });
        Self::new(vec![Ok(Work::Ledger(request))], Shape::Document)
    }

    /// A task on this daemon answers the call, and may read tables and ask logs.
    fn task<T: Serialize, Answer: Future<Output = Result<T, Refusal>> + Send + 'static>(
        run: impl FnOnce(Arc<Handles>) -> Answer + Send + 'static,
    ) -> Self {
        Self::task_at(None, run)
    }

    /// The same, on the daemon that is the `home` of that envelope or sale.
    fn task_at<T: Serialize, Answer: Future<Output = Result<T, Refusal>> + Send + 'static>(
        home: Option<Id>,
        run: impl FnOnce(Arc<Handles>) -> Answer + Send + 'static,
    ) -> Self {
        let run = Box::new(|daemon| run(daemon).map_ok(|value| Document::ok(&value)).boxed());
        Self::new(vec![Ok(Work::Task { home, run })], Shape::Document)
    }

    /// A task that runs on the home daemon of `home`, and answers with the reply of a log or of the ledger.
    fn relay_at<Answer: Future<Output = Result<Reply, Refusal>> + Send + 'static>(
        home: Id,
        run: impl FnOnce(Arc<Handles>) -> Answer + Send + 'static,
    ) -> Self {
        let answer = |reply| Shape::Document.answer([reply].into_iter());
        let run = Box::new(move |daemon| run(daemon).map_ok(answer).boxed());
        Self::new(vec![Ok(Work::Task { home: Some(home), run })], Shape::Document)
    }
}
