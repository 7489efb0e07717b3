//! Finds what is new in a directory or a bucket, for the components that list one.
//!
//! What has been listed commits with the FlowFiles that tell of it, so a crash neither repeats nor skips anything.
//! Things are listed oldest first, and a bounded number of them is in memory at a time.

pub mod format;
mod ledger;
mod sieve;
mod tracking;

pub use sieve::{Found, Sieve, Version};
pub use tracking::{Initial, Precision, Strategy, Tracking};

use ledger::Ledger;
use penstock_api::{Context, Result, Session};

/// A place that can be listed.
#[allow(async_fn_in_trait, reason = "components stay on their shard, so their futures need not be Send")]
pub trait Place {
    type Item;

    /// Offers the sieve all that is there.
    async fn scan(&self, sieve: Sieve<Self::Item>, cx: &Context) -> Result<Sieve<Self::Item>>;

    /// Puts out FlowFiles for as many as one commit should have, from the first on, and says how many.
    async fn emit(&self, found: &[Found<Self::Item>], session: &mut Session, cx: &Context) -> Result<usize>;

    /// A time by the place's clock, such that whatever a scan from `began_ms` on has not seen is no older.
    fn settled_ms(&self, began_ms: i64, newest_ms: i64) -> i64;
}

/// Lists on every run, until the component is stopped or something fails.
pub async fn follow(place: &impl Place, tracking: &Tracking, cx: &Context) -> Result<()> {
    let mut ledger = Ledger::open(&format!("{} {}", tracking.strategy, tracking.subject), cx).await?;
    while cx.scheduled().await {
        let (began_ms, mut after) = (format::now_ms(), None);
        let floor_ms = ledger.floor_ms().unwrap_or_else(|| tracking.first_floor_ms(began_ms));
        loop {
            let (found, is_all) = place.scan(ledger.sieve(floor_ms, after.clone()), cx).await?.finish();
            after = found.last().map(|last| (last.version.modified_ms, last.id.clone())).or(after);
            let mut rest = &found[..];
            loop {
                let mut session = cx.begin().await?;
                let count = if rest.is_empty() { 0 } else { place.emit(rest, &mut session, cx).await? };
                let told;
                (told, rest) = rest.split_at(count);
                if tracking.strategy != Strategy::None {
                    told.iter().try_for_each(|found| ledger.note(found, &mut session, cx))?;
                }
                // Each commit raises the floor only as far as leaves the rest above it.
                let newest_ms = told.last().map(|last| last.version.modified_ms);
                let window_start_ms = tracking.window_start_ms(began_ms);
                let floor_ms = match tracking.strategy {
                    Strategy::Timestamps => newest_ms.map(|ms| ms.min(place.settled_ms(began_ms, ms))),
                    Strategy::Entities if is_all && rest.is_empty() => Some(window_start_ms),
                    Strategy::Entities => newest_ms.map(|ms| ms.min(window_start_ms)),
                    Strategy::None => None,
                };
                floor_ms.map_or(Ok(()), |floor_ms| ledger.raise_floor(floor_ms, &mut session, cx))?;
                session.commit().await?;
                cx.breathe().await;
                if rest.is_empty() {
                    break;
                }
            }
            if is_all {
                break;
            }
        }
        if after.is_none() {
            cx.back_off();
        }
    }
    Ok(())
}

/// As [`follow`], for a server that may be away. Its failures are bulletins, and the component stays healthy.
pub async fn follow_server(place: &impl Place, tracking: &Tracking, cx: &Context) -> Result<()> {
    loop {
        match follow(place, tracking, cx).await {
            Err(error) if error.is_data() => cx.error(error),
            outcome => return outcome,
        }
        cx.back_off();
    }
}
