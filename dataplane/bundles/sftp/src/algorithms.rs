//! What is offered to a server.

use penstock_api::{Fault, List};
use russh::keys::Algorithm;
use russh::{Preferred, cipher, compression, kex, mac};
use std::borrow::Cow;

/// From the lists of ciphers, host key algorithms, key exchanges and MACs. Nothing with SHA-1 is offered unless named.
pub fn choose([ciphers, keys, exchanges, codes]: [&Option<List>; 4], compresses: bool) -> Result<Preferred, Fault> {
    let mut offer = Preferred::default();
    offer.key.to_mut().retain(|algorithm| *algorithm != Algorithm::Rsa { hash: None });
    offer.kex.to_mut().extend([kex::ECDH_SHA2_NISTP256, kex::ECDH_SHA2_NISTP384, kex::ECDH_SHA2_NISTP521]);
    narrow(&mut offer.cipher, ciphers, "Ciphers", |name| cipher::Name::try_from(name).ok())?;
    narrow(&mut offer.key, keys, "Key Algorithms", |name| {
        name.parse().ok().filter(|it| !matches!(it, Algorithm::Other(_)))
    })?;
    narrow(&mut offer.mac, codes, "Message Authentication Codes", |name| mac::Name::try_from(name).ok())?;
    if narrow(&mut offer.kex, exchanges, "Key Exchange Algorithms", |name| kex::Name::try_from(name).ok())? {
        // These are no exchanges, but announce extensions, one of which guards against the Terrapin attack.
        offer.kex.to_mut().extend([kex::EXTENSION_SUPPORT_AS_CLIENT, kex::EXTENSION_OPENSSH_STRICT_KEX_AS_CLIENT]);
    }
    if compresses {
        offer.compression = vec![compression::ZLIB_LEGACY, compression::ZLIB, compression::NONE].into();
    }
    Ok(offer)
}

/// Keeps those that are allowed and known, and says whether there was a list.
fn narrow<T: Clone>(
    offer: &mut Cow<'static, [T]>,
    allowed: &Option<List>,
    property: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<bool, Fault> {
    let Some(allowed) = allowed.as_ref().filter(|allowed| !allowed.is_empty()) else { return Ok(false) };
    *offer = allowed
        .iter()
        .filter(|name| !matches!(name.as_str(), "none" | "clear"))
        .filter_map(|name| parse(name))
        .collect();
    match offer.is_empty() {
        true => Err(Fault::unsupported(format_args!("none of `{property} Allowed` is supported"))),
        false => Ok(true),
    }
}
