//! Amendments that a crash interrupts.
