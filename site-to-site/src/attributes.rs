//! A FlowFile's attributes as they cross the wire.

/// Names and values in the order of arrival, in one buffer that is reused from FlowFile to FlowFile.
///
/// A name may repeat. As in NiFi, its last value counts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    text: String,
    /// Where each name and each value ends in `text`.
    ends: Vec<usize>,
}

impl Attributes {
    pub fn push(&mut self, name: &str, value: &str) {
        self.push_field(name);
        self.push_field(value);
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().rfind(|pair| pair.0 == name).map(|pair| pair.1)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&str, &str)> + ExactSizeIterator + Clone {
        (0..self.len()).map(|index| (self.field(2 * index), self.field(2 * index + 1)))
    }

    pub fn len(&self) -> usize {
        self.ends.len() / 2
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The size of all names and values together.
    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
    }

    /// Appends a name, or the value of the last name.
    pub(crate) fn push_field(&mut self, field: &str) {
        self.text.push_str(field);
        self.ends.push(self.text.len());
    }

    fn field(&self, index: usize) -> &str {
        let start = if index == 0 { 0 } else { self.ends[index - 1] };
        &self.text[start..self.ends[index]]
    }
}

impl<N: AsRef<str>, V: AsRef<str>> FromIterator<(N, V)> for Attributes {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Attributes {
        let mut attributes = Attributes::default();
        for (name, value) in pairs {
            attributes.push(name.as_ref(), value.as_ref());
        }
        attributes
    }
}
