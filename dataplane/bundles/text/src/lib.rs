//! Components that search and edit text, and the ways of reading text that other bundles share.
//!
//! Content streams a piece or a line at a time, except where a property sets the size of a buffer.

pub mod decoding;
pub mod encoding;
pub mod findings;
pub mod grok;
pub mod lines;
pub mod long_work;
pub mod patterns;
pub mod recent;
pub mod resource;

mod convert_character_set;
mod count_text;
mod extract_grok;
mod extract_text;
mod replace_text;
mod route_on_content;
mod route_text;
mod scan_content;

pub use convert_character_set::ConvertCharacterSet;
pub use count_text::CountText;
pub use extract_grok::ExtractGrok;
pub use extract_text::ExtractText;
pub use replace_text::ReplaceText;
pub use route_on_content::RouteOnContent;
pub use route_text::RouteText;
pub use scan_content::ScanContent;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "text",
    replaces: &["org.apache.nifi:nifi-standard-nar"],
    components: &[
        Entry::processor::<ConvertCharacterSet>(),
        Entry::processor::<CountText>(),
        Entry::processor::<ExtractGrok>(),
        Entry::processor::<ExtractText>(),
        Entry::processor::<ReplaceText>(),
        Entry::processor::<RouteOnContent>(),
        Entry::processor::<RouteText>(),
        Entry::processor::<ScanContent>(),
    ],
    is_self_contained: true,
    ..Bundle::BUILT_IN
};
