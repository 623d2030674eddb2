//! Clients that send envelopes one after another, claim them at every daemon at once, and remember every answer.

use std::{
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    time::Duration,
};

use futures_util::future::join_all;
use hongbao::{
    client::{Answer, Error},
    domain::{Code, EnvelopeView, Share},
};
use tokio::time::sleep;

use crate::{
    checkout::{self, Checkout},
    load::Clients,
    steering::{self, Steered},
    support::{Fields, Value, fresh_key, json},
};

/// Claims in a wave while the run is ahead of its pace.
const TRICKLE: usize = 4;
const PAUSE: Duration = Duration::from_millis(20);
pub const MEAN_SHARE: u64 = 100;
const NEVER: usize = usize::MAX;

pub struct Crowd {
    count: u64,
    /// Claims in flight at once.
    wave: usize,
    terms: fn(&Value) -> Value,
    /// An envelope is cancelled, amid claims, once this many users have tried.
    cancel_after: usize,
    /// Envelopes that are sent and claimed at once. Small ones then share a log.
    together: usize,
    /// Its envelopes are amended amid claims, and every second one is paid for with outside money.
    is_steered: bool,
}

const PLAIN: Crowd = Crowd {
    count: 50_000,
    wave: 2_048,
    terms: |_| json!({}),
    cancel_after: NEVER,
    together: 1,
    is_steered: false,
};

/// Each is given a coupon template's id.
pub const CROWDS: [Crowd; 8] = [
    PLAIN,
    Crowd { wave: 512, terms: |_| json!({"split": "fair"}), cancel_after: 10_000, ..PLAIN },
    Crowd { wave: 256, terms: |_| json!({"ttl_secs": 1}), ..PLAIN },
    Crowd { count: 10, wave: 16, terms: |_| json!({"split": "equal"}), ..PLAIN },
    Crowd { count: 30, wave: 4, terms: |_| json!({"ttl_secs": 2}), together: 12, ..PLAIN },
    Crowd {
        count: 1_000,
        wave: 128,
        terms: |template| json!({"parts": 4, "coupon_template": template}),
        ..PLAIN
    },
    Crowd { count: 40, wave: 8, is_steered: true, ..PLAIN },
    Crowd { count: 120, wave: 16, terms: |_| json!({"parts": 4}), is_steered: true, ..PLAIN },
];

/// One envelope, and what each user heard about it. User `n` is named `un`, in every round.
pub struct Round {
    pub envelope: EnvelopeView,
    pub users: Vec<Told>,
    pub checkouts: Vec<Checkout>,
    pub steered: Steered,
}

/// The sum of the answers that one user got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Told {
    OnlyBusy,
    Unknown,
    /// Lost the draw, or came ahead of the release rate. A later try may still win.
    TurnedAway,
    Refused(Code),
    Share(Share),
}

impl Told {
    fn hear(&mut self, answer: &Result<Answer<Share>, Error>) {
        *self = match (*self, answer) {
            (Self::OnlyBusy | Self::Unknown | Self::TurnedAway, Ok(share)) => {
                Self::Share(share.value)
            }
            (Self::Share(first), Ok(again)) if first == again.value => return,
            (Self::OnlyBusy | Self::TurnedAway, Err(Error { code: Code::Unknown, .. })) => {
                Self::Unknown
            }
            (_, Err(Error { code: Code::Busy | Code::Unknown, .. })) => return,
            // These write nothing, so they cannot stop an earlier try's commit from arriving late.
            (Self::Unknown, Err(Error { code: Code::Missed | Code::AllHeld, .. })) => return,
            (
                Self::OnlyBusy | Self::TurnedAway,
                Err(Error { code: Code::Missed | Code::AllHeld, .. }),
            ) => Self::TurnedAway,
            (
                Self::OnlyBusy | Self::Unknown | Self::TurnedAway | Self::Refused(_),
                Err(Error {
                    code: code @ (Code::SoldOut | Code::Expired | Code::Cancelled), ..
                }),
            ) => Self::Refused(*code),
            _ => panic!("a user who had been told {self:?} was then told {answer:?}"),
        }
    }
}

pub async fn run(number: usize, clients: Clients) -> Vec<Round> {
    let (crowd, sender) = (&CROWDS[number], format!("sender{number}"));
    let template = clients.create("/v1/coupon-templates", json!({"valid_secs": 86_400})).await;
    let total = crowd.count * MEAN_SHARE;
    let terms = json!({"sender": sender, "total": total, "count": crowd.count})
        .with((crowd.terms)(&template["id"]));
    let mut rounds = Vec::new();
    while !clients.meter.is_over() {
        let mut terms = terms.clone();
        if crowd.is_steered && rounds.len() % 2 == 1 {
            terms["payment_id"] = fresh_key().into();
        } else {
            let deposit = json!({"amount": total * crowd.together as u64});
            clients.create(&format!("/v1/users/{sender}/deposits"), deposit).await;
        }
        let round = async |_| {
            let sent = clients.create("/v1/envelopes", terms.clone()).await;
            let envelope = serde_json::from_value(sent).unwrap();
            let mut round = Round {
                envelope,
                users: Vec::new(),
                checkouts: Vec::new(),
                steered: Steered::default(),
            };
            if crowd.is_steered {
                round.play_and_steer(number, &clients).await;
            } else {
                round.play(number, &clients).await;
            }
            round
        };
        rounds.extend(join_all((0..crowd.together).map(round)).await);
    }
    rounds
}

impl Round {
    async fn play_and_steer(&mut self, number: usize, clients: &Clients) {
        let (envelope, has_ended) = (self.envelope.clone(), AtomicBool::new(false));
        let play = async {
            self.play(number, clients).await;
            has_ended.store(true, SeqCst);
        };
        (self.steered, ()) = tokio::join!(steering::run(clients, &envelope, &has_ended), play);
    }

    /// Claims in waves until the envelope has ended.
    async fn play(&mut self, number: usize, clients: &Clients) {
        let (crowd, meter, envelope) = (&CROWDS[number], &clients.meter, &self.envelope);
        let mut again: Vec<usize> = Vec::new();
        loop {
            let size = if meter.is_ahead() { TRICKLE } else { crowd.wave };
            let newcomers = self.users.len()..self.users.len() + size;
            self.users.resize(newcomers.end, Told::OnlyBusy);
            let wave: Vec<usize> = newcomers.chain(again.drain(..)).collect();

            let claims = join_all(wave.iter().map(|user| async move {
                let daemon = rand::random_range(0..clients.direct.len());
                let claim = envelope.claim_by(format!("u{user}").parse().unwrap());
                meter
                    .watch((number, daemon), clients.direct[daemon].claim(envelope.id, &claim))
                    .await
            }));
            if meter.is_over() || self.users.len() > crowd.cancel_after {
                let (answers, cancelled) =
                    tokio::join!(claims, clients.persistent.cancel(envelope.id));
                cancelled.unwrap();
                return wave
                    .iter()
                    .zip(&answers)
                    .for_each(|(user, answer)| self.users[*user].hear(answer));
            }

            let answers = claims.await;
            for (&user, answer) in wave.iter().zip(&answers) {
                self.users[user].hear(answer);
                // Some give up, so that `busy` and `unknown` are put to the test as last words. Some winners
                // click again.
                if rand::random_ratio(if answer.is_ok() { 1 } else { 25 }, 50) {
                    again.push(user);
                }
            }
            if let Ok(Answer { value: share, .. }) = &answers[0]
                && share.is_coupon
            {
                self.checkouts.extend(checkout::spend(clients, wave[0], share).await);
            }
            if wave.iter().any(|user| matches!(self.users[*user], Told::Refused(_))) {
                return;
            }
            if size == TRICKLE || answers.iter().any(Result::is_err) {
                sleep(PAUSE * crowd.together as u32).await;
            }
        }
    }
}
