//! Finding the type of a processor or a service, and configuring it.

use super::parts::{self, Part};
use super::{Amendment, Compiler, alternatives};
use crate::model::{BulletinLevel, Bundle, Choice, Extension, Identity, Service, path};
use crate::parameters::{ciphertext, references};
use crate::{Kind, Scope, did_you_mean};
use penstock_api::{
    Configured, Entry, EntryKind, Extensions, Fault, FaultKind, Finding, Interfaces, Made, Restriction, Setting,
    Settings, Spec,
};
use std::sync::Arc;

impl<'a> Compiler<'a> {
    /// Reports what is wrong with it. `None` if there is no such type.
    pub(super) fn configure(
        &mut self,
        scope: &'a Scope<'a>,
        identity: &Identity,
        extension: &Extension,
        (kind, is_enabled): (EntryKind, bool),
    ) -> Option<(&'static Entry, Configured)> {
        let (owner, outer) = (path(&scope.path, &identity.name), self.report.turn_to(Some(&identity.id)));
        let made = self.find(&owner, identity, extension, kind).map(|entry| {
            let (settings, services) = self.settings(scope, &owner, extension, entry.spec);
            let runs_programs = entry.spec.restricted.iter().any(|right| *right != Restriction::ReadFiles);
            let is_contained = self.registry.home(entry).is_some_and(|bundle| bundle.is_self_contained);
            let mut reaches_out = !is_contained || runs_programs;
            for setting in &settings.properties {
                let state_id = setting.service.iter().flatten().filter_map(Interfaces::state_id);
                self.state_users.extend(state_id.map(|state| (identity.id.to_string(), state.to_owned())));
                let named = setting.text.as_ref().and_then(|text| scope.service(text));
                reaches_out |= named.is_some_and(|service| self.parts.reaches_out(&service.identity.id));
                reaches_out |= setting.service.iter().flatten().any(Interfaces::is_remote);
                if named.is_some_and(|service| self.placeholders.contains(service.identity.id.as_str())) {
                    self.placeholders.insert(identity.id.to_string());
                }
            }
            let home = self.registry.home(entry).map(|bundle| bundle.coordinates());
            let fingerprint = parts::fingerprint(entry.spec, &settings, (services, is_enabled, home, entry.revision));
            let kept = self.earlier.and_then(|earlier| earlier.reusable(&identity.id, fingerprint));
            let configured = kept.unwrap_or_else(|| entry.configure(&identity.id, settings));
            self.report_findings(&owner, identity, extension, &configured);
            self.parts
                .0
                .insert(identity.id.to_string(), Part { fingerprint, configured: configured.clone(), reaches_out });
            (entry, configured)
        });
        self.report.turn_to(outer.as_deref());
        made
    }

    fn report_findings(&mut self, owner: &str, identity: &Identity, extension: &Extension, configured: &Configured) {
        let property_of = |finding: &Finding| {
            extension.properties.iter().find(|property| Some(&property.name.value) == finding.property.as_ref())
        };
        let is_unknown = |finding: &Finding| finding.fault.message.contains("no such property");
        let locate = |finding: &Finding| {
            let at = property_of(finding).map_or(identity.name.at, |found| {
                found.value.as_ref().filter(|_| !is_unknown(finding)).unwrap_or(&found.name).at
            });
            let name = finding.property.iter().map(|name| format!("`{name}`: ")).collect::<String>();
            (at, name + &finding.fault.message)
        };
        for problem in &configured.problems {
            let (at, message) = locate(problem);
            self.report.problem(owner, kind(problem.fault.kind), at, message);
            let passed_over = property_of(problem).filter(|it| is_unknown(problem) || it.value == Some("".into()));
            if let Some(property) = passed_over.filter(|_| self.is_minifi_cpp) {
                self.amendments.push((identity.id.to_string(), Amendment::Unset(property.name.to_string())));
            }
        }
        configured.notes.iter().map(locate).for_each(|(at, message)| self.report.note(owner, at, message));
        if extension.bulletin_level != BulletinLevel::default() {
            let message = format!(
                "the bulletin level `{}` has no effect: warnings and errors are kept",
                extension.bulletin_level.word()
            );
            self.report.note(owner, identity.name.at, message);
        }
    }

    /// Makes a service on first use. The fault is what those who use it are told.
    pub(super) fn service(&mut self, service: &'a Service) -> Result<Interfaces, Fault> {
        let (id, name) = (service.identity.id.as_str(), &service.identity.name);
        if !service.enabled {
            return Err(Fault::invalid(format_args!("the service `{name}` is disabled")));
        }
        if let Some(known) = self.services.get(id) {
            return known.clone();
        }
        self.services.insert(id, Err(Fault::invalid(format_args!("the service `{name}` depends on itself"))));
        let holds = |scope: &&Scope<'_>| scope.group.services.iter().any(|other| std::ptr::eq(other, service));
        let scope = self.scopes.iter().find(holds).expect("a service is in a group");
        let made = match self.configure(scope, &service.identity, &service.extension, (EntryKind::Service, true)) {
            Some((_, Configured { made: Some(Made::Service(interfaces)), .. })) => Ok(interfaces),
            failed => {
                // With no problem of its own, it lacks a parameter's value.
                let first = |(_, configured): (_, Configured)| {
                    configured.problems.first().map_or(FaultKind::Environment, |it| it.fault.kind)
                };
                let message = format!("the service `{name}` has problems of its own");
                Err(Fault { kind: failed.map_or(FaultKind::Unsupported, first), message })
            }
        };
        self.services.insert(id, made.clone());
        made
    }

    fn find(
        &mut self,
        owner: &str,
        identity: &Identity,
        extension: &Extension,
        wanted: EntryKind,
    ) -> Option<&'static Entry> {
        let (name, short) = (&extension.type_name, extension.short_type());
        let noun = wanted.noun();
        let (kind, message) = match extension.entry(self.registry) {
            _ if name.is_empty() => return None,
            Some(entry) if entry.kind == wanted => return Some(entry),
            Some(other) => (Kind::Invalid, format!("`{short}` is a {}, and no {}", other.kind.noun(), wanted.noun())),
            None if let candidates @ [_, ..] = &self.registry.candidates(name)[..] => {
                self.placeholders.insert(identity.id.to_string());
                let list = Vec::from_iter(candidates.iter().map(|candidate| candidate.0.to_string())).join(", ");
                (Kind::Invalid, format!("`{short}` is in several bundles; set `bundle` to one of {list}"))
            }
            None if let Some(setback) = self.registry.extensions.setbacks().iter().find(|it| it.type_name == short) => {
                self.placeholders.insert(identity.id.to_string());
                (Kind::Environment, setback.to_string())
            }
            None if extension.bundle.as_ref().is_some_and(|it| it.artifact == Extensions::ARTIFACT) => {
                self.placeholders.extend(self.is_native.then(|| identity.id.to_string()));
                (Kind::Environment, format!("`{short}` is a Python processor; name its directory with --extensions"))
            }
            None if let Some(bundle) = extension.bundle.as_ref().filter(|it| self.is_foreign(it)) => {
                self.placeholders.insert(identity.id.to_string());
                let wanted = bundle.coordinates().join(":");
                (Kind::Unsupported, format!("there is no {} type `{short}`: this build lacks {wanted}", noun))
            }
            None => {
                let feature = self.registry.absent.iter().find(|(_, types)| types.contains(&short));
                let known = self.registry.entries().filter(|entry| entry.kind == wanted).map(|entry| entry.spec.name);
                let advice = match feature {
                    Some((feature, _)) => format!(" in this build; build it with `--features {feature}`"),
                    None if alternatives::nearest(short) == Some("ExecuteScript") => {
                        "; port its script to Python for `ExecuteScript`, as docs/python.md shows".into()
                    }
                    None if let Some(nearest) = alternatives::nearest(short) => format!("; the nearest is `{nearest}`"),
                    None => did_you_mean(short, known),
                };
                (Kind::Unsupported, format!("there is no {} type `{short}`{advice}", wanted.noun()))
            }
        };
        self.report.problem(owner, kind, name.at, message);
        None
    }

    /// Whether a third party's build of Penstock would have it. What NiFi's files lack is refused, so that it is not missed.
    fn is_foreign(&self, bundle: &Bundle) -> bool {
        self.is_native && bundle.group != "org.apache.nifi" && bundle.group != penstock_api::Bundle::BUILT_IN.group
    }

    /// With the fingerprints of the services that it names.
    fn settings(
        &mut self,
        scope: &'a Scope<'a>,
        owner: &str,
        extension: &Extension,
        spec: &Spec,
    ) -> (Settings, Vec<Option<u64>>) {
        let (mut properties, mut services) = (vec![], vec![]);
        let secret_in = |text: &str| references(text).find(|name| scope.lookup.is_sensitive(name)).map(str::to_owned);
        if let Some(data) = &extension.annotation_data {
            self.refuse_secret(scope, owner, "annotation-data", data);
        }
        for property in &extension.properties {
            let raw = property.value.as_ref().map(|value| value.value.clone());
            let substituted = raw.as_ref().map(|raw| scope.lookup.substitute(raw)).transpose();
            let text = substituted.clone().ok().flatten().flatten();
            let named = text.as_ref().and_then(|text| scope.service(text));
            let service = named.map(|service| self.service(service));
            services
                .extend(named.map(|service| self.parts.fingerprint(&service.identity.id).filter(|_| service.enabled)));
            let secret = raw.as_deref().and_then(secret_in);
            let is_inert = spec.property(&property.name).is_none() && !spec.is_dynamic(&property.name);
            let exposed = secret.as_ref().filter(|_| !spec.takes_secret(&property.name) && !is_inert);
            exposed.inspect(|secret| {
                self.report.invalid(owner, property.name.at, super::exposure(&property.name, secret))
            });
            // The scopes have reported the others.
            let is_broken =
                exposed.is_some() || substituted.is_err() || raw.as_ref().is_some_and(|raw| ciphertext(raw).is_some());
            let is_secret = secret.is_some() || extension.is_secret(&property.name, Some(spec));
            properties.push(Setting { name: property.name.value.clone(), raw, text, service, is_broken, is_secret });
        }
        let has_references =
            properties.iter().any(|setting| setting.raw.as_ref().is_some_and(|raw| raw.contains("#{")))
                || extension.annotation_data.is_some();
        // In an expression, a parameter's value can refer to others, which must not be a way to a secret.
        let named: Vec<&str> = properties
            .iter()
            .filter(|it| !it.is_broken)
            .flat_map(|it| &it.raw)
            .flat_map(|raw| references(raw))
            .collect();
        let is_given = |name: &str| has_references && (!scope.lookup.is_sensitive(name) || named.contains(&name));
        let parameters = scope.lookup.parameters().filter(|parameter| is_given(parameter.0));
        let parameters = Arc::new(parameters.map(|(name, value)| (name.into(), value.map(Into::into))).collect());
        let settings = Settings {
            properties,
            annotation: extension.annotation_data.as_ref().map(|data| data.value.clone()),
            parameters,
            variables: Arc::new(scope.lookup.variables().clone()),
            is_imported: self.is_imported,
        };
        (settings, services)
    }
}

fn kind(fault: FaultKind) -> Kind {
    match fault {
        FaultKind::Invalid => Kind::Invalid,
        FaultKind::Unsupported => Kind::Unsupported,
        FaultKind::Environment => Kind::Environment,
    }
}
