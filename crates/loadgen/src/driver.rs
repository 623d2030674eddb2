//! The one load generator: a single task that keeps every connection's window full.
//!
//! It shares its cores with the servers, so it allocates nothing for a claim and reads the clock
//! once for each batch of answers.

use std::{
    cell::RefCell,
    cmp::Reverse,
    collections::BinaryHeap,
    future::poll_fn,
    pin::pin,
    task::{Context, Poll},
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use hongbao_types::Code;
use tokio::{task::unconstrained, time::sleep_until};

use crate::{
    op::{Answer, Op},
    report::{Recorder, Timing},
    system::{Link, System},
    tally::Acknowledged,
};

/// The first wait before a refused request is sent again. It doubles, as in the clients, so that
/// retries do not use up the CPU.
const RETRY_PAUSE: Duration = Duration::from_millis(10);
const RETRY_PAUSE_MAX: Duration = Duration::from_millis(160);
/// A run fails when it has had no final answer for this long.
const TIMEOUT: Duration = Duration::from_secs(60);
/// The longest sleep, after which a run looks at its deadlines.
const TICK: Duration = Duration::from_millis(100);

/// A source of requests, and the judge of their answers.
pub trait Workload {
    /// `None` if there is nothing to send until another answer comes. If no request is in flight
    /// either, the run ends.
    fn next(&mut self) -> Option<Op>;

    /// Whether this request is measured. Some only prepare others, as a send does for claims.
    fn counts(&self, _op: &Op) -> bool {
        true
    }

    /// Takes a final answer, and says whether it is one that the scenario expects.
    fn accepts(&mut self, op: &Op, answer: &Answer) -> bool;
}

/// When requests are sent. By default: as fast as they are answered, until the workload ends.
#[derive(Clone, Debug, Default)]
pub struct Pace {
    pub seconds: Option<u32>,
    /// How many requests to send in each second; the last rate holds from then on. Latency is
    /// counted from when a request was due, not from when it left.
    pub rates: Vec<u64>,
    /// Whether a measured request that gets `busy` or the like is dropped, instead of sent again.
    pub gives_up: bool,
}

pub struct Driver<'a, L> {
    lanes: Vec<Lane<L>>,
    acknowledged: &'a RefCell<Acknowledged>,
}

/// One connection, and the requests in flight on it.
struct Lane<L> {
    link: L,
    slots: Vec<Option<InFlight>>,
    free: Vec<u32>,
}

struct InFlight {
    op: Op,
    due: Instant,
    /// An earlier attempt may have taken effect, so a replayed answer is expected.
    is_in_doubt: bool,
    /// The wait after its next refusal.
    pause: Duration,
}

struct Run<'a, L, W> {
    lanes: &'a mut [Lane<L>],
    acknowledged: &'a RefCell<Acknowledged>,
    workload: &'a mut W,
    pace: &'a Pace,
    recorder: Recorder,
    started: Instant,
    deadline: Option<Instant>,
    /// The clock as last read.
    now: Instant,
    last_answer: Instant,
    next_due: Instant,
    /// The lane that is offered new requests first.
    turn: usize,
    in_flight: usize,
    is_starved: bool,
    retries: BinaryHeap<Reverse<(Instant, usize, u32)>>,
}

impl<'a, L: Link> Driver<'a, L> {
    pub async fn connect(
        system: &impl System<Link = L>,
        connections: u32,
        depth: u32,
        acknowledged: &'a RefCell<Acknowledged>,
    ) -> Result<Self> {
        let mut lanes = Vec::new();
        for _ in 0..connections {
            let (slots, free) = (0..depth).map(|slot| (None, slot)).unzip();
            lanes.push(Lane { link: system.connect().await?, slots, free });
        }
        Ok(Self { lanes, acknowledged })
    }

    /// Ends once every request has its final answer, so that the answers cover all that is stored.
    pub async fn run(&mut self, workload: &mut impl Workload, pace: &Pace) -> Result<Timing> {
        let now = Instant::now();
        let mut run = Run {
            lanes: &mut self.lanes,
            acknowledged: self.acknowledged,
            workload,
            pace,
            recorder: Recorder::new(now),
            started: now,
            deadline: pace.seconds.map(|seconds| now + Duration::from_secs(seconds.into())),
            now,
            last_answer: now,
            next_due: now,
            turn: 0,
            in_flight: 0,
            is_starved: false,
            retries: BinaryHeap::new(),
        };
        let mut alarm = pin!(sleep_until(now.into()));
        // Without `unconstrained`, tokio would make the task yield after 128 sockets.
        unconstrained(poll_fn(|cx| -> Poll<Result<()>> {
            while let Some(wake_at) = run.pass(cx)? {
                if alarm.is_elapsed() || wake_at < alarm.deadline().into_std() {
                    alarm.as_mut().reset(wake_at.into());
                }
                std::task::ready!(alarm.as_mut().poll(cx));
            }
            Poll::Ready(Ok(()))
        }))
        .await?;
        Ok(run.recorder.finish(Instant::now()))
    }

    /// The final answers to some requests, in the order of their arrival.
    pub async fn ask(&mut self, ops: impl IntoIterator<Item = Op>) -> Result<Vec<Answer>> {
        let mut answers = Vec::new();
        let keep = |answer: &Answer| {
            answers.push(answer.clone());
            !matches!(answer, Answer::Refused(_))
        };
        self.run(&mut independent(ops, keep), &Pace::default()).await?;
        Ok(answers)
    }
}

impl<L: Link, W: Workload> Run<'_, L, W> {
    /// Does all that can be done without waiting. Returns when to look again, unless the run is over.
    fn pass(&mut self, cx: &mut Context) -> Result<Option<Instant>> {
        for lane in 0..self.lanes.len() {
            while self.lanes[lane].link.poll_receive(cx)?.is_ready() {
                self.now = Instant::now();
                self.read_answers(lane)?;
                if self.pace.rates.is_empty() {
                    while self.issue(lane)? {}
                    self.lanes[lane].link.flush(cx)?;
                }
            }
        }
        self.now = Instant::now();
        self.retry()?;
        self.fill_lanes()?;
        self.lanes.iter_mut().try_for_each(|lane| lane.link.flush(cx))?;

        if self.in_flight == 0 && (self.is_starved || self.is_over()) {
            return Ok(None);
        }
        let is_stuck = self.now - self.last_answer > TIMEOUT;
        ensure!(!is_stuck, "no request has had a final answer for {TIMEOUT:?}");
        let next_retry = self.retries.peek().map(|Reverse((at, ..))| *at);
        let times = [next_retry, self.deadline, Some(self.next_due)].into_iter().flatten();
        Ok(times.filter(|at| *at > self.now).chain([self.now + TICK]).min())
    }

    fn is_over(&self) -> bool {
        self.deadline.is_some_and(|deadline| self.now >= deadline)
    }

    fn read_answers(&mut self, index: usize) -> Result<()> {
        let (lane, mut acknowledged) = (&mut self.lanes[index], self.acknowledged.borrow_mut());
        self.recorder.advance(self.now);
        while let Some((slot, answer)) = lane.link.take()? {
            let Some(Some(flight)) = lane.slots.get_mut(slot as usize) else {
                bail!("{answer:?} answers no request");
            };
            let counts = self.workload.counts(&flight.op);
            match &answer {
                Answer::Refused(refusal) if is_worth_retrying(refusal.code) => {
                    self.recorder.refusal();
                    flight.is_in_doubt |= refusal.code == Code::Unknown;
                    if flight.is_in_doubt || !(counts && self.pace.gives_up) {
                        self.retries.push(Reverse((self.now + flight.pause, index, slot)));
                        flight.pause = (2 * flight.pause).min(RETRY_PAUSE_MAX);
                        continue;
                    }
                }
                Answer::Share { replayed: true, .. } if !flight.is_in_doubt => {
                    bail!("{:?} was new, and was answered as a repeat", flight.op);
                }
                _ if self.workload.accepts(&flight.op, &answer) => {
                    acknowledged.record(&flight.op, &answer);
                    self.last_answer = self.now;
                    if counts {
                        self.recorder.answer(self.now - flight.due);
                    }
                }
                Answer::Refused(refusal) => bail!("a request was refused with {refusal}"),
                _ => bail!("{:?} was answered with {answer:?}", flight.op),
            }
            lane.slots[slot as usize] = None;
            lane.free.push(slot);
            self.in_flight -= 1;
        }
        Ok(())
    }

    fn retry(&mut self) -> Result<()> {
        while let Some(&Reverse((at, lane, slot))) = self.retries.peek()
            && at <= self.now
        {
            self.retries.pop();
            let Lane { link, slots, .. } = &mut self.lanes[lane];
            link.put(slot, &slots[slot as usize].as_ref().expect("a retry keeps its slot").op)?;
        }
        Ok(())
    }

    /// Gives new requests to the lanes in turn, until none will take another.
    fn fill_lanes(&mut self) -> Result<()> {
        let mut declined = 0;
        while declined < self.lanes.len() {
            declined = if self.issue(self.turn)? { 0 } else { declined + 1 };
            self.turn = (self.turn + 1) % self.lanes.len();
        }
        Ok(())
    }

    /// Sends one new request, if one is due and the lane has room.
    fn issue(&mut self, lane: usize) -> Result<bool> {
        if self.lanes[lane].free.is_empty() || self.next_due > self.now || self.is_over() {
            return Ok(false);
        }
        let op = self.workload.next();
        self.is_starved = op.is_none();
        let Some(op) = op else { return Ok(false) };
        let is_scheduled = !self.pace.rates.is_empty() && self.workload.counts(&op);
        let due = if is_scheduled { self.take_due_time() } else { self.now };

        let Lane { link, slots, free } = &mut self.lanes[lane];
        let slot = free.pop().expect("the lane has room");
        link.put(slot, &op)?;
        slots[slot as usize] = Some(InFlight { op, due, is_in_doubt: false, pause: RETRY_PAUSE });
        self.in_flight += 1;
        Ok(true)
    }

    fn take_due_time(&mut self) -> Instant {
        let (due, rates) = (self.next_due, &self.pace.rates);
        let second = ((due - self.started).as_secs() as usize).min(rates.len() - 1);
        self.next_due += Duration::from_nanos(1_000_000_000 / rates[second].max(1));
        due
    }
}

/// A part of a campaign answers `all_held` while it waits for budget from another part.
fn is_worth_retrying(code: Code) -> bool {
    code.is_transient() || code == Code::AllHeld
}

/// A workload whose requests do not depend on earlier answers.
pub fn independent(
    ops: impl IntoIterator<Item = Op>,
    accepts: impl FnMut(&Answer) -> bool,
) -> impl Workload {
    Independent(ops.into_iter(), accepts)
}

struct Independent<I, F>(I, F);

impl<I: Iterator<Item = Op>, F: FnMut(&Answer) -> bool> Workload for Independent<I, F> {
    fn next(&mut self) -> Option<Op> {
        self.0.next()
    }

    fn accepts(&mut self, _: &Op, answer: &Answer) -> bool {
        self.1(answer)
    }
}
