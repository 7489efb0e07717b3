//! Components that list, fetch and put files over SFTP.
//!
//! A remote file is deleted or moved only once its FlowFile is durable, and a FlowFile leaves its queue only once the
//! server has its file. No password goes to a server whose key differs from the one that is known for it.

#[macro_use]
mod properties;

mod algorithms;
mod dialer;
mod failure;
mod fetch_sftp;
mod get_sftp;
mod host_keys;
mod link;
mod list_sftp;
mod paths;
mod protocol;
mod put_sftp;
mod transfer;
mod walk;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "sftp",
    replaces: &["org.apache.nifi:nifi-standard-nar"],
    components: &[
        Entry::driver::<fetch_sftp::FetchSftp>(),
        Entry::driver::<get_sftp::GetSftp>(),
        Entry::driver::<list_sftp::ListSftp>(),
        Entry::processor::<put_sftp::PutSftp>(),
    ],
    ..Bundle::BUILT_IN
};
