//! The hash functions, by Java's names.

use blake2::Blake2b;
use digest::DynDigest;
use digest::consts::{U20, U32, U48, U64};
use penstock_api::{Choice, Content, Context, Result};

#[derive(Choice, Clone, Copy)]
pub enum Algorithm {
    /// Broken. Only for old systems.
    #[choice("MD2")]
    Md2,
    /// Broken, but good as a checksum.
    #[choice("MD5")]
    Md5,
    /// Broken, but good as a checksum.
    #[choice("SHA-1", "SHA", "SHA1")]
    Sha1,
    /// SHA-2 with 224 bits.
    #[choice("SHA-224", "SHA224")]
    Sha224,
    /// SHA-2 with 256 bits.
    #[choice("SHA-256", "SHA256")]
    Sha256,
    /// SHA-2 with 384 bits.
    #[choice("SHA-384", "SHA384")]
    Sha384,
    /// SHA-2 with 512 bits.
    #[choice("SHA-512", "SHA512")]
    Sha512,
    /// SHA-512 cut to 224 bits.
    #[choice("SHA-512/224")]
    Sha512To224,
    /// SHA-512 cut to 256 bits.
    #[choice("SHA-512/256")]
    Sha512To256,
    /// SHA-3 with 224 bits.
    #[choice("SHA3-224")]
    Sha3Of224,
    /// SHA-3 with 256 bits.
    #[choice("SHA3-256")]
    Sha3Of256,
    /// SHA-3 with 384 bits.
    #[choice("SHA3-384")]
    Sha3Of384,
    /// SHA-3 with 512 bits.
    #[choice("SHA3-512")]
    Sha3Of512,
    /// BLAKE2b with 160 bits.
    #[choice("BLAKE2-160")]
    Blake2Of160,
    /// BLAKE2b with 256 bits.
    #[choice("BLAKE2-256")]
    Blake2Of256,
    /// BLAKE2b with 384 bits.
    #[choice("BLAKE2-384")]
    Blake2Of384,
    /// BLAKE2b with 512 bits.
    #[choice("BLAKE2-512")]
    Blake2Of512,
}

impl Algorithm {
    /// In lower-case hexadecimal.
    pub async fn hash(self, content: &Content, cx: &Context) -> Result<String> {
        /// The slowest function takes about half a millisecond for this much.
        const STEP_BYTES: usize = 4 << 10;
        let (mut digest, mut reader) = (self.digest(), content.reader());
        while let Some(bytes) = reader.next().await? {
            for step in bytes.chunks(STEP_BYTES) {
                digest.update(step);
                cx.breathe().await;
            }
        }
        Ok(data_encoding::HEXLOWER.encode(&digest.finalize()))
    }

    fn digest(self) -> Box<dyn DynDigest> {
        match self {
            Algorithm::Md2 => Box::<md2::Md2>::default(),
            Algorithm::Md5 => Box::<md5::Md5>::default(),
            Algorithm::Sha1 => Box::<sha1::Sha1>::default(),
            Algorithm::Sha224 => Box::<sha2::Sha224>::default(),
            Algorithm::Sha256 => Box::<sha2::Sha256>::default(),
            Algorithm::Sha384 => Box::<sha2::Sha384>::default(),
            Algorithm::Sha512 => Box::<sha2::Sha512>::default(),
            Algorithm::Sha512To224 => Box::<sha2::Sha512_224>::default(),
            Algorithm::Sha512To256 => Box::<sha2::Sha512_256>::default(),
            Algorithm::Sha3Of224 => Box::<sha3::Sha3_224>::default(),
            Algorithm::Sha3Of256 => Box::<sha3::Sha3_256>::default(),
            Algorithm::Sha3Of384 => Box::<sha3::Sha3_384>::default(),
            Algorithm::Sha3Of512 => Box::<sha3::Sha3_512>::default(),
            Algorithm::Blake2Of160 => Box::<Blake2b<U20>>::default(),
            Algorithm::Blake2Of256 => Box::<Blake2b<U32>>::default(),
            Algorithm::Blake2Of384 => Box::<Blake2b<U48>>::default(),
            Algorithm::Blake2Of512 => Box::<Blake2b<U64>>::default(),
        }
    }
}
