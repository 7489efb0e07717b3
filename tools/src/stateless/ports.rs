//! The ports of the root group, as the ends of a program.

use async_channel::{Receiver, Sender};
use penstock_api::{Context, Driver, Error, Event, FlowFile, Origin, Processor, Relationship, Result};
use penstock_engine::{Behaviour, Instance};
use std::collections::BTreeMap;
use std::sync::Arc;

/// A FlowFile on its way between a program and a flow.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message {
    pub attributes: BTreeMap<String, String>,
    pub content: Vec<u8>,
}

impl Message {
    pub fn new(content: impl Into<Vec<u8>>) -> Message {
        Message { attributes: BTreeMap::new(), content: content.into() }
    }

    pub fn with(mut self, name: &str, value: &str) -> Message {
        self.attributes.insert(name.into(), value.into());
        self
    }

    pub(crate) async fn of(file: &FlowFile) -> Result<Message> {
        let attributes = file.attributes().into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        Ok(Message { attributes, content: file.content().bytes().await?.to_vec() })
    }
}

pub type Outlet = Arc<dyn Fn(Message) -> Result<()> + Send + Sync>;

pub struct Parcel {
    pub messages: Vec<Message>,
    /// It is dropped if the transaction fails.
    pub receipt: Sender<()>,
}

const TRANSIT_URI: &str = "program:";

pub fn inlet(parcels: Receiver<Parcel>) -> Behaviour {
    Behaviour::new(move || Ok(Instance::driver(Inlet(parcels.clone()))))
}

pub fn outlet(take: Outlet) -> Behaviour {
    Behaviour::new(move || Ok(Instance::processor(Taker(take.clone()))))
}

struct Inlet(Receiver<Parcel>);

impl Driver for Inlet {
    async fn run(&self, cx: &Context) -> Result<()> {
        let origin = Origin::new(TRANSIT_URI);
        while let Some(Ok(Parcel { messages, receipt })) = cx.unless_stopped(self.0.recv()).await {
            let mut session = cx.begin().await?;
            for message in messages {
                let mut file = session.receive(&origin, cx.content(&message.content).await?);
                message.attributes.iter().for_each(|(name, value)| _ = file.set(name, value));
                session.route(file, Relationship(0));
            }
            cx.spawn(async move {
                session.commit().await?.durable().await;
                Ok(_ = receipt.try_send(()))
            });
        }
        Ok(())
    }
}

struct Taker(Outlet);

impl Processor for Taker {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let (message, take) = (Message::of(file).await?, self.0.clone());
        cx.blocking(move || take(message)).await.map_err(Error::retry)?;
        file.report(Event::Send, TRANSIT_URI);
        Ok(Relationship::REMOVE)
    }
}
