//! NiFi Expression Language, compiled once.
