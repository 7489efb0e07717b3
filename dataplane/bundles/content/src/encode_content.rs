use crate::alphabet::{Alphabet, Direction};
use penstock_api::{Choice, Component, Context, Expr, FlowFile, Processor, Relationship, Result};
use std::num::NonZero;

/// Encodes content of any size as Base64, Base32 or hexadecimal text, or decodes it.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.EncodeContent")]
pub struct EncodeContent {
    /// Which way to go.
    #[property("Mode", default = "Encode")]
    direction: Direction,
    /// The alphabet.
    #[property("Encoding", default = "base64")]
    alphabet: Alphabet,
    /// Whether Base64 and Base32 are broken into lines.
    #[property(
        "Line Output Mode",
        default = "SINGLE_LINE",
        when = direction == Direction::Encode && alphabet != Alphabet::Hex
    )]
    lines: Lines,
    /// The characters in a line, rounded down to a multiple of 4 for Base64 and of 8 for Base32.
    #[property("Encoded Line Length", default = "76", when = lines == Lines::Many)]
    width: Expr<NonZero<usize>>,
    /// FlowFiles with their new content.
    success: Relationship,
    /// FlowFiles that cannot be decoded.
    #[relationship("failure", failure)]
    _failure: Relationship,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Lines {
    /// One line, with no ending.
    #[choice("SINGLE_LINE", "Single Line")]
    One,
    /// Lines that each end with LF.
    #[choice("MULTIPLE_LINES", "Multiple Lines")]
    Many,
}

impl Processor for EncodeContent {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let width = if self.lines == Lines::Many { self.width.eval(file)?.get() } else { 0 };
        let content = match self.direction {
            Direction::Encode => self.alphabet.encode(file.content(), width, "\n", cx).await?,
            Direction::Decode => self.alphabet.decode(file.content(), cx).await?,
        };
        file.set_content(content);
        Ok(self.success)
    }
}
