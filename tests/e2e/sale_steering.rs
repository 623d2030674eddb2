//! Amending a sale, returns, and blocking its buyers.
