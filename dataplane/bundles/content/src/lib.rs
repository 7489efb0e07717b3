//! Components that split, merge, pack and compress content.
//!
//! All of them stream. A split is a slice of its parent, and work that cannot be done in short steps runs on a
//! [`worker`] thread.

mod alphabet;
mod base64_encode_content;
mod compress_content;
mod cryptographic_hash_content;
mod deflater;
mod encode_content;
mod entry_name;
mod expansion;
mod hash;
mod hash_content;
mod identify_mime_type;
mod level;
mod merge_content;
mod modify_bytes;
mod package_flow_file;
mod packages;
mod segment_content;
mod split_content;
mod split_text;
mod tar_layout;
mod unpack_content;
mod worker;
mod xml;

pub use base64_encode_content::Base64EncodeContent;
pub use compress_content::{CompressContent, Compressor, Format as Compression};
pub use cryptographic_hash_content::CryptographicHashContent;
pub use encode_content::EncodeContent;
pub use hash_content::HashContent;
pub use identify_mime_type::IdentifyMimeType;
pub use level::Level;
pub use merge_content::{Keep, MergeContent, bins, order_fragments};
pub use modify_bytes::ModifyBytes;
pub use package_flow_file::PackageFlowFile;
pub use segment_content::SegmentContent;
pub use split_content::SplitContent;
pub use split_text::SplitText;
pub use unpack_content::UnpackContent;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "content",
    replaces: &["org.apache.nifi:nifi-standard-nar"],
    components: &[
        Entry::processor::<Base64EncodeContent>(),
        Entry::processor::<CompressContent>(),
        Entry::processor::<CryptographicHashContent>(),
        Entry::processor::<EncodeContent>(),
        Entry::processor::<HashContent>(),
        Entry::processor::<IdentifyMimeType>(),
        Entry::driver::<MergeContent>(),
        Entry::processor::<ModifyBytes>(),
        Entry::driver::<PackageFlowFile>(),
        Entry::processor::<SegmentContent>(),
        Entry::processor::<SplitContent>(),
        Entry::processor::<SplitText>(),
        Entry::processor::<UnpackContent>(),
    ],
    is_self_contained: true,
    ..Bundle::BUILT_IN
};
