//! `penstock inspect verify`.

use super::{Stopped, is_sound, unless_damaged};
use crate::{Failure, Outcome};
use penstock_storage::QUARANTINE;
use penstock_storage::provenance::{self, Filter};
use std::io::Write;

pub(super) async fn check(stopped: &Stopped) -> Outcome {
    let (mut sound, mut lost, mut out) = (0u64, 0u64, std::io::stdout());
    for (queue, holdings) in stopped.census().await?.queues {
        let name = stopped.catalog.name(queue);
        for holding in holdings {
            let Some(records) = unless_damaged(holding.read().await)? else {
                writeln!(out, "{name}: a swap block of {} FlowFiles is damaged", holding.count())?;
                lost += holding.count();
                continue;
            };
            for record in records {
                let fault = if is_sound(&record.content).await? {
                    (queue == QUARANTINE).then_some("a change to it was lost")
                } else {
                    Some("its content is damaged")
                };
                *if fault.is_some() { &mut lost } else { &mut sound } += 1;
                fault.into_iter().try_for_each(|fault| {
                    writeln!(out, "{name}: FlowFile {}: {fault}", stopped.uuids.format(record.id))
                })?;
            }
        }
    }
    let mut events = 0u64;
    provenance::scan(stopped.host.clone(), stopped.node.clone(), &Filter::default(), |_| events += 1).await?;
    let damage = stopped.node.damage();
    damage.iter().try_for_each(|report| writeln!(out, "{report}"))?;
    writeln!(out, "{sound} FlowFiles and {events} events are sound; {lost} FlowFiles are damaged")?;
    if lost == 0 && damage.is_empty() {
        Ok(())
    } else {
        Err(Failure::new("there is damage; `penstock inspect repair` sets it aside"))
    }
}
