//! Data of every released format must open.
