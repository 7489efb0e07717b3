//! Text on its way into a character set.

use penstock_api::Charset;

pub struct Recoder {
    pub text: String,
    charset: Charset,
}

impl Recoder {
    pub fn new(charset: Charset) -> Recoder {
        Recoder { text: String::new(), charset }
    }

    /// Moves the text to the output.
    #[inline]
    pub fn flush(&mut self, out: &mut Vec<u8>) {
        if !self.text.is_empty() {
            out.extend_from_slice(&self.charset.encode(&self.text));
            self.text.clear();
            if self.charset == Charset::Utf16 {
                // Only the start has a byte order mark.
                self.charset = Charset::Other(encoding_rs::UTF_16BE);
            }
        }
    }
}
