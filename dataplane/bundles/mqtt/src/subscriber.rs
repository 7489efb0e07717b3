//! The task that takes a subscription's messages for the shard, and acknowledges those that the shard has stored.

use crate::link::Link;
use crate::wire::{Incoming, Message, Outgoing, Qos, out_of_place};
use penstock_messaging::BATCH_BYTES;
use std::io;
use std::sync::Arc;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A message, which takes up room until it is dropped.
pub struct Delivery {
    pub message: Message,
    _room: OwnedSemaphorePermit,
}

pub struct Subscriber {
    pub filter: String,
    pub qos: Qos,
    pub max_messages: usize,
    pub deliveries: UnboundedSender<Delivery>,
    /// Deliveries that are durable. When this closes, the subscriber leaves.
    pub stored: UnboundedReceiver<Vec<Delivery>>,
}

impl Subscriber {
    pub async fn serve(mut self, mut link: Link) -> io::Result<()> {
        const ROOM_BYTES: usize = 2 * BATCH_BYTES;
        let (room, least_bytes) = (Arc::new(Semaphore::new(ROOM_BYTES)), ROOM_BYTES / self.max_messages);
        link.queue(Outgoing::Subscribe(&self.filter, self.qos))?;
        // Until it is answered, silence is a fault.
        link.ping()?;
        let mut waiting: Option<Message> = None;
        loop {
            let weight = waiting.as_ref().map(|it| (it.payload.len() + it.topic.len()).clamp(least_bytes, ROOM_BYTES));
            let next = async { if weight.is_some() { Err(link.stall().await) } else { link.listen().await } };
            tokio::select! {
                biased;
                stored = self.stored.recv() => match stored {
                    Some(stored) => stored.iter().try_for_each(|delivery| acknowledge(&mut link, &delivery.message))?,
                    None => return link.close().await,
                },
                Ok(_room) = room.clone().acquire_many_owned(weight.unwrap_or(0) as u32), if weight.is_some() => {
                    // If the shard has stopped listening, the message is not acknowledged.
                    let _ = self.deliveries.send(Delivery { message: waiting.take().expect("it was weighed"), _room });
                }
                packet = next => match packet? {
                    Incoming::Publish(message) => waiting = Some(message),
                    Incoming::Release(id) => link.queue(Outgoing::Complete(id))?,
                    Incoming::Subscribed(Err(reason)) => {
                        return Err(io::Error::other(format!("the broker refuses the subscription: {reason}")));
                    }
                    Incoming::Subscribed(Ok(())) | Incoming::Pong => {}
                    _ => return Err(out_of_place()),
                },
            }
        }
    }
}

fn acknowledge(link: &mut Link, message: &Message) -> io::Result<()> {
    match message.qos {
        Qos::Zero => Ok(()),
        Qos::One => link.queue(Outgoing::Ack(message.id)),
        Qos::Two => link.queue(Outgoing::Received(message.id)),
    }
}
