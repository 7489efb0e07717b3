//! The task that sends the shard's batches of messages, and says which of them the broker has.

use crate::link::{Dialing, Link};
use crate::wire::{Incoming, Message, Outgoing, Qos};
use std::collections::HashMap;
use std::io;
use tokio::sync::{mpsc, oneshot};

pub type Outcomes = Vec<Result<(), String>>;
pub type Batch = (Vec<Message>, oneshot::Sender<Outcomes>);

/// Packet ids go from 1 to this.
const MAX_IN_FLIGHT: u16 = 64;

/// Connects for the first batch, and for the first after a fault. It ends when the batches do.
pub async fn serve(dialing: Dialing, mut batches: mpsc::Receiver<Batch>) {
    let mut link: Option<Link> = None;
    loop {
        let batch = match &mut link {
            None => batches.recv().await,
            Some(open) => tokio::select! {
                biased;
                () = idle(open) => {
                    link = None;
                    continue;
                }
                batch = batches.recv() => batch,
            },
        };
        let Some((messages, reply)) = batch else { break };
        let mut outcomes = vec![None; messages.len()];
        let sending = async {
            let mut open = match link.take() {
                Some(open) => open,
                None => connect(&dialing).await?,
            };
            send(&mut open, messages, &mut outcomes).await.map(|()| link = Some(open))
        };
        let fault = sending.await.err().map(|error| error.to_string()).unwrap_or_default();
        let _ = reply.send(outcomes.into_iter().map(|known| known.unwrap_or_else(|| Err(fault.clone()))).collect());
    }
    if let Some(link) = link {
        // Nothing is in flight, so a fault now loses nothing.
        let _ = link.close().await;
    }
}

/// Ends when the connection does. What a resumed session's subscriptions bring stays unacknowledged.
async fn idle(link: &mut Link) {
    while link.listen().await.is_ok() {}
}

async fn connect(dialing: &Dialing) -> io::Result<Link> {
    let mut link = dialing.connect().await?;
    if link.welcome.has_session {
        // The broker would take a new message for a repeat, if a crash had left its id unreleased.
        (1..=MAX_IN_FLIGHT).try_for_each(|id| link.queue(Outgoing::Release(id)))?;
        link.catch_up().await?;
    }
    Ok(link)
}

/// An outcome stays `None` if the connection fails first.
async fn send(link: &mut Link, messages: Vec<Message>, outcomes: &mut [Option<Result<(), String>>]) -> io::Result<()> {
    // Version 3 cannot say what its limit is. Mosquitto's is 20, and it drops what comes beyond.
    let guess = if messages.iter().any(|message| message.qos == Qos::Two) { 16 } else { MAX_IN_FLIGHT };
    let mut free: Vec<u16> = (1..=link.welcome.receive_maximum.unwrap_or(guess).clamp(1, MAX_IN_FLIGHT)).collect();
    let (mut in_flight, mut unanswered) = (HashMap::new(), vec![]);
    let mut messages = messages.into_iter().enumerate().peekable();
    while messages.peek().is_some() || !in_flight.is_empty() {
        while let Some(&id) = free.last()
            && let Some((place, message)) = messages.next()
        {
            let qos = message.qos;
            match queue(link, Message { id, ..message }) {
                Err(refusal) => outcomes[place] = Some(Err(refusal)),
                Ok(()) if qos == Qos::Zero => unanswered.push(place),
                Ok(()) => {
                    in_flight.insert(id, place);
                    free.pop();
                }
            }
        }
        if in_flight.is_empty() {
            break;
        }
        let (id, outcome) = match link.answer().await? {
            Incoming::Ack(id, outcome) => (id, outcome.map_err(|reason| format!("the broker refuses it: {reason}"))),
            Incoming::Complete(id) => (id, Ok(())),
            Incoming::Received(id) => {
                link.queue(Outgoing::Release(id))?;
                continue;
            }
            _ => continue,
        };
        if let Some(place) = in_flight.remove(&id) {
            outcomes[place] = Some(outcome);
            free.push(id);
        }
    }
    if !unanswered.is_empty() {
        // QoS 0 has no answer of its own.
        link.catch_up().await?;
        unanswered.into_iter().for_each(|place| outcomes[place] = Some(Ok(())));
    }
    Ok(())
}

/// Keeps back what the broker has said that it would hang up on.
fn queue(link: &mut Link, message: Message) -> Result<(), String> {
    if link.welcome.max_qos.is_some_and(|most| message.qos as u8 > most) {
        Err(format!("the broker lacks QoS {}", message.qos))
    } else if link.welcome.refuses_retained && message.is_retained {
        Err("the broker retains no messages".into())
    } else {
        link.queue(Outgoing::Publish(&message)).map_err(|error| error.to_string())
    }
}
