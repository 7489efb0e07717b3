//! A load generator for HTTP, TCP and syslog listeners.
