//! Splitting one text into a program's arguments.

use penstock_api::FromText;

#[derive(Clone, Copy)]
pub struct Delimiter(char);

impl FromText for Delimiter {
    fn from_text(text: &str) -> Result<Delimiter, String> {
        text.parse().map(Delimiter).map_err(|_| format!("`{text}` is not one character"))
    }
}

impl Delimiter {
    /// Tabs and line ends divide too, except between double quotes, which are dropped. Empty arguments are kept.
    pub fn split(self, text: &str) -> Vec<String> {
        let (mut arguments, mut current, mut is_quoted) = (vec![], String::new(), false);
        for character in text.chars() {
            match [self.0, '\t', '\r', '\n'].contains(&character) {
                true if !is_quoted => arguments.push(std::mem::take(&mut current)),
                false if character == '"' => is_quoted = !is_quoted,
                _ => current.push(character),
            }
        }
        arguments.push(current);
        arguments
    }
}
