//! `penstock inspect repair`.

use super::{Stopped, is_sound, unless_damaged};
use crate::Outcome;
use penstock_engine::Event;
use penstock_storage::{QUARANTINE, Route, Slot, Store, Transaction, Waiting};
use std::rc::Rc;

/// Starting the store is what recovers the journals and keeps copies of the damaged ones.
pub(super) async fn mend(stopped: &Stopped, discards: bool) -> Outcome {
    let store = Store::start(stopped.host.clone(), stopped.node.clone(), 0).await?;
    let mut moved = 0;
    for (queue, waiting) in store.waiting().into_iter().filter(|waiting| waiting.0 != QUARANTINE) {
        let slots = match waiting {
            Waiting::File(slot) => vec![slot],
            Waiting::Block(block) => {
                let Some(records) = unless_damaged(block.read().await)? else {
                    store.quarantine_block(&block).await?;
                    moved += block.count as usize;
                    continue;
                };
                let mut is_whole = true;
                for record in &records {
                    is_whole &= is_sound(&record.content).await?;
                }
                if is_whole { continue } else { store.swap_in(&block).await? }
            }
        };
        for slot in slots {
            if !is_sound(&store.record(slot).content).await? {
                send(
                    &store,
                    queue,
                    slot,
                    Some(QUARANTINE),
                    (Event::Route, "quarantined, because its content is damaged"),
                )
                .await?;
                moved += 1;
            }
        }
    }
    println!("moved {moved} FlowFiles to the quarantine");
    if discards {
        println!("dropped {} FlowFiles from the quarantine", discard(stopped, &store).await?);
    }
    Ok(store.seal().await?)
}

async fn discard(stopped: &Stopped, store: &Store) -> Outcome<u64> {
    let mut dropped = 0;
    for (queue, waiting) in store.waiting().into_iter().filter(|waiting| waiting.0 == QUARANTINE) {
        dropped += match waiting {
            Waiting::File(slot) => {
                send(store, queue, slot, None, (Event::Drop, "discarded from the quarantine")).await.map(|()| 1)?
            }
            Waiting::Block(block) => store.discard_block(&block).await.map(|()| block.count.into())?,
        };
    }
    stopped.node.evidence(stopped.host.disk()).iter().try_for_each(std::fs::remove_file)?;
    Ok(dropped)
}

async fn send(store: &Store, from: u64, slot: Slot, to: Option<u64>, (event, reason): (Event, &str)) -> Outcome {
    let (mut transaction, id) = (Transaction::new(from, false), store.record(slot).id);
    transaction.fact(event, id..id + 1, &[], reason);
    transaction.update(
        slot,
        String::new(),
        None,
        &Rc::new(Route { queue: to, relationship: String::new(), target: 0 }),
    );
    Ok(store.commit(&mut transaction, |_, _| {}).await.map(drop)?)
}
