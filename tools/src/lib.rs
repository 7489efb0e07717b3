//! Penstock's command line.
