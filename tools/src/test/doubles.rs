//! The components that a test adds to a flow, or puts in the place of its own.

use crate::stateless::Message;
use async_channel::{Receiver, Sender};
use penstock_api::{Context, Driver, FlowFile, Processor, Relationship, Result};
use penstock_engine::{Behaviour, Instance};

/// Sends the messages that it is given to their relationships.
pub fn feeder(messages: Receiver<(Relationship, Message)>) -> Behaviour {
    struct Feeder(Receiver<(Relationship, Message)>);
    impl Driver for Feeder {
        async fn run(&self, cx: &Context) -> Result<()> {
            while let Some(Ok((to, message))) = cx.unless_stopped(self.0.recv()).await {
                let mut session = cx.begin().await?;
                let mut file = session.create(cx.content(&message.content).await?);
                message.attributes.iter().for_each(|(name, value)| _ = file.set(name, value));
                session.route(file, to);
                session.commit().await?;
            }
            Ok(())
        }
    }
    Behaviour::new(move || Ok(Instance::driver(Feeder(messages.clone()))))
}

/// Keeps a copy of each FlowFile.
pub fn collector(seen: Sender<Message>) -> Behaviour {
    struct Collector(Sender<Message>);
    impl Processor for Collector {
        async fn process(&self, file: &mut FlowFile, _: &Context) -> Result<Relationship> {
            let _ = self.0.try_send(Message::of(file).await?);
            Ok(Relationship::REMOVE)
        }
    }
    Behaviour::new(move || Ok(Instance::processor(Collector(seen.clone()))))
}

#[derive(Clone)]
pub struct StandIn {
    pub to: Relationship,
    pub content: Option<Vec<u8>>,
    pub attributes: Vec<(String, Option<String>)>,
}

impl StandIn {
    pub fn behaviour(self) -> Behaviour {
        Behaviour::new(move || Ok(Instance::processor(self.clone())))
    }
}

impl Processor for StandIn {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        if let Some(content) = &self.content {
            file.set_content(cx.content(content).await?);
        }
        for (name, value) in &self.attributes {
            match value {
                Some(value) => file.set(name, value),
                None => file.remove(name),
            };
        }
        // Without the penalty, a failure that leads back here would keep the clock from moving.
        if cx.leads_back(self.to) {
            file.penalize();
        }
        Ok(self.to)
    }
}
