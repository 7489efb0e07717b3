//! Keeps work on a whole document from holding up a shard.

use penstock_api::{Context, Result};
use std::sync::Arc;

/// Runs `work` here if the input is small, and otherwise on another thread.
#[inline]
pub async fn run<S: Send + Sync + 'static, T: Send + 'static>(
    cx: &Context,
    input: &[u8],
    setup: &Arc<S>,
    work: impl FnOnce(&S, &[u8]) -> Result<T> + Send + 'static,
) -> Result<T> {
    /// About a millisecond of parsing.
    const SMALL_BYTES: usize = 128 << 10;
    if input.len() <= SMALL_BYTES {
        return work(setup, input);
    }
    let (setup, input) = (setup.clone(), input.to_vec());
    Box::pin(cx.blocking(move || work(&setup, &input))).await
}
