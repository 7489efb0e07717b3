//! A shard's hold on a client whose every call may block, its destructor too.

use futures_lite::future::or;
use penstock_api::{Context, Error, Result};
use rdkafka::error::KafkaError;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

/// How long a stop waits for brokers that do not answer.
const PARTING: Duration = Duration::from_secs(3);

pub struct Handle<T: Send + 'static>(Option<Arc<Mutex<T>>>);

impl<T: Send + 'static> Handle<T> {
    /// The client's threads must not start from a shard, whose one CPU they would inherit.
    pub async fn open(cx: &Context, make: impl FnOnce() -> Result<T, KafkaError> + Send + 'static) -> Result<Self> {
        cx.blocking(|| make().map(|client| Handle(Some(Arc::new(Mutex::new(client)))))).await.map_err(|error| {
            match error {
                // Its text has the value, which may be a secret.
                KafkaError::ClientConfig(_, _, name, _) => {
                    Error::retry(format_args!("librdkafka refuses the value of `{name}`"))
                }
                other => other.into(),
            }
        })
    }

    pub async fn call<R: Send + 'static>(&self, cx: &Context, work: impl FnOnce(&mut T) -> R + Send + 'static) -> R {
        let client = self.0.clone().expect("present until dropped");
        cx.blocking(move || work(&mut client.lock().unwrap_or_else(PoisonError::into_inner))).await
    }

    /// `None` if the component is stopped, and the call does not end soon after.
    pub async fn call_briefly<R: Send + 'static>(
        &self,
        cx: &Context,
        work: impl FnOnce(&mut T) -> R + Send + 'static,
    ) -> Option<R> {
        let patience = async {
            cx.stopped().await;
            cx.sleep(PARTING).await;
            None
        };
        or(async { Some(self.call(cx, work).await) }, patience).await
    }

    /// Unlike dropping it, this waits a while for the client to take its leave.
    pub async fn close(mut self, cx: &Context) {
        let client = self.0.take();
        cx.within(PARTING, cx.blocking(|| drop(client))).await;
    }
}

impl<T: Send + 'static> Drop for Handle<T> {
    fn drop(&mut self) {
        if let Some(client) = self.0.take() {
            // With no thread to be had, it is dropped here after all.
            let _ = std::thread::Builder::new().name("kafka-close".into()).spawn(|| drop(client));
        }
    }
}
