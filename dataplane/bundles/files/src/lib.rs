//! Components that read and write local files.
//!
//! A file is deleted or moved only once its FlowFile is durable, and a FlowFile leaves its queue only once its file is.

mod accounts;
mod details;
mod get_file;
mod listing;
mod put_file;
mod transfer;

pub use get_file::GetFile;
pub use put_file::PutFile;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "files",
    replaces: &["org.apache.nifi:nifi-standard-nar"],
    components: &[Entry::driver::<GetFile>(), Entry::driver::<PutFile>()],
};
