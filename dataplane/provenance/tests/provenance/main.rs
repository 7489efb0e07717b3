//! Questions about a real engine's work, on the simulated disk and on real files.

#[allow(dead_code, reason = "the engine's own tests use the rest")]
#[path = "../../../engine/tests/engine/ends.rs"]
mod ends;
#[allow(dead_code, reason = "the engine's own tests use the rest")]
#[path = "../../../engine/tests/engine/rig.rs"]
mod rig;

mod faults;
mod following;
mod lineages;
mod mill;
mod real_files;
mod searches;
mod states;
