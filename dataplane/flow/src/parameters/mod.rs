//! Parameters and variables as one group sees them, and NiFi's `#{name}` syntax.

mod contexts;
mod provider;
mod syntax;

use std::collections::BTreeMap;

pub(crate) use contexts::Contexts;
use syntax::Piece;
pub(crate) use syntax::escape;
pub use syntax::{is_only_a_reference, references};

use crate::{Kind, did_you_mean};

/// The parameters and variables of one group, with inheritance and overrides applied.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Lookup {
    parameters: BTreeMap<String, Resolved>,
    variables: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParameterError {
    #[error("there is no parameter `{name}`{hint}")]
    Undefined { name: String, hint: String },
    #[error("the parameter `{name}` has no value; supply it with --param '{name}=VALUE'")]
    Unsupplied { name: String },
    #[error("the parameter `{name}` is encrypted; supply NiFi's sensitive properties key, or --param '{name}=VALUE'")]
    Encrypted { name: String },
    #[error("the provider has no value for the parameter `{name}`: {cause}")]
    Unprovided { name: String, cause: String },
}

impl Lookup {
    /// `Ok(None)` is a parameter that exists and is unset.
    pub fn get(&self, name: &str) -> Result<Option<&str>, ParameterError> {
        let Some(parameter) = self.parameters.get(name) else {
            let hint = did_you_mean(name, self.parameters.keys().map(String::as_str));
            return Err(ParameterError::Undefined { name: name.to_owned(), hint });
        };
        parameter.value.as_ref().map(Option::as_deref).map_err(Clone::clone)
    }

    pub fn is_sensitive(&self, name: &str) -> bool {
        self.parameters.get(name).is_some_and(|parameter| parameter.sensitive)
    }

    /// Every parameter that [`Self::get`] answers for.
    pub fn parameters(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.parameters.iter().filter_map(|(name, p)| Some((name.as_str(), p.value.as_ref().ok()?.as_deref())))
    }

    /// NiFi 1's variables, which Expression Language consults after a FlowFile's attributes.
    pub fn variables(&self) -> &BTreeMap<String, String> {
        &self.variables
    }

    /// Replaces references and `##` escapes in text that has no Expression Language. Values are not scanned again.
    /// As in NiFi, text made of nothing but unset parameters is itself unset.
    pub fn substitute(&self, text: &str) -> Result<Option<String>, ParameterError> {
        let mut result = text.is_empty().then(String::new);
        for piece in syntax::pieces(text) {
            let value = match piece {
                Piece::Literal(literal) => Some(literal),
                Piece::Reference(name) => self.get(name)?,
            };
            if let Some(value) = value {
                result.get_or_insert_default().push_str(value);
            }
        }
        Ok(result)
    }
}

impl ParameterError {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Undefined { .. } => Kind::Invalid,
            Self::Unsupplied { .. } | Self::Encrypted { .. } | Self::Unprovided { .. } => Kind::Environment,
        }
    }
}

/// Shows names only, since values may be secrets.
impl std::fmt::Debug for Lookup {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.parameters.keys()).entries(self.variables.keys()).finish()
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Resolved {
    value: Result<Option<String>, ParameterError>,
    sensitive: bool,
}

/// The hexadecimal digits inside `enc{…}`, which is how a NiFi instance stores a sensitive value.
pub(crate) fn ciphertext(value: &str) -> Option<&str> {
    value.strip_prefix("enc{")?.strip_suffix('}')
}
