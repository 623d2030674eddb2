//! A shard, a database that does as the test says, and a clock that the test moves.

use std::{collections::BTreeMap, mem, sync::Arc};

use hongbao_rules::{
    campaign,
    engine::{
        CacheBudget, Command, CommitOutcome, Fetch, Job, LogRequest, Now, Report, Shard, Stored,
        Ticket,
    },
    envelope::split,
    format::{Keyring, Mac, Page, Record, Row},
};
use hongbao_types::{
    Claim, Credentials, Ending, EnvelopeView, Id, Kind, LogId, NewEnvelope, PartStatus, Pool,
    Reply, Time,
};
use rand::{SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

const START: &str = "2027-02-05T12:00:00Z";

pub struct Rig {
    pub shard: Shard,
    pub logs: BTreeMap<LogId, (Row, Vec<Page>)>,
    pub keys: Keyring,
    now: Now,
    asked: u32,
    replies: BTreeMap<u32, Reply>,
}

/// Sends an envelope, then checks each request's outcome: on one shard, and again with a new shard
/// for each request, which has only the pages to go by. `wait MS` moves the clock.
pub fn table(terms: Value, rows: &[(&str, &str)]) {
    for restarts in [false, true] {
        let mut rig = Rig::new();
        let id = rig.send(terms.clone());
        for (row, (request, expected)) in rows.iter().enumerate() {
            if restarts {
                rig.restart(usize::MAX);
            }
            match request.strip_prefix("wait ") {
                Some(ms) => rig.wait(ms.parse().unwrap()),
                None => assert_eq!(rig.ask(id, request), *expected, "row {row}, {restarts}"),
            }
        }
    }
}

/// A request in words, such as `claim ann attempt=2 group=family`.
fn parse(id: Id, request: &str) -> LogRequest {
    let words: Vec<_> = request.split(' ').collect();
    let option = |name| words.iter().find_map(|word| word.strip_prefix(name));
    let text = |name| option(name).map(|text| text.parse().unwrap());
    let claim = || Claim {
        token: Default::default(),
        user: words[1].parse().unwrap(),
        attempt: option("attempt=").map_or(1, |number| number.parse().unwrap()),
        credentials: Credentials::new(text("group=").as_ref(), text("passphrase=").as_ref()),
    };
    let command = match words[0] {
        "claim" => Command::Claim(claim()),
        "peek" => Command::Peek(claim()),
        "cancel" => Command::Close(Ending::Cancelled),
        "freeze" => Command::Freeze(true),
        "thaw" => Command::Freeze(false),
        "sweep" => Command::Sweep,
        other => panic!("no such request: {other}"),
    };
    let log = words.get(1).map_or(id.log(0), |user| id.log_of(&user.parse().unwrap()));
    LogRequest { log, command }
}

fn describe(reply: &Reply) -> String {
    match reply {
        Reply::Share { share, replayed } => {
            let again = if *replayed { " again" } else { "" };
            format!("#{} of {}{again}", share.id.position, share.amount)
        }
        Reply::Refused(refusal) => refusal.code.to_string(),
        other => format!("{other:?}").to_lowercase(),
    }
}

impl Rig {
    pub fn new() -> Self {
        Self {
            shard: Shard::new(CacheBudget::new(usize::MAX, 1).into(), StdRng::seed_from_u64(0)),
            logs: BTreeMap::new(),
            keys: Keyring::new("a secret for the tests of the engine", []),
            now: Now { at: START.parse().unwrap(), tick_ms: 0 },
            asked: 0,
            replies: BTreeMap::new(),
        }
    }

    /// Returns the old shard, which a test can put back to act as a second daemon.
    pub fn restart(&mut self, cache_bytes: usize) -> Shard {
        let rng = StdRng::seed_from_u64(self.asked.into());
        mem::replace(&mut self.shard, Shard::new(CacheBudget::new(cache_bytes, 1).into(), rng))
    }

    pub fn wait(&mut self, ms: u32) {
        self.now.at = Time(self.now.at.0 + i64::from(ms));
        self.now.tick_ms += u64::from(ms);
        self.shard.handle_tick(self.now, &self.keys);
    }

    /// Sets the wall clock back, as a time server may.
    pub fn rewind(&mut self, ms: i64) {
        self.now.at.0 -= ms;
    }

    /// Stores an envelope. Unless the terms say otherwise it has three shares of 10.
    pub fn send(&mut self, terms: Value) -> Id {
        let mut body = json!({"sender": "sue", "total": 30, "count": 3, "split": "equal"});
        body.as_object_mut().unwrap().extend(terms.as_object().unwrap().clone());
        let new: NewEnvelope = serde_json::from_value(body).unwrap();
        let terms = Arc::new(new.terms(self.now.at).unwrap());
        let serial = self.logs.len() as u64;
        let id = match terms.parts {
            1 => Id::new(self.now.at, 0, Kind::Envelope, serial),
            parts => Id::campaign(self.now.at, 0, 1, parts, serial),
        };
        let rng = &mut StdRng::seed_from_u64(serial);
        let pools = split::divide(Pool::whole(&terms), terms.parts, terms.prizes(), rng);
        for (log, pool) in id.logs().zip(pools) {
            self.place(log, Record::Envelope { terms: terms.clone(), pool });
        }
        id
    }

    fn place(&mut self, log: LogId, record: Record) {
        let row = record.first_row().unwrap();
        self.logs.insert(log, (row, vec![self.keys.sign(log, 0, Mac::default(), &[record])]));
    }

    /// Submits a request, and returns its ticket.
    pub fn begin(&mut self, id: Id, request: &str) -> u32 {
        self.submit(parse(id, request))
    }

    fn submit(&mut self, request: LogRequest) -> u32 {
        self.asked += 1;
        let ticket = Ticket { id: self.asked, ..Ticket::default() };
        self.shard.handle_request(ticket, request, self.now, &self.keys);
        self.asked
    }

    /// The outcome so far, which may be `waiting`.
    pub fn outcome(&self, ticket: u32) -> String {
        self.replies.get(&ticket).map_or("waiting".into(), describe)
    }

    /// The outcome of a request once the database has done all that it was asked.
    pub fn ask(&mut self, id: Id, request: &str) -> String {
        if request == "show" {
            let view = self.view(id);
            let (state, claimed, refunded) = (view.state, view.claimed_amount, view.refunded);
            return format!("{state:?}: {claimed} claimed, {refunded} refunded").to_lowercase();
        }
        let ticket = self.begin(id, request);
        self.finish();
        self.outcome(ticket)
    }

    pub fn view(&mut self, id: Id) -> EnvelopeView {
        EnvelopeView::of_parts(id, self.keys.token(id), &self.parts(id), self.now.at)
    }

    fn parts(&mut self, id: Id) -> Vec<PartStatus> {
        let status = |log| {
            let ticket = self.submit(LogRequest { log, command: Command::Status });
            self.finish();
            let Reply::Part(part) = self.replies[&ticket].clone() else { panic!("no status") };
            *part
        };
        id.logs().map(status).collect()
    }

    /// Takes a campaign's steps until there is none.
    pub fn step_campaign(&mut self, id: Id, mut empty: Option<u8>) {
        while let step = campaign::next_step(id, &self.parts(id), empty.take(), self.now.at)
            && !step.is_empty()
        {
            step.into_iter().for_each(|request| _ = self.submit(request));
            self.finish();
        }
    }

    /// Collects the replies that are out, and gives the jobs.
    pub fn poll(&mut self) -> Vec<Job> {
        let out = mem::take(self.shard.poll(self.now, &self.keys));
        for (ticket, reply) in out.replies {
            assert_eq!(self.replies.insert(ticket.id, reply), None, "a second answer");
        }
        out.jobs
    }

    pub fn only_job(&mut self) -> Job {
        let [job] = self.poll().try_into().expect("one job");
        job
    }

    pub fn finish(&mut self) {
        while let jobs = self.poll()
            && !jobs.is_empty()
        {
            jobs.into_iter().for_each(|job| self.run(job));
        }
    }

    pub fn run(&mut self, job: Job) {
        use CommitOutcome::{Committed, Rejected};
        match &job {
            Job::Commit { .. } => {
                let outcome = if self.store(&job) { Committed } else { Rejected };
                self.report_commit(job, outcome);
            }
            Job::Load { .. } => self.report(self.load(&job)),
            Job::Refill(log) => {
                self.step_campaign(log.id(), Some(log.part()));
                self.report(Report::Refill(*log));
            }
            Job::Emptied(id) => self.step_campaign(*id, None),
            Job::Quarantined(..) => {}
        }
    }

    /// Commits a job's pages if their logs have not moved on, and tells nobody.
    pub fn store(&mut self, job: &Job) -> bool {
        let Job::Commit { changes, .. } = job else { panic!("not a commit: {job:?}") };
        let is_next = |page: &Page| self.logs[&page.log].1.len() as u64 == page.version;
        let is_stored = changes.iter().all(|change| is_next(&change.page));
        for change in changes.iter().filter(|_| is_stored) {
            let (row, pages) = self.logs.get_mut(&change.page.log).unwrap();
            assert_eq!(mem::replace(row, change.after), change.before);
            pages.push(change.page.clone());
        }
        is_stored
    }

    /// Reports a commit's outcome, and stores nothing.
    pub fn report_commit(&mut self, job: Job, outcome: CommitOutcome) {
        let Job::Commit { set, lane, changes } = job else { panic!("not a commit: {job:?}") };
        let logs = changes.iter().map(|change| change.page.log).collect();
        self.report(Report::Commit { set, frees: Some(lane), logs, outcome });
    }

    pub fn load(&self, job: &Job) -> Report {
        let Job::Load { set, fetches } = job else { panic!("not a load: {job:?}") };
        let read = |fetch: &Fetch| {
            let (row, pages) = self.logs.get(&fetch.log)?;
            let Page { version, mac: head, .. } = *pages.last()?;
            let wanted = pages.iter().filter(|page| page.version >= fetch.from);
            let pages = wanted.take(fetch.pages_max as usize).cloned().collect();
            Some(Stored { version, head, row: *row, pages, is_archived: false })
        };
        let logs = fetches.iter().map(|fetch| fetch.log).collect();
        Report::Load { set: *set, logs, found: Ok(fetches.iter().map(read).collect()) }
    }

    pub fn report(&mut self, report: Report) {
        self.shard.handle_report(report, self.now, &self.keys);
    }

    /// An envelope that the shard has already read.
    pub fn with_envelope(terms: Value) -> (Self, Id) {
        let mut rig = Self::new();
        let id = rig.send(terms);
        rig.view(id);
        (rig, id)
    }
}
