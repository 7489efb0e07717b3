//! The names of users and groups. A lookup may ask a server, so it runs off the shard and is remembered for a while.

use nix::unistd::{Group, User};
use penstock_api::Context;
use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::Hash;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    User,
    Group,
}

#[derive(Default)]
pub struct Accounts {
    names: Cache<(Kind, u32), String>,
    ids: Cache<(Kind, String), Option<u32>>,
}

impl Accounts {
    /// The number, if it has no name.
    pub async fn name(&self, kind: Kind, id: u32, cx: &Context) -> String {
        let look_up = |(kind, id): (Kind, u32)| {
            let name = match kind {
                Kind::User => User::from_uid(id.into()).ok().flatten().map(|user| user.name),
                Kind::Group => Group::from_gid(id.into()).ok().flatten().map(|group| group.name),
            };
            name.unwrap_or_else(|| id.to_string())
        };
        self.names.get((kind, id), look_up, cx).await
    }

    /// A number that is no name stands for itself.
    pub async fn id(&self, kind: Kind, name: &str, cx: &Context) -> Option<u32> {
        let look_up = |(kind, name): (Kind, String)| {
            let id = match kind {
                Kind::User => User::from_name(&name).ok().flatten().map(|user| user.uid.as_raw()),
                Kind::Group => Group::from_name(&name).ok().flatten().map(|group| group.gid.as_raw()),
            };
            id.or(name.parse().ok())
        };
        self.ids.get((kind, name.into()), look_up, cx).await
    }
}

struct Cache<K, V>(RefCell<HashMap<K, (Duration, V)>>);

impl<K: Clone + Eq + Hash + Send + 'static, V: Clone + Send + 'static> Cache<K, V> {
    async fn get(&self, key: K, look_up: fn(K) -> V, cx: &Context) -> V {
        const LIFETIME: Duration = Duration::from_secs(60);
        const MAX_ENTRIES: usize = 4096;
        if let Some((_, value)) = self.0.borrow().get(&key).filter(|(found_at, _)| cx.now() < *found_at + LIFETIME) {
            return value.clone();
        }
        let wanted = key.clone();
        let value = cx.blocking(move || look_up(wanted)).await;
        let mut entries = self.0.borrow_mut();
        if entries.len() >= MAX_ENTRIES {
            entries.clear();
        }
        entries.insert(key, (cx.now(), value.clone()));
        value
    }
}

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Cache(RefCell::default())
    }
}
