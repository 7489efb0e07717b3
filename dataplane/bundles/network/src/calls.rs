//! Running a component's calls to the outside, up to Concurrent Tasks at once over the node.

use penstock_api::{Context, FlowFile, Result, Session};
use std::rc::Rc;

pub trait Caller: 'static {
    /// Takes the FlowFiles for one call. `None` if there is nothing to do.
    fn gather(&self, cx: &Context, session: &mut Session) -> Option<Vec<FlowFile>>;

    /// Routes them, once they are durable. An error rolls the session back.
    async fn call(&self, cx: &Context, session: &mut Session, files: Vec<FlowFile>) -> Result<()>;
}

/// A source is called on its schedule, and anything else when it has input.
pub async fn run(caller: &Rc<impl Caller>, cx: &Context, is_source: bool) -> Result<()> {
    loop {
        let (mut session, permit) = if is_source {
            // The turn is taken with a permit in hand, so that a yield holds back the very next call.
            let Some(permit) = cx.unless_stopped(cx.permit()).await else { return Ok(()) };
            if !cx.scheduled().await {
                return Ok(());
            }
            (cx.begin().await?, permit)
        } else {
            let Some(session) = cx.input(None).await else { return Ok(()) };
            match cx.unless_stopped(cx.permit()).await {
                Some(permit) if !cx.is_stopping() => (session, permit),
                _ => return Ok(()),
            }
        };
        let Some(files) = caller.gather(cx, &mut session) else { continue };
        cx.share_input();
        let (caller, task_cx) = (caller.clone(), cx.clone());
        cx.spawn(async move {
            let (cx, _permit) = (&task_cx, permit);
            session.flushed().await;
            let outcome = async {
                caller.call(cx, &mut session, files).await?;
                session.commit().await.map(drop)
            };
            outcome.await.inspect_err(|_| cx.back_off())
        });
    }
}
