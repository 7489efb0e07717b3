//! Shards, queues, sessions and scheduling.
