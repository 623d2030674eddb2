-- Finds what is open or frozen. A commit writes to it only when its log's state changes.
ALTER TABLE envelopes ADD KEY by_state (state)
