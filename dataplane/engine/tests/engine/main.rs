//! The engine and storage together, on the simulated machine.

mod changes;
mod damage;
mod ends;
mod full_disk;
mod pacing;
mod placement;
mod queues;
mod reclamation;
mod recovery;
mod rig;
mod scheduling;
mod sessions;
mod simulation;
mod stateless;
mod swapping;
mod volumes;
