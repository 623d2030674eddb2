//! A list, an item at a time.

use hongbao_types::{List, ListOptions};

use crate::Error;

/// Every item of a list. `read` is called for each page, when its items are needed.
///
/// ```no_run
/// # use hongbao_client::{Client, Error, each};
/// # use hongbao_types::{Id, ListOptions};
/// # async fn example(client: &Client, id: Id) -> Result<(), Error> {
/// let mut shares = each(ListOptions::default(), async |page| client.shares(id, &page).await);
/// while let Some(share) = shares.next().await? {
///     println!("{} got {}", share.user, share.amount);
/// }
/// # Ok(())
/// # }
/// ```
pub fn each<T, Read>(first: ListOptions, read: Read) -> Each<T, Read>
where
    Read: AsyncFnMut(ListOptions) -> Result<List<T>, Error>,
{
    Each { read, items: Vec::new().into_iter(), next_page: Some(first) }
}

/// What [`each`] returns.
pub struct Each<T, Read> {
    read: Read,
    items: std::vec::IntoIter<T>,
    next_page: Option<ListOptions>,
}

impl<T, Read: AsyncFnMut(ListOptions) -> Result<List<T>, Error>> Each<T, Read> {
    /// After an error, the next call asks for the same page again.
    pub async fn next(&mut self) -> Result<Option<T>, Error> {
        while self.items.len() == 0
            && let Some(page) = self.next_page.clone()
        {
            let List { items, next } = (self.read)(page.clone()).await?;
            // The feed has no end, but its cursor stands still after the newest event.
            let goes_on = next.is_some() && next != page.cursor;
            self.next_page = goes_on.then_some(ListOptions { cursor: next, ..page });
            self.items = items.into_iter();
        }
        Ok(self.items.next())
    }
}
