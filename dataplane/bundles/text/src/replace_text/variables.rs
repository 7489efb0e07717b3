//! Fills in `${name}` as Commons Text's `StringSubstitutor` does.

use penstock_api::expression::{MAX_NESTING, MAX_TEXT_BYTES};
use penstock_api::{Error, FlowFile, Result};

/// Appends the text. Variables in the values are filled in too, and unknown ones stay as they are.
pub fn substitute(text: &str, file: &FlowFile, out: &mut String) -> Result<()> {
    Substitution { file, open: vec![], bytes_left: MAX_TEXT_BYTES }.write(text, out)
}

struct Substitution<'a> {
    file: &'a FlowFile,
    /// The variables whose values are being written.
    open: Vec<&'a str>,
    bytes_left: usize,
}

impl<'a> Substitution<'a> {
    fn write(&mut self, text: &'a str, out: &mut String) -> Result<()> {
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${")
            && let Some((inside, next)) = after.split_once('}')
        {
            if let Some(before) = before.strip_suffix('$') {
                out.extend([before, "${"]);
                rest = after;
                continue;
            }
            out.push_str(before);
            let (name, default) =
                inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
            match self.file.get(name).or(default) {
                Some(value) => self.write_value(name, value, out)?,
                None => out.extend(["${", inside, "}"]),
            }
            rest = next;
        }
        out.push_str(rest);
        Ok(())
    }

    fn write_value(&mut self, name: &'a str, value: &'a str, out: &mut String) -> Result<()> {
        if self.open.contains(&name) {
            return Err(Error::retry(format_args!("the attribute `{name}` refers to itself")));
        }
        let bytes_left = self.bytes_left.checked_sub(value.len()).filter(|_| self.open.len() < MAX_NESTING);
        self.bytes_left =
            bytes_left.ok_or_else(|| Error::data("the variables nest more than 64 deep, or add more than 64 MB"))?;
        self.open.push(name);
        self.write(value, out)?;
        self.open.pop();
        Ok(())
    }
}
