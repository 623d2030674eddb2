//! A user's summary, and their entries by time.
