//! The two ways to write a component, and the loops that run a processor.

use crate::context::Permit;
use crate::{Context, FlowFile, Relationship, Result, Session};
use penstock_storage::{Task, yield_now};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

/// Edits one FlowFile and says where it goes, so it can neither forget one nor route it twice.
#[allow(async_fn_in_trait, reason = "components stay on their shard, so their futures need not be Send")]
pub trait Processor: 'static {
    /// Runs once on each shard, before any FlowFile.
    async fn start(&mut self, _cx: &Context) -> Result<()> {
        Ok(())
    }

    /// An error undoes the FlowFile's edits, copies and children. See [`Error`](crate::Error) for where it goes.
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship>;

    /// For [`Placement::ByKey`](crate::Placement::ByKey). A FlowFile with no key stays where it is.
    fn key(&self, _file: &FlowFile) -> Result<Option<String>> {
        Ok(None)
    }
}

/// Owns a loop and opens sessions: a source, a merge, a batch sink, or anything with state.
#[allow(async_fn_in_trait, reason = "components stay on their shard, so their futures need not be Send")]
pub trait Driver: 'static {
    /// Runs until the component is stopped. An error rolls back its sessions and tickets, raises a bulletin, and
    /// has it built and run again after a pause. It counts as started when it first waits, so bind sockets before.
    async fn run(&self, cx: &Context) -> Result<()>;

    /// For [`Placement::ByKey`](crate::Placement::ByKey). A FlowFile with no key stays where it is.
    fn key(&self, _file: &FlowFile) -> Result<Option<String>> {
        Ok(None)
    }
}

/// A component, ready to run on one shard. Only its loop is boxed, so `process` is a direct call.
pub struct Instance(Box<dyn FnOnce(Context) -> Task<'static, Result<()>>>);

impl Instance {
    pub fn processor(mut processor: impl Processor) -> Instance {
        Instance(Box::new(|cx| {
            Box::pin(async move {
                processor.start(&cx).await?;
                let processor = Rc::new(processor);
                let keyed = processor.clone();
                cx.station().key_of.replace(Some(Rc::new(move |file| keyed.key(file))));
                if cx.station().behaviour.calls_out {
                    call_out(processor, &cx).await
                } else {
                    transform(&*processor, &cx).await
                }
            })
        }))
    }

    pub fn driver(driver: impl Driver) -> Instance {
        Instance(Box::new(|cx| {
            let driver = Rc::new(driver);
            let keyed = driver.clone();
            cx.station().key_of.replace(Some(Rc::new(move |file| keyed.key(file))));
            Box::pin(async move { driver.run(&cx).await })
        }))
    }

    /// A funnel or a port: it passes everything to its one relationship.
    pub fn relay() -> Instance {
        struct Relay;
        impl Processor for Relay {
            async fn process(&self, _: &mut FlowFile, _: &Context) -> Result<Relationship> {
                Ok(Relationship(0))
            }
        }
        Instance::processor(Relay)
    }

    pub(crate) fn run(self, cx: Context) -> Task<'static, Result<()>> {
        self.0(cx)
    }
}

/// Works through the input in batches of one commit each.
async fn transform(processor: &impl Processor, cx: &Context) -> Result<()> {
    /// Enough to spread a commit's cost thinly, and few enough to stay in the CPU's cache from one hop to the next.
    const MAX_BATCH: u32 = 256;
    const LONGEST_BATCH: Duration = Duration::from_millis(25);
    /// Handing a FlowFile over takes a microsecond or two of each shard, which only slow work repays.
    const WORTH_SHARING: Duration = Duration::from_micros(30);
    let host = &*cx.station().shard.host;
    let most = if cx.is_paced() { 1 } else { MAX_BATCH };
    let committing = Arc::new(async_lock::Semaphore::new(1));
    while let Some(mut session) = cx.input(None).await {
        let (began, mut count, mut away) = (session.began(), 0, Duration::ZERO);
        while let Some(mut file) = session.take() {
            count += 1;
            let outcome = processor.process(&mut file, cx).await;
            if !session.conclude(file, outcome) || count == most {
                break;
            }
            if host.should_yield() {
                let left = host.now();
                if left > began + LONGEST_BATCH {
                    break;
                }
                yield_now().await;
                away += host.now() - left;
            }
        }
        let is_slow = cx.concurrent_tasks() > 1 && count > 0 && (host.now() - began - away) / count > WORTH_SHARING;
        if !is_slow {
            session.commit().await?;
            continue;
        }
        // Order does not matter, so the next batch is worked on while this one's content is flushed.
        let turn = committing.acquire_arc().await;
        cx.spawn(async move { session.commit().await.map(|_| drop(turn)) });
        cx.share_input();
    }
    Ok(())
}

/// Keeps up to Concurrent Tasks calls in flight over the node, each in a session of its own.
async fn call_out(processor: Rc<impl Processor>, cx: &Context) -> Result<()> {
    async fn call(
        processor: &impl Processor,
        mut file: FlowFile,
        mut session: Session,
        _permit: Permit,
        cx: &Context,
    ) -> Result<()> {
        session.flushed().await;
        let outcome = processor.process(&mut file, cx).await;
        session.conclude(file, outcome);
        session.commit().await.map(drop)
    }
    // Asking for input only with a permit in hand keeps the order, and checks for room just before each call.
    while cx.has_input().await {
        let Some(permit) = cx.unless_stopped(cx.permit()).await else { break };
        let Some(mut session) = cx.try_input() else { continue };
        let Some(file) = session.take() else { continue };
        cx.share_input();
        let (processor, task_cx) = (processor.clone(), cx.clone());
        cx.spawn(async move { call(&*processor, file, session, permit, &task_cx).await });
    }
    Ok(())
}
