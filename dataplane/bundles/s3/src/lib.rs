//! Components for Amazon S3 and stores that speak its protocol.
//!
//! A FlowFile goes on only once the server has confirmed. Credentials never come from the network.

#[macro_use]
mod connecting;

mod bucket;
mod credentials;
mod delete;
mod failure;
mod fetch;
mod list;
mod object;
mod put;
mod uploads;

use penstock_api::{Bundle, Entry};

pub static BUNDLE: Bundle = Bundle {
    name: "s3",
    replaces: &["org.apache.nifi:nifi-aws-nar"],
    components: &[
        Entry::service::<credentials::AwsCredentialsProviderControllerService>(),
        Entry::processor::<delete::DeleteS3Object>(),
        Entry::processor::<fetch::FetchS3Object>(),
        Entry::driver::<list::ListS3>(),
        Entry::processor::<put::PutS3Object>(),
    ],
    depends_on: &[&penstock_tls::BUNDLE],
    ..Bundle::BUILT_IN
};
