//! Components that differ in only a few properties.

/// Declares components, each with the attributes and fields of the first struct as well as its own.
///
/// The first struct is also declared as a plain one, which does their work, and which their `shared()` gives.
macro_rules! twins {
    (
        $(#[$($meta:tt)*])* struct $shared:ident $fields:tt
        $($(#[$($own_meta:tt)*])* pub struct $name:ident $own:tt)+
    ) => {
        twins!(@plain $shared $fields);
        twins!(@each [$(#[$($meta)*])*] $shared $fields $([$(#[$($own_meta)*])*] $name $own)+);
    };

    (@plain $shared:ident { $($(#[$($meta:tt)*])* $field:ident: $kind:ty,)* }) => {
        struct $shared {
            $($field: $kind,)*
        }
    };

    (@each $meta:tt $shared:ident $fields:tt $($own_meta:tt $name:ident $own:tt)+) => {
        $(twins!(@component $meta $shared $fields $own_meta $name $own);)+
    };

    (
        @component [$($meta:tt)*] $shared:ident { $($(#[$($about:tt)*])* $field:ident: $kind:ident $(<$of:ty>)?,)* }
        [$($own_meta:tt)*] $name:ident { $($own:tt)* }
    ) => {
        #[derive(penstock_api::Component)]
        $($own_meta)*
        $($meta)*
        pub struct $name {
            $($(#[$($about)*])* $field: $kind $(<$of>)?,)*
            $($own)*
        }

        impl $name {
            fn shared(&self) -> $shared {
                $shared { $($field: Clone::clone(&self.$field),)* }
            }
        }
    };
}
