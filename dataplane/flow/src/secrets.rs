//! Which values of a flow are secrets, and a copy of it without them.

use crate::model::{Extension, Flow, Parameter, Text};
use crate::parameters::is_only_a_reference;
use penstock_api::{Extensions, Registry, Spec};

/// What stands for a secret where NiFi's API would show one.
pub const MASK: &str = "********";

impl Extension {
    /// Whether a property's value is never shown. `spec` is that of its type, if this build has it.
    pub fn is_secret(&self, property: &str, spec: Option<&Spec>) -> bool {
        spec.is_none_or(|spec| spec.property(property).is_none()) && self.sensitive.iter().any(|name| *name == property)
            || match spec {
                Some(spec) if spec.is_dynamic(property) => {
                    spec.takes_secret(property) && property.to_ascii_lowercase().ends_with("authorization")
                }
                Some(spec) if spec.property(property).is_some() => spec.takes_secret(property),
                // Any property may turn out to be sensitive once the type has loaded.
                None if self.is_python() => true,
                _ => looks_secret(property),
            }
    }

    /// Whether its bundle is that of the processors that are loaded at run time.
    pub fn is_python(&self) -> bool {
        self.bundle.as_ref().is_some_and(|bundle| bundle.artifact == Extensions::ARTIFACT)
    }
}

/// With each secret replaced, or else unset. A reference to a parameter is no secret.
pub fn redact(flow: &Flow, registry: &Registry, with: Option<&str>) -> Flow {
    let hide = |value: &mut Option<Text>| {
        if value.as_ref().is_some_and(|value| !is_only_a_reference(value)) {
            *value = with.map(Text::from);
        }
    };
    let parameters =
        |list: &mut [Parameter]| list.iter_mut().filter(|it| it.sensitive).for_each(|it| hide(&mut it.value));
    let mut flow = flow.clone();
    flow.contexts.iter_mut().for_each(|context| parameters(&mut context.parameters));
    flow.root.each_mut(&mut |group| {
        parameters(&mut group.parameters);
        group.remote_groups.iter_mut().flat_map(|remote| &mut remote.proxy).for_each(|proxy| hide(&mut proxy.password));
        for extension in group.extensions_mut() {
            let spec = extension.spec(registry);
            let secret: Vec<bool> = extension.properties.iter().map(|it| extension.is_secret(&it.name, spec)).collect();
            extension.properties.iter_mut().zip(secret).filter(|it| it.1).for_each(|it| hide(&mut it.0.value));
        }
    });
    flow
}

/// For properties that no declaration speaks for.
fn looks_secret(property: &str) -> bool {
    let name = property.to_ascii_lowercase().replace(['-', '_', '.'], " ");
    let words = ["password", "passphrase", "secret", "token", "private key", "api key", "access key", "authorization"];
    words.iter().any(|word| name.contains(word)) && !name.contains("provider") && !name.contains("strategy")
}
