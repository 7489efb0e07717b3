//! Keeping searches from taking the disk from a busy journal. Low priority sees to the CPU, but few disks heed it.

use penstock_storage::Host;
use penstock_storage::provenance::Reader;
use std::cell::Cell;
use std::time::Duration;

/// The journal counts as busy above this many bytes a second.
const BUSY_BYTES: f64 = 1e6;
/// Then searches share this many bytes a second.
const READ_BYTES: f64 = 32e6;
/// They may save up this long, so that a short one is not slowed at all.
const SAVED: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Pace {
    /// When the journal was last looked at, how much it had written, and whether it was busy.
    journal: Cell<(Duration, u64, bool)>,
    read_bytes: Cell<u64>,
    paid_until: Cell<Duration>,
}

impl Pace {
    /// Waits out what the reader has read since the last call.
    pub async fn keep(&self, host: &dyn Host, reader: &Reader) {
        let (now, (then, written_then, _)) = (host.now(), self.journal.get());
        if now - then >= Duration::from_millis(50) {
            let written = reader.written_bytes();
            let rate = written.saturating_sub(written_then) as f64 / (now - then).as_secs_f64();
            self.journal.set((now, written, rate > BUSY_BYTES));
        }
        let bytes = reader.read_bytes() - self.read_bytes.replace(reader.read_bytes());
        if self.journal.get().2 {
            let price = Duration::from_secs_f64(bytes as f64 / READ_BYTES);
            self.paid_until.update(|until| until.max(now.saturating_sub(SAVED)) + price);
            if self.paid_until.get() > now {
                host.sleep_until(self.paid_until.get()).await;
            }
        }
    }
}
