//! Putting a component together from groups of properties.

/// Declares a component, with the named groups of properties after its own.
///
/// A group is a macro that takes its arguments, the groups that remain, and the struct. One that is given `when = ..`
/// counts only if that holds. Each lists first the keys that the component's `KEYS` chooses.
macro_rules! declare {
    ([] $($item:tt)*) => { $($item)* };
    ([$group:ident $arguments:tt $(, $($more:tt)*)?] $($item:tt)*) => {
        $group! { $arguments [$($($more)*)?] $($item)* }
    };
}

/// Whose keys a component's properties have in NiFi's files.
#[derive(Clone, Copy)]
pub enum Keys {
    Nifi2,
    Nifi1,
}

impl Keys {
    pub const fn of(self, nifi2: &'static str, nifi1: &'static str) -> &'static str {
        match self {
            Keys::Nifi2 => nifi2,
            Keys::Nifi1 => nifi1,
        }
    }
}
