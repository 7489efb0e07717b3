//! Components that split, merge, pack and compress content.
//!
//! All of them stream. A split is a slice of its parent, and work that cannot be done in short steps runs on a
//! [`worker`] thread.

mod compress_content;
mod deflater;
mod entry_name;
mod expansion;
mod fragments;
mod level;
mod merge_content;
mod packages;
mod split_text;
mod tar_layout;
mod worker;

pub use compress_content::CompressContent;
pub use merge_content::MergeContent;
pub use split_text::SplitText;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "content",
    replaces: &["org.apache.nifi:nifi-standard-nar"],
    components: &[
        Entry::processor::<CompressContent>(),
        Entry::driver::<MergeContent>(),
        Entry::processor::<SplitText>(),
    ],
};
