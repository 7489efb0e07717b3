//! What librdkafka says of its connections, which explains a timeout or a silence.

use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use std::sync::{Mutex, PoisonError};

/// Only the latest is kept.
#[derive(Default)]
pub struct Complaints(Mutex<Option<String>>);

impl Complaints {
    pub fn add(&self, error: &KafkaError, reason: &str) {
        // This follows each of the others, and says less.
        if error.rdkafka_error_code() != Some(RDKafkaErrorCode::AllBrokersDown) {
            *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(reason.into());
        }
    }

    pub fn take(&self) -> Option<String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}
