//! A simulated machine: one thread, a virtual clock and a faulty disk, all driven by one seed.
//!
//! A [`SimDisk`] outlives the [`Machine`]s that boot on it, as a real disk outlives a process.

mod disk;
mod executor;
mod medium;

pub use disk::{Faults, SimDisk};
pub use executor::Machine;
