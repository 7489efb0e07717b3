//! Content to and from Base64, Base32 and hexadecimal, as a stream.

use data_encoding::{BASE32, BASE32_NOPAD, BASE64, BASE64_NOPAD, Encoding, HEXUPPER, HEXUPPER_PERMISSIVE};
use penstock_api::{Choice, Content, Context, Error, Result};
use std::sync::LazyLock;

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Direction {
    /// From bytes to text.
    Encode,
    /// From text to bytes.
    Decode,
}

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Alphabet {
    /// Decoding takes the URL-safe letters too, and passes over white space.
    #[choice("base64")]
    Base64,
    /// Decoding takes either case, and passes over white space.
    #[choice("base32")]
    Base32,
    /// It is written in upper case. Decoding takes either.
    #[choice("hex", "Hexadecimal")]
    Hex,
}

impl Alphabet {
    /// Lines have `width` characters, rounded down to whole groups, and each ends with `ending`. With 0 there are none.
    pub async fn encode(self, content: &Content, width: usize, ending: &str, cx: &Context) -> Result<Content> {
        let (encoding, group_bytes, group_characters) = match self {
            Alphabet::Base64 => (&BASE64, 3, 4),
            Alphabet::Base32 => (&BASE32, 5, 8),
            Alphabet::Hex => (&HEXUPPER, 1, 2),
        };
        let line_bytes = width / group_characters * group_bytes;
        let (mut reader, mut writer, mut pending, mut text) = (content.reader(), cx.writer(), vec![], String::new());
        let mut column_bytes = 0;
        loop {
            let stretch = reader.next().await?;
            pending.extend_from_slice(stretch.as_deref().unwrap_or_default());
            let ready = pending.len() - if stretch.is_some() { pending.len() % group_bytes } else { 0 };
            let mut rest = &pending[..ready];
            while !rest.is_empty() {
                let room = if line_bytes == 0 { usize::MAX } else { line_bytes - column_bytes };
                let step = rest.split_off(..rest.len().min(room).min(STEP_BYTES)).expect("it fits");
                text.clear();
                encoding.encode_append(step, &mut text);
                column_bytes += step.len();
                if column_bytes == line_bytes {
                    text.push_str(ending);
                    column_bytes = 0;
                }
                writer.write(text.as_bytes()).await?;
                cx.breathe().await;
            }
            pending.drain(..ready);
            if stretch.is_none() {
                break;
            }
        }
        if line_bytes > 0 && column_bytes > 0 {
            writer.write(ending.as_bytes()).await?;
        }
        Ok(writer.finish().await?)
    }

    /// Padding may be missing, and more text may follow it.
    pub async fn decode(self, content: &Content, cx: &Context) -> Result<Content> {
        /// Whole groups in every alphabet.
        const GROUP_CHARACTERS: usize = 8;
        let (mut reader, mut writer, mut pending) = (content.reader(), cx.writer(), vec![]);
        let decode =
            |text: &[u8]| self.lenient().decode(text).map_err(|_| Error::data(format_args!("it is not {self}")));
        let is_strict = self == Alphabet::Hex;
        while let Some(stretch) = reader.next().await? {
            for step in stretch.chunks(STEP_BYTES) {
                for (place, run) in step.split(|byte| *byte == b'=' && !is_strict).enumerate() {
                    if place > 0 {
                        writer.write(&decode(&pending)?).await?;
                        pending.clear();
                    }
                    pending.extend(run.iter().filter(|byte| is_strict || !byte.is_ascii_whitespace()));
                }
                let ready = pending.len() - pending.len() % GROUP_CHARACTERS;
                writer.write(&decode(&pending[..ready])?).await?;
                pending.drain(..ready);
                cx.breathe().await;
            }
        }
        writer.write(&decode(&pending)?).await?;
        Ok(writer.finish().await?)
    }

    fn lenient(self) -> &'static Encoding {
        fn loosened(encoding: &Encoding, from: &str, to: &str) -> Encoding {
            let mut specification = encoding.specification();
            specification.check_trailing_bits = false;
            (specification.translate.from, specification.translate.to) = (from.into(), to.into());
            specification.encoding().expect("it is a valid alphabet")
        }
        static BASE_64: LazyLock<Encoding> = LazyLock::new(|| loosened(&BASE64_NOPAD, "-_", "+/"));
        static BASE_32: LazyLock<Encoding> =
            LazyLock::new(|| loosened(&BASE32_NOPAD, "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
        static HEX: Encoding = HEXUPPER_PERMISSIVE;
        match self {
            Alphabet::Base64 => &BASE_64,
            Alphabet::Base32 => &BASE_32,
            Alphabet::Hex => &HEX,
        }
    }
}

/// Whole groups in every alphabet.
const STEP_BYTES: usize = 15 * 4096;
