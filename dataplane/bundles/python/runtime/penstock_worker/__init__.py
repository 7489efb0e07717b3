"""What runs in the processes that the node starts. `src/protocol.rs` describes the other end."""
