//! Which bundle a component is from, and moving it to another version of that.

use crate::model::{Bundle, Extension, Flow, Property};
use penstock_api::{Coordinates, Entry, Registry, Setting, Settings, Spec};

impl Bundle {
    pub fn coordinates(&self) -> Coordinates<'_> {
        [&self.group, &self.artifact, &self.version]
    }
}

impl From<Coordinates<'_>> for Bundle {
    fn from([group, artifact, version]: Coordinates<'_>) -> Bundle {
        Bundle { group: group.into(), artifact: artifact.into(), version: version.into() }
    }
}

impl Extension {
    /// `None` if no bundle has its type, or if several do and it names none of them.
    pub fn entry(&self, registry: &Registry) -> Option<&'static Entry> {
        registry.resolve(&self.type_name, self.bundle.as_ref().map(Bundle::coordinates))
    }

    /// For a placeholder it is that of a candidate, so that its secrets and its rights are still known.
    pub fn spec(&self, registry: &Registry) -> Option<&'static Spec> {
        let other = || registry.find(&self.type_name).or_else(|| registry.withdrawn(&self.type_name));
        self.entry(registry).or_else(other).map(|entry| entry.spec)
    }

    /// Takes another version of its bundle, and the names that its properties have there.
    pub fn change_version(&mut self, registry: &Registry, wanted: Coordinates<'_>) -> Result<(), String> {
        let own = self.entry(registry).and_then(|entry| registry.home(entry)).map(|bundle| bundle.coordinates());
        if let Some([group, artifact, _]) = own.or(self.bundle.as_ref().map(Bundle::coordinates))
            && [group, artifact] != wanted[..2]
        {
            return Err(format!("its version can change only within {group}:{artifact}"));
        }
        let candidates = registry.candidates(&self.type_name);
        let Some((_, entry)) = candidates.iter().find(|candidate| candidate.0.coordinates() == wanted) else {
            return Err(format!("there is no `{}` in {}", self.short_type(), wanted.join(":")));
        };
        self.migrate_to(entry, registry);
        self.bundle = Some(wanted.into());
        Ok(())
    }

    /// Gives its properties the names and values that they have in an entry.
    pub(crate) fn migrate_to(&mut self, entry: &Entry, registry: &Registry) {
        let setting = |it: &Property| Setting {
            is_secret: self.is_secret(&it.name, self.spec(registry)),
            ..Setting::new(&it.name, it.value.as_deref())
        };
        let mut settings =
            Settings { properties: self.properties.iter().map(setting).collect(), ..Settings::default() };
        entry.migrate(&mut settings);
        (self.properties, self.sensitive) = (vec![], vec![]);
        for Setting { name, raw, is_secret, .. } in settings.properties {
            let declared = entry.spec.property(&name);
            let name = declared.map_or(name.as_str(), |property| property.name);
            self.sensitive
                .extend((is_secret && !declared.is_some_and(|it| it.value.is_sensitive)).then(|| name.into()));
            self.properties.push(Property { name: name.into(), value: raw.map(Into::into) });
        }
    }
}

impl Flow {
    /// Writes down the bundle of each component that NiFi lacks, so that a later build with more versions means the same.
    pub fn record_bundles(&mut self, registry: &Registry) {
        self.root.each_mut(&mut |group| {
            for extension in group.extensions_mut().filter(|extension| extension.bundle.is_none()) {
                let home = extension.entry(registry).and_then(|entry| registry.home(entry));
                extension.bundle = home.filter(|it| !it.is_built_in()).map(|bundle| bundle.coordinates().into());
            }
        });
    }
}
