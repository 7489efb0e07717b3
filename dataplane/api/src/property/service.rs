//! Properties that name a controller service.

use crate::{Fault, Property, Source, ValueKind, ValueSpec};
use std::any::{Any, TypeId, type_name};
use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;

/// A controller service, by one of the interfaces that it provides: a trait object, or a plain type.
pub struct Service<T: ?Sized>(pub Arc<T>);

/// What one service provides.
#[derive(Clone)]
pub struct Interfaces {
    type_name: &'static str,
    provided: HashMap<TypeId, Arc<dyn Any + Send + Sync>>,
    state_id: Option<String>,
    is_remote: bool,
}

impl Interfaces {
    pub fn add<T: ?Sized + Send + Sync + 'static>(&mut self, interface: Arc<T>) {
        self.provided.insert(TypeId::of::<T>(), Arc::new(interface));
    }

    /// Says that its users keep state under that id, which then moves with them into a stateless group.
    pub fn keeps_state_in(&mut self, id: &str) {
        self.state_id = Some(id.into());
    }

    /// Says that it is a way to a server, though its bundle is self-contained.
    pub fn reaches_out(&mut self) {
        self.is_remote = true;
    }

    pub fn has(&self, interface: TypeId) -> bool {
        self.provided.contains_key(&interface)
    }

    pub fn is_remote(&self) -> bool {
        self.is_remote
    }

    pub fn state_id(&self) -> Option<&str> {
        self.state_id.as_deref()
    }

    pub(crate) fn new(type_name: &'static str) -> Interfaces {
        Interfaces { type_name, provided: HashMap::new(), state_id: None, is_remote: false }
    }
}

impl<T: ?Sized + 'static> Property for Service<T> {
    const VALUE: ValueSpec = ValueSpec { interface: Some(TypeId::of::<T>), ..ValueSpec::plain(ValueKind::Service) };

    fn parse(source: &Source<'_>) -> Result<Self, Fault> {
        let name = source.text;
        let interfaces = match &source.setting.service {
            Some(found) => found.as_ref().map_err(Fault::clone)?,
            None if source.settings.is_imported => {
                return Err(Fault::environment(format_args!("the service `{name}` is not in this file; add it")));
            }
            None => return Err(Fault::invalid(format_args!("there is no service `{name}`"))),
        };
        let provided =
            interfaces.provided.get(&TypeId::of::<T>()).and_then(|interface| interface.downcast_ref::<Arc<T>>());
        let wanted = type_name::<T>().rsplit("::").next().unwrap_or_default();
        provided
            .cloned()
            .map(Service)
            .ok_or_else(|| Fault::invalid(format_args!("`{name}` is a {}, and no {wanted}", interfaces.type_name)))
    }
}

impl<T: ?Sized> Clone for Service<T> {
    fn clone(&self) -> Self {
        Service(self.0.clone())
    }
}

impl<T: ?Sized> Deref for Service<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
