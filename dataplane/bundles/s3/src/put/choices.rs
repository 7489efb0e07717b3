//! The values of S3's headers, by the names that NiFi and MiNiFi C++ give them.

use penstock_api::{Choice, Error, Result};

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum StorageClass {
    #[choice("STANDARD")]
    Standard,
    #[choice("REDUCED_REDUNDANCY", "ReducedRedundancy")]
    ReducedRedundancy,
    #[choice("STANDARD_IA", "StandardInfrequentAccess", "StandardIA")]
    Infrequent,
    #[choice("ONEZONE_IA", "OneZoneInfrequentAccess", "OnezoneIA")]
    OneZone,
    #[choice("INTELLIGENT_TIERING", "IntelligentTiering")]
    Tiering,
    #[choice("GLACIER")]
    Glacier,
    #[choice("GLACIER_IR", "GlacierInstantRetrieval", "GlacierIR")]
    GlacierInstant,
    #[choice("DEEP_ARCHIVE", "DeepArchive")]
    DeepArchive,
    #[choice("OUTPOSTS")]
    Outposts,
    #[choice("SNOW")]
    Snow,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Encryption {
    /// As the bucket has it.
    #[choice("None")]
    None,
    /// With S3's keys.
    #[choice("AES256")]
    Aes,
    /// With the account's default key in KMS.
    #[choice("aws:kms", "aws_kms")]
    Kms,
    /// The same, in two layers.
    #[choice("aws:kms:dsse", "aws_kms_dsse")]
    DoubleKms,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Disposition {
    /// A browser shows it.
    #[choice("inline")]
    Inline,
    /// A browser saves it, under the FlowFile's `filename`.
    #[choice("attachment")]
    Attachment,
}

/// Such as `public-read` for `PublicRead`.
pub fn canned_acl(name: &str) -> Result<&'static str> {
    const ALL: &str = "private public-read public-read-write authenticated-read aws-exec-read bucket-owner-read \
                       bucket-owner-full-control log-delivery-write";
    let letters = |text: &str| text.trim().replace(['-', '_'], "").to_ascii_lowercase();
    let found = ALL.split(' ').chain([""]).find(|known| letters(known) == letters(name));
    found.ok_or_else(|| Error::data(format_args!("{name:?} is not a canned ACL; these are: {ALL}")))
}

/// The value of a header that grants a right to users, who are ids or addresses between commas.
pub fn grantees(users: &str) -> Result<String> {
    if users.contains(['"', '\\']) {
        return Err(Error::data(format_args!("{users:?} is not a list of users")));
    }
    let grantee = |user: &str| format!("{}=\"{user}\"", if user.contains('@') { "emailAddress" } else { "id" });
    Ok(users.split(',').map(str::trim).filter(|user| !user.is_empty()).map(grantee).collect::<Vec<_>>().join(", "))
}
