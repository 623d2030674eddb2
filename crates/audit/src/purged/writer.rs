//! Copies what a purge will remove from the databases to a new folder.

use hongbao_mysql::{
    Database, Failure, Watch,
    purge::{
        export::{self, Export},
        survey,
    },
};
use hongbao_rules::ledger::Boundary;
use hongbao_types::SetId;

use super::{EventLine, FEED, Folder, LATE, LogItem, LogLine, Store, folder::Draft, logs_file};
use crate::{Sources, set_reader::Chunker};

/// The days must be sealed, so that their rows no longer change. The folder is on disk afterwards.
pub async fn write(
    sources: &Sources<'_>,
    store: &Store,
    previous: Boundary,
    boundary: Boundary,
    watch: Watch<'_>,
) -> Result<Folder, Failure> {
    let mut draft = store.draft(sources.sets.len() as SetId, previous, boundary)?;
    for (number, set) in (0..).zip(sources.sets) {
        write_logs(&mut draft, set, number, &previous, &boundary, watch).await?;
    }
    write_events(&mut draft, sources.ledger, &previous, &boundary, watch).await?;
    for selection in export::selections(&previous, &boundary) {
        let mut file = draft.begin(selection.table.name)?;
        let mut export = Export::new(sources.ledger, selection);
        while let Some(lines) = export.next(watch).await? {
            lines.iter().try_for_each(|line| file.push(line))?;
        }
        draft.add(file)?;
    }
    draft.close(sources.keys)
}

async fn write_logs(
    draft: &mut Draft,
    set: &Database,
    number: SetId,
    previous: &Boundary,
    boundary: &Boundary,
    watch: Watch<'_>,
) -> Result<(), Failure> {
    let (mut file, mut chunker) =
        (draft.begin(&logs_file(number))?, Chunker::from_boundary(previous));
    let (end, mut written) = (boundary.first_id(), 0);
    while chunker.is_before(end) {
        watch("writing envelopes and sales", written, 0);
        let chunk = chunker.read(set).await?;
        chunker.pass(&chunk);
        let pages = chunk.pages.into_iter().map(|page| (page.log, LogItem::Page(page)));
        let rows = chunk.rows.into_iter().map(|(log, row)| (log, LogItem::Row(log, row)));
        let mut items: Vec<_> = pages.chain(rows).filter(|(log, _)| log.0 < end).collect();
        // The sort is stable, so each log's pages stay in order, ahead of its row.
        items.sort_by_key(|(log, _)| *log);
        written += items.len() as u64;
        for (_, item) in items {
            file.push(&match item {
                LogItem::Page(page) => LogLine::of_page(page).ok_or(Failure::malformed("page"))?,
                LogItem::Row(log, row) => LogLine::of_row(log, row),
            })?;
        }
    }
    draft.add(file)
}

async fn write_events(
    draft: &mut Draft,
    ledger: &Database,
    previous: &Boundary,
    boundary: &Boundary,
    watch: Watch<'_>,
) -> Result<(), Failure> {
    let (mut feed, mut late) = (draft.begin(FEED)?, draft.begin(LATE)?);
    let (start, end, mut seen) = (previous.events, boundary.last_old_event, previous.events);
    while seen < end {
        watch("writing the feed", seen - start, end - start);
        for (number, event) in survey::events(ledger, seen, end).await? {
            seen = number;
            if number <= boundary.events {
                feed.push(&EventLine { number, event })?;
            } else if boundary.is_old(&event) {
                late.push(&EventLine { number, event })?;
            }
        }
    }
    draft.add(feed)?;
    draft.add(late)
}
