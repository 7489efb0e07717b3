//! A bundle's own page in the console, for settings that do not fit a list of properties.

/// A form over a component's annotation data, which is XML. It is data and not a script, so the console draws it with its
/// own theme and expression editor, and keeps the elements that it does not name.
#[derive(Clone, Copy, Debug)]
pub struct Editor {
    /// The name of the type that it is for.
    pub component: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    /// The document's outermost element.
    pub root: &'static str,
    pub fields: &'static [EditorField],
}

#[derive(Clone, Copy, Debug)]
pub struct EditorField {
    pub element: &'static str,
    /// For a list, what one entry is called.
    pub label: &'static str,
    pub control: EditorControl,
}

#[derive(Clone, Copy, Debug)]
pub enum EditorControl {
    Text,
    Expression,
    /// Values and their labels. The first is the default.
    Choice(&'static [(&'static str, &'static str)]),
    /// The element repeats, in an order that the user chooses.
    List(&'static [EditorField]),
}

impl EditorField {
    pub const fn new(element: &'static str, label: &'static str, control: EditorControl) -> EditorField {
        EditorField { element, label, control }
    }
}
