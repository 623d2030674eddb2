//! The statement by kind of money, all entries of a span, and `hongbao export`.
