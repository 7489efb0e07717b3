//! The components on either side of the one under test.

use crate::{Context, Driver, Relationship, Result};
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard};

/// A FlowFile that has come out of the component under test.
#[derive(Clone, Debug)]
pub struct Output {
    pub relationship: String,
    pub attributes: BTreeMap<String, String>,
    pub content: Vec<u8>,
    pub is_penalized: bool,
}

impl Output {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.attributes.get(name).map(String::as_str)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.content).into_owned()
    }
}

/// Content, attributes, and which of the feeder's relationships it takes.
type Input = (Vec<u8>, Vec<(String, String)>, Relationship);

pub(super) struct Ends {
    /// By shard.
    inputs: Vec<(async_channel::Sender<Input>, async_channel::Receiver<Input>)>,
    fed: AtomicUsize,
    shards: AtomicUsize,
    outputs: Mutex<Vec<Output>>,
    are_penalized: AtomicBool,
}

impl Ends {
    pub fn new() -> Arc<Ends> {
        const MAX_SHARDS: usize = 16;
        let inputs = (0..MAX_SHARDS).map(|_| async_channel::unbounded()).collect();
        Arc::new(Ends {
            inputs,
            fed: 0.into(),
            shards: 1.into(),
            outputs: Mutex::default(),
            are_penalized: false.into(),
        })
    }

    pub fn feed(&self, content: &[u8], attributes: &[(&str, &str)], to: Relationship) {
        let attributes = attributes.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let shard = self.fed.fetch_add(1, Relaxed) % self.shards.load(Relaxed);
        self.inputs[shard].0.try_send((content.to_vec(), attributes, to)).expect("unbounded");
    }

    pub fn set_shards(&self, shards: usize) {
        self.shards.store(shards, Relaxed);
    }

    pub fn expect_penalized(&self, are_penalized: bool) {
        self.are_penalized.store(are_penalized, Relaxed);
    }

    pub fn outputs(&self) -> MutexGuard<'_, Vec<Output>> {
        self.outputs.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

/// Commits all that was enqueued at once, so that the component sees it as one batch.
pub(super) struct Feeder(pub Arc<Ends>);

impl Driver for Feeder {
    async fn run(&self, cx: &Context) -> Result<()> {
        let inputs = &self.0.inputs[cx.shard()].1;
        while let Some(Ok(first)) = cx.unless_stopped(inputs.recv()).await {
            let mut session = cx.begin().await?;
            let rest = std::iter::from_fn(|| inputs.try_recv().ok());
            for (content, attributes, to) in std::iter::once(first).chain(rest) {
                let mut file = session.create(cx.content(&content).await?);
                attributes.iter().for_each(|(name, value)| _ = file.set(name, value));
                session.route(file, to);
            }
            session.commit().await?;
        }
        Ok(())
    }
}

pub(super) struct Collector(pub Arc<Ends>, pub String);

impl Driver for Collector {
    async fn run(&self, cx: &Context) -> Result<()> {
        while let Some(mut session) = cx.input(None).await {
            let mut outputs = vec![];
            while let Some(file) = session.take() {
                outputs.push(Output {
                    relationship: self.1.clone(),
                    attributes: file
                        .attributes()
                        .into_iter()
                        .map(|(name, value)| (name.into(), value.into()))
                        .collect(),
                    content: file.content().bytes().await?.to_vec(),
                    is_penalized: self.0.are_penalized.load(Relaxed),
                });
                session.route(file, Relationship::REMOVE);
            }
            session.commit().await?;
            self.0.outputs().extend(outputs);
        }
        Ok(())
    }
}
