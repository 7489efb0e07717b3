//! What a component declares. Validation, reference pages and schemas all come from this.

#[derive(Debug)]
pub struct Spec {
    pub name: &'static str,
    /// NiFi's class name. Empty if NiFi has no such component.
    pub nifi: &'static str,
    /// Other type names that mean this one.
    pub was: &'static [&'static str],
    pub description: &'static str,
    pub input: Input,
    pub routing: bool,
    pub calls_out: bool,
    /// What it can do to the machine, for which a user needs a right of its own.
    pub restricted: &'static [Restriction],
    /// Its dynamic properties may be secrets, since it shows them nowhere.
    pub dynamic_secrets: bool,
    pub properties: &'static [PropertySpec],
    pub inert: &'static [InertSpec],
    pub dynamic: Option<DynamicSpec>,
    pub relationships: &'static [RelationshipSpec],
    pub writes: &'static [AttributeSpec],
}

/// Whether connections may lead to a component.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Required,
    Allowed,
    Forbidden,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Restriction {
    ReadFiles,
    WriteFiles,
    RunPrograms,
}

impl Restriction {
    /// NiFi's name for the right.
    pub fn id(self) -> &'static str {
        ["read-filesystem", "write-filesystem", "execute-code"][self as usize]
    }
}

#[derive(Debug)]
pub struct PropertySpec {
    pub name: &'static str,
    /// Its display name and its names in other versions of NiFi.
    pub was: &'static [&'static str],
    pub description: &'static str,
    pub default: Option<&'static str>,
    pub is_required: bool,
    /// It counts only with certain values of other properties.
    pub is_conditional: bool,
    pub value: ValueSpec,
}

/// A property of NiFi's that does nothing here: it only tunes the JVM, or it cannot be honoured and is refused.
#[derive(Debug)]
pub struct InertSpec {
    pub name: &'static str,
    pub was: &'static [&'static str],
    pub is_refused: bool,
    /// The values that pass without a word, such as NiFi's default.
    pub unless: &'static [&'static str],
    pub because: &'static str,
}

/// Properties whose names the user chooses.
#[derive(Debug)]
pub struct DynamicSpec {
    pub description: &'static str,
    pub makes_relationships: bool,
    pub value: ValueSpec,
}

#[derive(Debug)]
pub struct RelationshipSpec {
    pub name: &'static str,
    pub description: &'static str,
    pub is_failure: bool,
    pub is_conditional: bool,
    /// It drops its FlowFiles if the flow says nothing about it.
    pub is_optional: bool,
}

#[derive(Debug)]
pub struct AttributeSpec {
    pub name: &'static str,
    pub description: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub struct ValueSpec {
    pub kind: ValueKind,
    pub evaluation: Evaluation,
    pub is_sensitive: bool,
    /// What a service must provide.
    pub interface: Option<fn() -> std::any::TypeId>,
}

#[derive(Clone, Copy, Debug)]
pub enum ValueKind {
    Text,
    Boolean,
    Integer,
    Number,
    Port,
    Duration,
    DataSize,
    Pattern,
    Path,
    Charset,
    Choice(&'static [ChoiceSpec]),
    Service,
}

/// When Expression Language in a value is evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evaluation {
    Never,
    AtStart,
    PerFlowFile,
}

#[derive(Debug)]
pub struct ChoiceSpec {
    pub value: &'static str,
    pub was: &'static [&'static str],
    pub description: &'static str,
}

impl Spec {
    /// Whether a flow's type name means this component. A class name counts by its last part, since NiFi moves classes.
    pub fn is_called(&self, type_name: &str) -> bool {
        let short = |name: &'_ str| name.rsplit('.').next().map(str::to_owned);
        let names = [self.name, self.nifi].into_iter().chain(self.was.iter().copied());
        names.filter(|name| !name.is_empty()).any(|name| short(name) == short(type_name))
    }

    /// By any of its names.
    pub fn property(&self, name: &str) -> Option<&'static PropertySpec> {
        self.properties.iter().find(|property| property.name == name || property.was.contains(&name))
    }

    pub fn is_dynamic(&self, name: &str) -> bool {
        let is_inert = self.inert.iter().any(|inert| inert.name == name || inert.was.contains(&name));
        self.dynamic.is_some() && !is_inert && self.property(name).is_none()
    }

    /// Whether a property may be given a sensitive parameter.
    pub fn takes_secret(&self, name: &str) -> bool {
        match (self.property(name), &self.dynamic) {
            (Some(property), _) => property.value.is_sensitive,
            (None, Some(dynamic)) => self.dynamic_secrets || dynamic.value.is_sensitive,
            (None, None) => false,
        }
    }
}

impl ValueSpec {
    pub const fn plain(kind: ValueKind) -> ValueSpec {
        ValueSpec { kind, evaluation: Evaluation::Never, is_sensitive: false, interface: None }
    }

    #[doc(hidden)]
    pub const fn evaluated_at_start(self, at_start: bool) -> ValueSpec {
        if at_start { ValueSpec { evaluation: Evaluation::AtStart, ..self } } else { self }
    }
}

impl ValueKind {
    /// The place of the choice that a text names, in any case.
    #[doc(hidden)]
    pub fn choose(self, text: &str) -> Result<usize, String> {
        let choices = if let ValueKind::Choice(choices) = self { choices } else { &[] };
        let is_named = |choice: &ChoiceSpec| {
            choice.was.iter().chain([&choice.value]).any(|name| name.eq_ignore_ascii_case(text.trim()))
        };
        choices.iter().position(|choice| choice.value == text).or_else(|| choices.iter().position(is_named)).ok_or_else(
            || {
                let values: Vec<&str> = choices.iter().map(|choice| choice.value).collect();
                format!(
                    "`{text}` is not one of `{}`{}",
                    values.join("`, `"),
                    crate::did_you_mean(text, values.iter().copied())
                )
            },
        )
    }
}
