//! The subcommands and the settings of site-to-site.

pub mod certs;
mod peer;
mod progress;
pub mod receive;
pub mod send;
mod settings;

pub use settings::SiteSettings;
