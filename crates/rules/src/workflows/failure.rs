//! The error of every database operation.

/// Why a database operation failed, sorted by what became of its transaction.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// Nothing was written, and the transaction itself was not at fault.
    #[error("{0}")]
    Unavailable(String),
    /// The database stopped the transaction before its commit.
    #[error("{message}")]
    Rejected { is_duplicate: bool, message: String },
    /// The transaction may have committed, or may still commit.
    #[error("{0}")]
    InDoubt(String),
}

impl Failure {
    /// For stored data that this program cannot have written.
    pub fn malformed(what: &str) -> Self {
        Self::Unavailable(format!("a stored {what} is malformed"))
    }

    /// For a step that only reads: however it failed, nothing was written.
    pub fn harmless(self) -> Self {
        Self::Unavailable(self.to_string())
    }

    /// For a step that writes and does not commit, so that it leaves no doubt.
    pub fn before_commit(self) -> Self {
        if matches!(self, Self::InDoubt(_)) { self.harmless() } else { self }
    }
}
