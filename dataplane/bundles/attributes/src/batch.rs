//! How many FlowFiles a driver takes in one session.

use penstock_api::Context;

/// Under a Run Schedule it is `per_run`, which is what one of NiFi's runs takes.
pub fn size(cx: &Context, per_run: usize) -> usize {
    const WORTH_A_COMMIT: usize = 1024;
    if cx.is_paced() { per_run } else { per_run.max(WORTH_A_COMMIT) }
}
