//! What the audit remembers of a table that it has read in chunks.

/// One value for each chunk, found by any key within the chunk.
pub struct Chunks<K, V> {
    /// The last key of each chunk but the last.
    ends: Vec<K>,
    values: Vec<V>,
}

impl<K: Ord, V> Chunks<K, V> {
    pub fn new() -> Self {
        Self { ends: Vec::new(), values: Vec::new() }
    }

    /// The next chunk starts after this key.
    pub fn end(&self) -> Option<&K> {
        self.ends.last()
    }

    /// Adds a chunk, which has no `end` if it is the last. Returns whether more follow.
    pub fn push(&mut self, value: V, end: Option<K>) -> bool {
        self.values.push(value);
        self.ends.extend(end);
        self.ends.len() == self.values.len()
    }

    pub fn at(&self, key: &K) -> &V {
        &self.values[self.ends.partition_point(|end| end < key)]
    }

    pub fn at_mut(&mut self, key: &K) -> &mut V {
        &mut self.values[self.ends.partition_point(|end| end < key)]
    }

    /// Each chunk's value, with the key that it starts after.
    pub fn iter(&self) -> impl Iterator<Item = (Option<&K>, &V)> {
        [None].into_iter().chain(self.ends.iter().map(Some)).zip(&self.values)
    }
}
