//! Reads one SET log by log, from its database or from a purge's file: first a log's pages, and
//! then its row.

use std::collections::VecDeque;

use hongbao_mysql::{
    Database, Failure,
    audit::set::{self, Chunk, Cursor},
};
use hongbao_rules::{
    engine::Stored,
    format::{Page, Version},
    ledger::Boundary,
};
use hongbao_types::{LogId, SetId};

use crate::{
    Audit,
    purged::{Folder, Lines, LogItem, LogLine, logs_file},
};

/// Measuring pages costs the server as much as reading them. So each read asks for a few more pages
/// than fitted in the last chunk, and at least this many.
const PAGES_MIN: usize = 8;

/// How far a SET's database has been read.
pub struct Chunker {
    after: Option<Cursor>,
    has_more: bool,
    pages_max: usize,
}

enum Source {
    Database(Chunker),
    File(Lines<LogLine>),
}

pub struct SetReader {
    pub set: SetId,
    source: Source,
    pages: VecDeque<Page>,
    rows: VecDeque<(LogId, Stored)>,
}

/// The log that comes after all those before a boundary, and before all others.
pub fn last_log_before(boundary: &Boundary) -> Option<LogId> {
    boundary.first_id().checked_sub(1).map(LogId)
}

impl Chunker {
    fn new(after: Option<Cursor>) -> Self {
        Self { after, has_more: true, pages_max: PAGES_MIN }
    }

    pub fn from_boundary(boundary: &Boundary) -> Self {
        Self::new(last_log_before(boundary).map(|log| (log, Version::MAX)))
    }

    /// Whether a log below this id may be unread.
    pub fn is_before(&self, end: u64) -> bool {
        self.has_more && self.after.is_none_or(|(log, _)| log.0 < end)
    }

    pub async fn read(&self, database: &Database) -> Result<Chunk, Failure> {
        set::chunk(database, self.after, self.pages_max).await
    }

    pub fn pass(&mut self, chunk: &Chunk) {
        (self.after, self.has_more) = (chunk.end, chunk.end.is_some());
        self.pages_max = PAGES_MIN.max(chunk.pages.len() * 3 / 2);
    }
}

impl SetReader {
    pub fn new(set: SetId, after: Option<Cursor>) -> Self {
        Self::of(set, Source::Database(Chunker::new(after)))
    }

    pub fn of_file(set: SetId, folder: &Folder) -> Result<Self, Failure> {
        Ok(Self::of(set, Source::File(folder.lines(&logs_file(set))?)))
    }

    fn of(set: SetId, source: Source) -> Self {
        Self { set, source, pages: VecDeque::new(), rows: VecDeque::new() }
    }

    /// The log that comes next.
    pub async fn peek(&mut self, audit: &Audit<'_>) -> Result<Option<LogId>, Failure> {
        while self.pages.is_empty() && self.rows.is_empty() && self.fill(audit).await? {}
        let page = self.pages.front().map(|page| page.log);
        Ok(page.into_iter().chain(self.rows.front().map(|(log, _)| *log)).min())
    }

    /// `false` if there was no more to read.
    async fn fill(&mut self, audit: &Audit<'_>) -> Result<bool, Failure> {
        match &mut self.source {
            Source::Database(chunker) if chunker.has_more => {
                let database = audit.sources().sets[usize::from(self.set)];
                let chunk = audit.read(|| chunker.read(database)).await?;
                chunker.pass(&chunk);
                (self.pages, self.rows) = (chunk.pages.into(), chunk.rows.into());
            }
            Source::Database(_) => return Ok(false),
            Source::File(lines) => {
                let Some(line) = lines.next() else { return Ok(false) };
                match line?.item().ok_or_else(|| lines.malformed())? {
                    LogItem::Page(page) => self.pages.push_back(page),
                    LogItem::Row(log, row) => self.rows.push_back((log, row)),
                }
                audit.pause_between_chunks(lines).await?;
            }
        }
        Ok(true)
    }

    pub async fn page(&mut self, audit: &Audit<'_>, log: LogId) -> Result<Option<Page>, Failure> {
        self.peek(audit).await?;
        Ok(self.pages.pop_front_if(|page| page.log == log))
    }

    /// Call it once the log has no more pages. The row is from the snapshot that showed there are none.
    pub fn row(&mut self, log: LogId) -> Option<Stored> {
        self.rows.pop_front_if(|(of, _)| *of == log).map(|(_, stored)| stored)
    }
}
