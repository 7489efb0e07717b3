//! The control thread: health and metrics.
