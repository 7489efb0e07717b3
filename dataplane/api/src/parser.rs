//! Turns settings into a component's fields, and reports every problem on the way. The derive calls it.

use crate::{
    Dynamic, Evaluation, FromText, Property, Relationship, Rule, Rules, Setting, Settings, Source, Spec, ValueSpec,
    did_you_mean,
};
use std::fmt::Display;

/// Why a configuration cannot be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    Invalid,
    /// Penstock lacks it.
    Unsupported,
    /// A secret, a file or an outside service must be supplied.
    Environment,
}

/// A fault or a note, and the property that it is about, by the name that the flow uses.
#[derive(Clone, Debug)]
pub struct Finding {
    pub property: Option<String>,
    pub fault: Fault,
}

impl Fault {
    pub fn invalid(message: impl Display) -> Fault {
        Fault { kind: FaultKind::Invalid, message: message.to_string() }
    }

    pub fn unsupported(message: impl Display) -> Fault {
        Fault { kind: FaultKind::Unsupported, message: message.to_string() }
    }

    pub fn environment(message: impl Display) -> Fault {
        Fault { kind: FaultKind::Environment, message: message.to_string() }
    }

    /// Says first what it is about.
    pub fn context(self, subject: impl Display) -> Fault {
        Fault { message: format!("{subject}: {}", self.message), ..self }
    }
}

pub struct Parser {
    spec: &'static Spec,
    settings: Settings,
    /// For each declared property, its place in the settings.
    declared: Vec<Option<usize>>,
    dynamic: Vec<usize>,
    pub(crate) problems: Vec<Finding>,
    pub(crate) notes: Vec<Finding>,
    /// Names, and whether each drops its FlowFiles if the flow says nothing about it.
    pub(crate) relationships: Vec<(String, bool)>,
    pub(crate) failure: Option<Relationship>,
    /// False if a problem hides some of the relationships.
    pub(crate) knows_relationships: bool,
    took_annotation: bool,
}

/// Each method gives `None` after a problem. `applies` is `None` if a problem hides whether the field counts.
#[doc(hidden)]
impl Parser {
    pub fn required<T: Property>(&mut self, place: usize, applies: Option<bool>) -> Option<T> {
        if applies? { self.optional(place, applies)? } else { self.default(place)? }
    }

    pub fn optional<T: Property>(&mut self, place: usize, applies: Option<bool>) -> Option<Option<T>> {
        let spec = &self.spec.properties[place];
        if !applies? {
            return Some(None);
        }
        let value = match self.declared[place].map(|place| self.settings.properties[place].clone()) {
            Some(setting) if setting.is_broken => return None,
            Some(setting) if !is_unset(&setting, spec.value) => self.value(&setting, spec.value)?,
            _ => None,
        };
        let value = if value.is_some() { value } else { self.default(place)? };
        if value.is_none() && spec.is_required {
            let fault = if spec.value.is_sensitive && self.settings.is_imported {
                Fault::environment("it must be supplied, since NiFi leaves secrets out of its files")
            } else {
                Fault::invalid("it is required")
            };
            return self.fail(Some(spec.name), fault);
        }
        Some(value)
    }

    pub fn dynamic<T: Property>(&mut self) -> Option<Dynamic<T>> {
        let spec = self.spec.dynamic.as_ref().expect("declared with the field").value;
        let settings: Vec<Setting> =
            self.dynamic.iter().map(|place| self.settings.properties[*place].clone()).collect();
        let parse = |setting: Setting| Some(self.value(&setting, spec)?.map(|value| (setting.name, value)));
        let all: Vec<Option<_>> = settings.into_iter().map(parse).collect();
        Some(all.into_iter().collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
    }

    pub fn rules<T: Property>(&mut self, applies: Option<bool>) -> Option<Rules<T>> {
        self.knows_relationships &= applies.is_some();
        let names: Vec<String> =
            self.dynamic.iter().map(|place| self.settings.properties[*place].name.clone()).collect();
        let mut add = |name: &String| {
            if applies == Some(true) { self.add_relationship(name, false) } else { Relationship::REMOVE }
        };
        let relationships: Vec<_> = names.iter().map(|name| (name, add(name))).collect();
        let rule = |(name, value)| {
            let relationship = relationships.iter().find(|known| *known.0 == name).expect("one for each").1;
            Rule { name, relationship, value }
        };
        Some(self.dynamic()?.into_iter().map(rule).collect())
    }

    pub fn relationship(&mut self, place: usize, applies: Option<bool>) -> Option<Relationship> {
        let spec = &self.spec.relationships[place];
        self.knows_relationships &= applies.is_some();
        if !applies? {
            return Some(Relationship::REMOVE);
        }
        let relationship = self.add_relationship(spec.name, spec.is_optional);
        self.failure = self.failure.or(spec.is_failure.then_some(relationship));
        Some(relationship)
    }

    pub fn annotation<T: Property>(&mut self) -> Option<Option<T>> {
        self.took_annotation = true;
        let setting =
            Setting::new("Advanced", self.settings.annotation.as_deref().filter(|text| !text.trim().is_empty()));
        self.value(&setting, T::VALUE)
    }

    pub fn check(&mut self, outcome: Result<(), Fault>) -> Option<()> {
        outcome.map_or_else(|fault| self.fail(None, fault), Some)
    }
}

impl Parser {
    /// Sorts the settings into declared, inert and dynamic ones.
    pub(crate) fn new(spec: &'static Spec, settings: Settings) -> Parser {
        let mut parser = Parser {
            spec,
            declared: vec![None; spec.properties.len()],
            dynamic: vec![],
            problems: vec![],
            notes: vec![],
            relationships: vec![],
            failure: None,
            knows_relationships: true,
            took_annotation: false,
            settings: Settings::default(),
        };
        for (place, setting) in settings.properties.iter().enumerate().filter(|(_, setting)| setting.raw.is_some()) {
            parser.sort(place, setting, &settings);
        }
        Parser { settings, ..parser }
    }

    pub(crate) fn finish(&mut self) {
        if !self.took_annotation && self.settings.annotation.as_ref().is_some_and(|text| !text.trim().is_empty()) {
            let fault = Fault::unsupported("its annotation data is not used by this type");
            self.notes.push(Finding { property: None, fault });
        }
    }

    fn sort(&mut self, place: usize, setting: &Setting, settings: &Settings) {
        let (spec, name) = (self.spec, setting.name.as_str());
        let is_called = |own: &str, was: &[&str]| own == name || was.contains(&name);
        if let Some(declared) = spec.properties.iter().position(|property| is_called(property.name, property.was)) {
            let earlier = self.declared[declared].replace(place).map(|earlier| &settings.properties[earlier]);
            if let Some(earlier) = earlier.filter(|earlier| earlier.text != setting.text) {
                self.fail::<()>(
                    Some(name),
                    Fault::invalid(format_args!("it is another name for `{}`; keep one", earlier.name)),
                );
            }
        } else if let Some(inert) = spec.inert.iter().find(|inert| is_called(inert.name, inert.was)) {
            let text = setting.text.as_deref().unwrap_or_default().trim();
            if text.is_empty() || inert.unless.iter().any(|value| value.eq_ignore_ascii_case(text)) {
                return;
            }
            let because = if inert.because.is_empty() { String::new() } else { format!(": {}", inert.because) };
            if inert.is_refused {
                self.fail::<()>(Some(name), Fault::unsupported(format_args!("this value is not supported{because}")));
            } else {
                let fault = Fault::unsupported(format_args!("it only tunes NiFi's JVM, and has no effect{because}"));
                self.notes.push(Finding { property: Some(name.into()), fault });
            }
        } else if spec.dynamic.is_some() {
            self.dynamic.push(place);
        } else {
            let hint = did_you_mean(name, spec.properties.iter().map(|property| property.name));
            let message = format!("{} has no such property{hint}", spec.name);
            self.fail::<()>(
                Some(name),
                if settings.is_imported { Fault::unsupported(message) } else { Fault::invalid(message) },
            );
        }
    }

    fn default<T: Property>(&mut self, place: usize) -> Option<Option<T>> {
        let spec = &self.spec.properties[place];
        self.value(&Setting::new(spec.name, spec.default), spec.value)
    }

    fn value<T: Property>(&mut self, setting: &Setting, spec: ValueSpec) -> Option<Option<T>> {
        let (Some(raw), Some(text)) = (&setting.raw, &setting.text) else {
            return (!setting.is_broken).then_some(None);
        };
        let source = Source { text, raw, setting, settings: &self.settings };
        let parsed = match spec.evaluation {
            Evaluation::AtStart => source.evaluate().and_then(|text| {
                // A variable or an environment variable that is not set leaves nothing.
                if text.is_empty() && raw.contains("${") {
                    return Err(Fault::environment(format_args!("`{raw}` is empty; supply what it refers to")));
                }
                T::parse(&Source { text: &text, ..source })
            }),
            _ => T::parse(&source),
        };
        // A parser's message may quote any part of what it was given.
        let hide = |fault: Fault| match setting.is_secret && !spec.is_sensitive {
            true => Fault { message: "its value cannot be used, and is secret, so it is not shown".into(), ..fault },
            false => fault,
        };
        parsed.map_err(hide).map_or_else(|fault| self.fail(Some(&setting.name), fault), |value| Some(Some(value)))
    }

    fn add_relationship(&mut self, name: &str, is_optional: bool) -> Relationship {
        let known = self.relationships.iter().position(|known| known.0 == name);
        Relationship(known.unwrap_or_else(|| {
            self.relationships.push((name.into(), is_optional));
            self.relationships.len() - 1
        }) as u16)
    }

    /// Reports a problem, for a type that is not derived.
    pub fn fail<T>(&mut self, property: Option<&str>, fault: Fault) -> Option<T> {
        self.problems.push(Finding { property: property.map(str::to_owned), fault });
        None
    }
}

/// An empty text is a value only where the value is text.
fn is_unset(setting: &Setting, spec: ValueSpec) -> bool {
    let is_text = std::mem::discriminant(&spec.kind) == std::mem::discriminant(&String::KIND);
    setting.text.as_ref().is_none_or(|text| text.is_empty() && !is_text)
}
