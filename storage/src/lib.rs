//! The journal, content and provenance of a Penstock node.
