//! Running a driver's work, up to Concurrent Tasks pieces at a time.

use futures_util::{TryStreamExt, stream};
use penstock_api::{Context, Error, FlowFile, Permit, Result, Session};

/// One run of a component that is a source unless a connection leads to it.
pub struct Turn {
    pub session: Session,
    /// It is durable.
    pub input: Option<FlowFile>,
    pub permit: Permit,
}

impl Turn {
    /// `None` when stopped.
    pub async fn next(cx: &Context) -> Option<Turn> {
        loop {
            let mut session = if cx.has_upstream() {
                cx.input(None).await?
            } else {
                cx.scheduled().await.then_some(())?;
                cx.begin().await.ok()?
            };
            // Taking input only with the permit in hand keeps the order.
            let permit = cx.unless_stopped(cx.permit()).await?;
            let input = session.take();
            if input.is_some() || !cx.has_upstream() {
                cx.share_input();
                session.flushed().await;
                return Some(Turn { session, input, permit });
            }
        }
    }
}

/// Starts on each piece of work as it comes, until there is no more. The permits in them bound how many there are.
pub async fn overlap<T>(next: impl AsyncFnMut() -> Option<T>, work: impl AsyncFn(T) -> Result<()>) -> Result<()> {
    let pieces = stream::unfold(next, |mut next| async move { Some((Ok::<_, Error>(next().await?), next)) });
    pieces.try_for_each_concurrent(None, |piece| work(piece)).await
}

/// Puts FlowFiles back as they were, in their places.
pub fn put_back(session: &mut Session, files: impl IntoIterator<Item = FlowFile>) {
    for mut file in files {
        file.undo();
        session.requeue(file);
    }
}
