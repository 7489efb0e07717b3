//! Keys as text.

use penstock_api::{Choice, Error, Result};

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum KeyEncoding {
    /// As UTF-8.
    #[choice("utf-8", "UTF-8 Encoded")]
    Utf8,
    /// As hexadecimal digits.
    #[choice("hex", "Hex Encoded")]
    Hex,
    /// It is left out.
    #[choice("do-not-add", "Do Not Add Key as Attribute")]
    None,
}

impl KeyEncoding {
    pub fn text(self, key: &[u8]) -> Option<String> {
        match self {
            KeyEncoding::Utf8 => Some(String::from_utf8_lossy(key).into()),
            KeyEncoding::Hex => Some(hex::encode(key)),
            KeyEncoding::None => None,
        }
    }

    pub fn bytes(self, text: &str) -> Result<Option<Vec<u8>>> {
        match self {
            KeyEncoding::Utf8 => Ok(Some(text.into())),
            KeyEncoding::Hex => {
                hex::decode(text).map(Some).map_err(|it| Error::from(it).context("the key is not hexadecimal"))
            }
            KeyEncoding::None => Ok(None),
        }
    }
}
