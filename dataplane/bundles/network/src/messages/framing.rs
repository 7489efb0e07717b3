//! Cutting a stream of bytes into messages, however it arrives.

use memchr::memmem::Finder;
use penstock_api::Choice;

#[derive(Choice, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    /// A message that starts with digits, a space and `<` is counted. Any other ends at the delimiter.
    Detect,
    /// Every message ends at the delimiter.
    Delimiter,
    /// Every message follows its length and a space. What does not is invalid, up to the next delimiter.
    #[choice("Octet Counting")]
    Counted,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Frame<'a> {
    pub bytes: &'a [u8],
    /// False if it is too long, cut short or wrongly framed. Then `bytes` may be only its start.
    pub is_whole: bool,
}

/// It holds at most one message and what was last pushed.
#[derive(Clone)]
pub struct Framer {
    framing: Framing,
    delimiter: Finder<'static>,
    max_bytes: usize,
    buffer: Vec<u8>,
    start: usize,
    /// How much of the current message is known to have no delimiter.
    searched: usize,
    skip: Skip,
}

/// The rest of a message that is too long.
#[derive(Clone, Copy, PartialEq)]
enum Skip {
    Nothing,
    ToDelimiter,
    Bytes(usize),
}

impl Framer {
    /// The delimiter must not be empty.
    pub fn new(framing: Framing, delimiter: &[u8], max_bytes: usize) -> Framer {
        let delimiter = Finder::new(delimiter).into_owned();
        Framer { framing, delimiter, max_bytes, buffer: vec![], start: 0, searched: 0, skip: Skip::Nothing }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..std::mem::take(&mut self.start));
        self.buffer.extend_from_slice(bytes);
    }

    /// `None` if more bytes are needed. At the stream's end, what is left is a message too.
    #[inline]
    pub fn take(&mut self, is_end: bool) -> Option<Frame<'_>> {
        if self.skip != Skip::Nothing {
            self.discard()?;
        }
        let rest = &self.buffer[self.start..];
        let count = match self.framing {
            _ if rest.is_empty() => return None,
            Framing::Delimiter => None,
            framing => count(rest, framing == Framing::Detect),
        };
        let (from, length, next, is_whole) = match count {
            Some((from, length)) if length > self.max_bytes && rest.len() - from >= self.max_bytes => {
                self.skip = Skip::Bytes(length);
                (from, self.max_bytes, from, false)
            }
            Some((from, length)) if rest.len() - from >= length => (from, length, from + length, true),
            Some((from, _)) if is_end => (from, rest.len() - from, rest.len(), false),
            Some(_) => return None,
            None => {
                let width = self.delimiter.needle().len();
                let is_expected = |length| self.framing != Framing::Counted || length == 0;
                // The start of a count must not be taken for a message that is too long.
                let limit = self.max_bytes.max(MAX_COUNT_DIGITS + 2) + width;
                match self.delimiter.find(&rest[self.searched..]).map(|found| self.searched + found) {
                    Some(end) => (0, end.min(self.max_bytes), end + width, end <= self.max_bytes && is_expected(end)),
                    None if rest.len() >= limit => {
                        self.skip = Skip::ToDelimiter;
                        (0, self.max_bytes, self.max_bytes, false)
                    }
                    None if is_end => {
                        let is_whole = rest.len() <= self.max_bytes && is_expected(rest.len());
                        (0, rest.len().min(self.max_bytes), rest.len(), is_whole)
                    }
                    None => {
                        self.searched = rest.len().saturating_sub(width - 1);
                        return None;
                    }
                }
            }
        };
        (self.start, self.searched) = (self.start + next, 0);
        Some(Frame { bytes: &rest[from..from + length], is_whole })
    }

    /// `None` if there is more to skip.
    #[cold]
    fn discard(&mut self) -> Option<()> {
        let (rest, width) = (&self.buffer[self.start..], self.delimiter.needle().len());
        let (length, skip) = match self.skip {
            Skip::Bytes(left) if left > rest.len() => (rest.len(), Skip::Bytes(left - rest.len())),
            Skip::Bytes(left) => (left, Skip::Nothing),
            _ => match self.delimiter.find(rest) {
                Some(end) => (end + width, Skip::Nothing),
                None => (rest.len().saturating_sub(width - 1), Skip::ToDelimiter),
            },
        };
        (self.start, self.skip) = (self.start + length, skip);
        (skip == Skip::Nothing).then_some(())
    }
}

const MAX_COUNT_DIGITS: usize = 9;

/// Where a counted message starts, and its length.
#[inline]
fn count(bytes: &[u8], needs_priority: bool) -> Option<(usize, usize)> {
    let digits = bytes.iter().take(MAX_COUNT_DIGITS).take_while(|byte| byte.is_ascii_digit()).count();
    let after: &[u8] = if needs_priority { b" <" } else { b" " };
    let length = || bytes[..digits].iter().fold(0, |length, digit| length * 10 + usize::from(digit - b'0'));
    (digits > 0 && bytes[0] != b'0' && bytes[digits..].starts_with(after)).then(|| (digits + 1, length()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Frames that are not whole end in `!`. The result must not depend on how the bytes arrive.
    fn frames(framing: Framing, delimiter: &str, max_bytes: usize, input: &str) -> Vec<String> {
        let cut = |size: usize| {
            let (mut framer, mut frames) = (Framer::new(framing, delimiter.as_bytes(), max_bytes), vec![]);
            for piece in input.as_bytes().chunks(size).chain([&[][..]]) {
                framer.push(piece);
                while let Some(frame) = framer.take(piece.is_empty()) {
                    frames.push(format!(
                        "{}{}",
                        String::from_utf8_lossy(frame.bytes),
                        if frame.is_whole { "" } else { "!" }
                    ));
                }
            }
            frames
        };
        (1..input.len()).for_each(|size| assert_eq!(cut(size), cut(usize::MAX), "in pieces of {size}"));
        cut(usize::MAX)
    }

    #[test]
    fn counts_only_on_digits_a_space_and_a_bracket() {
        let input = "5 <1>\nx2031-04-05 door open\n7 fans running\n3 <2>\nlast";
        assert_eq!(
            frames(Framing::Detect, "\n", 99, input),
            ["<1>\nx", "2031-04-05 door open", "7 fans running", "<2>", "", "last"]
        );
        assert_eq!(frames(Framing::Delimiter, "\n", 99, "3 <2>x\n"), ["3 <2>x"]);
        assert_eq!(frames(Framing::Counted, "\n", 99, "3 a\nbnonsense\n1 c9 cut"), ["a\nb", "nonsense!", "c", "cut!"]);
    }

    #[test]
    fn a_long_message_spares_its_neighbours() {
        let input = format!("a||{}||1234||12345||30 <{}b||", "x".repeat(30), "y".repeat(29));
        assert_eq!(frames(Framing::Detect, "||", 4, &input), ["a", "xxxx!", "1234", "1234!", "<yyy!", "b"]);
    }
}
