//! Components that read and write local files.
//!
//! A file is deleted or moved only once its FlowFile is durable, and a FlowFile leaves its queue only once its file is.

mod accounts;
mod consume_journald;
mod delete_file;
mod details;
mod fetch_file;
mod get_file;
mod list_file;
mod listing;
mod put_file;
mod tail_file;
mod transfer;

pub use consume_journald::ConsumeJournald;
pub use delete_file::DeleteFile;
pub use fetch_file::FetchFile;
pub use get_file::GetFile;
pub use list_file::ListFile;
pub use put_file::PutFile;
pub use tail_file::TailFile;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "files",
    replaces: &["org.apache.nifi:nifi-standard-nar"],
    components: &[
        Entry::driver::<ConsumeJournald>(),
        Entry::processor::<DeleteFile>(),
        Entry::driver::<FetchFile>(),
        Entry::driver::<GetFile>(),
        Entry::driver::<ListFile>(),
        Entry::driver::<PutFile>(),
        Entry::driver::<TailFile>(),
    ],
    ..Bundle::BUILT_IN
};
