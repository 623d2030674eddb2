-- Finds what is open or frozen. A commit writes to it only when its log's state changes. It names `id`
-- because MariaDB does not sort by the hidden end of an index on a partitioned table.
ALTER TABLE envelopes ADD KEY by_state (state, id)
