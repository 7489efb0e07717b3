//! The bundles of one binary, and which of them a flow's component means.

use crate::{Bundle, Entry, Extensions, Loader, Prioritizer};
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Registry {
    pub bundles: Vec<&'static Bundle>,
    /// Features that were left out of the build, each with the type names that it would add.
    pub absent: Vec<(&'static str, Vec<&'static str>)>,
    pub extensions: Extensions,
    /// `None` if there are no directories of extensions.
    pub loader: Option<Arc<dyn Loader>>,
}

/// A group, an artifact and a version.
pub type Coordinates<'a> = [&'a str; 3];

impl Registry {
    /// Adds a bundle, and those that it depends on.
    pub fn with(mut self, bundle: &'static Bundle) -> Registry {
        self = bundle.depends_on.iter().fold(self, |registry, needed| registry.with(needed));
        match self.bundles.iter().find(|known| known.coordinates() == bundle.coordinates()) {
            Some(known) => assert!(std::ptr::eq(*known, bundle), "two bundles are both {bundle}"),
            None => self.bundles.push(bundle),
        }
        self
    }

    /// Names the directories from which types are loaded at run time. Its [`Registry::loader`] then loads them.
    pub fn with_extensions(mut self, directories: &[PathBuf]) -> Result<Registry, String> {
        if !directories.is_empty() {
            let open = self.bundles.iter().find_map(|bundle| bundle.loader);
            let open = open.ok_or("this build loads no extensions; build it with `--features python`")?;
            self.extensions = Extensions::default();
            self.loader = Some(open(directories, &self)?);
        }
        Ok(self)
    }

    /// Those that are linked, and then those that are loaded.
    pub fn all_bundles(&self) -> impl Iterator<Item = &'static Bundle> {
        self.bundles.iter().copied().chain(self.extensions.read().current.clone())
    }

    pub fn entries(&self) -> impl Iterator<Item = &'static Entry> {
        self.all_bundles().flat_map(|bundle| bundle.components)
    }

    /// The bundle that an entry is from.
    pub fn home(&self, entry: &'static Entry) -> Option<&'static Bundle> {
        let holds = |bundle: &&'static Bundle| bundle.components.as_ptr_range().contains(&std::ptr::from_ref(entry));
        self.all_bundles().find(holds).or_else(|| self.extensions.read().earlier.iter().copied().find(holds))
    }

    /// The entries that a type name may mean, at most one of each bundle.
    pub fn candidates(&self, type_name: &str) -> Vec<(&'static Bundle, &'static Entry)> {
        let called = |test: &dyn Fn(&Entry) -> bool| {
            let own = |bundle: &'static Bundle| Some((bundle, bundle.components.iter().find(|entry| test(entry))?));
            self.all_bundles().filter_map(own).collect::<Vec<_>>()
        };
        let exact = called(&|entry| entry.spec.nifi == type_name || entry.spec.name == type_name);
        if exact.is_empty() { called(&|entry| entry.spec.is_called(type_name)) } else { exact }
    }

    /// Exact coordinates win. Otherwise there must be only one bundle with the type.
    pub fn resolve(&self, type_name: &str, wanted: Option<Coordinates<'_>>) -> Option<&'static Entry> {
        let candidates = self.candidates(type_name);
        let exact = candidates.iter().find(|(bundle, _)| wanted.is_some_and(|wanted| bundle.is_at(wanted)));
        exact.or(candidates.first().filter(|_| candidates.len() == 1)).map(|candidate| candidate.1)
    }

    /// The type in the first bundle that has it, for when any version will do.
    pub fn find(&self, type_name: &str) -> Option<&'static Entry> {
        self.candidates(type_name).first().map(|candidate| candidate.1)
    }

    /// A type as it last was before its file went away. Its secrets and its rights still count.
    pub fn withdrawn(&self, type_name: &str) -> Option<&'static Entry> {
        let published = self.extensions.read();
        published.earlier.iter().rev().flat_map(|bundle| bundle.components).find(|it| it.spec.is_called(type_name))
    }

    /// By its name, or a class name that ends in that. Of several versions, the one that was added last counts.
    pub fn prioritizer(&self, name: &str) -> Option<(&'static Bundle, &'static Prioritizer)> {
        let short = name.rsplit('.').next().unwrap_or_default();
        self.bundles.iter().rev().find_map(|it| Some((*it, it.prioritizers.iter().find(|it| it.name == short)?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bundle_brings_those_that_it_depends_on_and_need_state_nothing() {
        static SILENT: Bundle = Bundle::DEFAULT;
        static USER: Bundle = Bundle { name: "user", depends_on: &[&SILENT], ..Bundle::DEFAULT };
        let bundles = Registry::default().with(&USER).with(&SILENT).bundles;
        let names = Vec::from_iter(bundles.iter().map(|bundle| bundle.to_string()));
        assert_eq!(names, ["default:default:unversioned", "default:user:unversioned"]);
    }
}
