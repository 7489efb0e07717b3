//! Cutting content into messages as it is read.

use penstock_api::{Content, Error, Reader, Result};

pub enum Cut {
    /// One message, even if it is empty.
    Whole,
    /// What is between these bytes, unless that is nothing. If they are empty, the content is whole.
    At(Vec<u8>),
    /// So many bytes each. Zero leaves the content whole.
    Every(usize),
}

pub struct Pieces {
    reader: Option<Reader>,
    cutter: Cutter,
}

impl Pieces {
    pub fn new(content: &Content, cut: Cut, max_bytes: usize) -> Pieces {
        Pieces { reader: Some(content.reader()), cutter: Cutter::new(cut, max_bytes) }
    }

    pub async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        while let Some(reader) = &mut self.reader {
            if let Some(piece) = self.cutter.cut()? {
                return Ok(Some(piece));
            }
            match reader.next().await? {
                Some(bytes) => self.cutter.feed(&bytes),
                None => {
                    self.reader = None;
                    return self.cutter.rest();
                }
            }
        }
        Ok(None)
    }
}

/// For a demarcator that is typed with `\n`, `\r` and `\t`.
pub fn unescape(text: &str) -> Vec<u8> {
    [("\\n", "\n"), ("\\r", "\r"), ("\\t", "\t")].iter().fold(text.to_owned(), |text, (a, b)| text.replace(a, b)).into()
}

struct Cutter {
    cut: Cut,
    max_bytes: usize,
    held: Vec<u8>,
    /// Where the next piece starts in `held`.
    start: usize,
    /// How far from `start` no demarcator begins.
    searched: usize,
}

impl Cutter {
    fn new(cut: Cut, max_bytes: usize) -> Cutter {
        let cut = match cut {
            Cut::At(demarcator) if demarcator.is_empty() => Cut::Whole,
            Cut::Every(0) => Cut::Whole,
            other => other,
        };
        Cutter { cut, max_bytes, held: vec![], start: 0, searched: 0 }
    }

    fn feed(&mut self, bytes: &[u8]) {
        self.held.drain(..std::mem::take(&mut self.start));
        self.held.extend_from_slice(bytes);
    }

    /// `None` if it needs more.
    fn cut(&mut self) -> Result<Option<Vec<u8>>> {
        loop {
            let rest = &self.held[self.start..];
            let (length, gap) = match &self.cut {
                Cut::Every(length) if rest.len() >= *length => (*length, 0),
                Cut::Whole | Cut::Every(_) => return self.check(rest.len()).map(|()| None),
                Cut::At(demarcator) => match memchr::memmem::find(&rest[self.searched..], demarcator) {
                    Some(place) => (self.searched + place, demarcator.len()),
                    None => {
                        self.searched = rest.len().saturating_sub(demarcator.len() - 1);
                        return self.check(self.searched).map(|()| None);
                    }
                },
            };
            self.check(length)?;
            (self.start, self.searched) = (self.start + length + gap, 0);
            if length > 0 {
                return Ok(Some(rest[..length].to_vec()));
            }
        }
    }

    fn rest(&mut self) -> Result<Option<Vec<u8>>> {
        self.feed(&[]);
        self.check(self.held.len())?;
        Ok(Some(std::mem::take(&mut self.held)).filter(|rest| !rest.is_empty() || matches!(self.cut, Cut::Whole)))
    }

    fn check(&self, length: usize) -> Result<()> {
        match length > self.max_bytes {
            true => Err(Error::data(format_args!("a message is larger than the limit of {} bytes", self.max_bytes))),
            false => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(text: &str, cut: Cut, max_bytes: usize, step: usize) -> Result<Vec<String>> {
        let (mut cutter, mut all) = (Cutter::new(cut, max_bytes), vec![]);
        for bytes in text.as_bytes().chunks(step) {
            cutter.feed(bytes);
            while let Some(piece) = cutter.cut()? {
                all.push(piece);
            }
        }
        all.extend(cutter.rest()?);
        Ok(all.into_iter().map(|piece| String::from_utf8(piece).unwrap()).collect())
    }

    #[test]
    fn cuts_alike_wherever_the_reads_end() {
        for step in 1..20 {
            let at = || Cut::At(b"<=>".to_vec());
            assert_eq!(pieces("<=>a<<=><=>b<=c<=>d<", at(), 4, step).unwrap(), ["a<", "b<=c", "d<"]);
            assert_eq!(pieces("abcdefg", Cut::Every(3), 3, step).unwrap(), ["abc", "def", "g"]);
            assert_eq!(pieces("abc", Cut::At(vec![]), 3, step).unwrap(), ["abc"]);
            for (text, cut) in [("abcde<=>", at()), ("a<=>abcd<", at()), ("abcde", Cut::Whole)] {
                assert!(pieces(text, cut, 4, step).is_err(), "{text}");
            }
        }
    }

    #[test]
    fn only_whole_content_makes_an_empty_message() {
        assert_eq!(pieces("", Cut::Whole, 9, 1).unwrap(), [""]);
        assert!(pieces("\n\n", Cut::At(unescape("\\n")), 9, 1).unwrap().is_empty());
    }
}
