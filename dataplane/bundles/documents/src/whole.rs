//! Work on content that must be in memory all at once.

use penstock_api::{Context, Error, FlowFile, Result};
use penstock_text::long_work;
use std::sync::Arc;

/// The largest document. Its tree takes several times as much memory.
pub const MAX_BYTES: u64 = 64 << 20;

/// Gives the content to `work`, on another thread if it is large.
#[inline]
pub async fn run<S: Send + Sync + 'static, T: Send + 'static>(
    file: &FlowFile,
    cx: &Context,
    setup: &Arc<S>,
    work: impl FnOnce(&S, &[u8]) -> Result<T> + Send + 'static,
) -> Result<T> {
    if file.size() > MAX_BYTES {
        return Err(Error::data(format_args!("the content is larger than the limit of {} MB", MAX_BYTES >> 20)));
    }
    long_work::run(cx, &file.content().bytes().await?, setup, work).await
}
