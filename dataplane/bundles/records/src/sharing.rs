//! The groups of properties that many components have, declared once.

/// Declares a component, with the named groups of properties after its own.
///
/// - `schema(Enum = "default" { variants })`: Schema Access Strategy and what goes with it. The enum has those variants
///   and the ones that give a schema. `schemas()` is `None` for a strategy of the component's own.
/// - `times`: the three date formats, which `formats()` gives.
/// - `writing(Enum = "default" { variants })`: Schema Write Strategy and Schema Cache, which `labels()` gives.
/// - `json`: what JSON is accepted, which `dialect()` gives. It needs `times`.
#[macro_export]
macro_rules! sharing {
    ([] $($item:tt)*) => { $($item)* };

    (
        [schema($access:ident = $default:tt { $($variants:tt)* }) $(, $($more:tt)*)?]
        $(#[$($meta:tt)*])* pub struct $name:ident { $($fields:tt)* }
    ) => {
        sharing! {
            [$($($more)*)?]
            $(#[$($meta)*])*
            #[unsupported("Schema Version", was = "schema-version", because = "the registry has one version of a schema")]
            #[unsupported("Schema Branch", was = "schema-branch", because = "the registry has no branches")]
            #[unsupported("Schema Reference Reader", was = "schema-reference-reader", because = "no registry is remote")]
            pub struct $name {
                $($fields)*
                /// Where the schema comes from.
                #[property("Schema Access Strategy", was = "schema-access-strategy", default = $default)]
                access: $access,
                /// The registry that has the schema.
                #[property("Schema Registry", was = "schema-registry", when = access == $access::Name, required)]
                registry: Option<penstock_api::Service<dyn penstock_record::SchemaRegistry>>,
                /// The schema's name in the registry.
                #[property("Schema Name", was = "schema-name", default = "${schema.name}", when = access == $access::Name)]
                schema_name: penstock_api::Expr,
                /// The schema, in Avro's JSON.
                #[property("Schema Text", was = "schema-text", default = "${avro.schema}", when = access == $access::Text)]
                schema_text: penstock_api::Expr<$crate::schemas::SchemaText>,
            }
        }

        #[derive(penstock_api::Choice, Clone, Copy, PartialEq)]
        enum $access {
            $($variants)*
            /// From a registry, by its name.
            #[choice("schema-name", "Use 'Schema Name' Property", "schema-name-property")]
            Name,
            /// From Schema Text.
            #[choice("schema-text-property", "Use 'Schema Text' Property")]
            Text,
            /// From a remote registry, which is refused.
            #[choice("schema-reference-reader", "confluent-encoded", "hwx-content-encoded-schema", "hwx-schema-ref-attributes")]
            Reference,
        }

        impl $name {
            fn schemas(&self) -> Result<Option<$crate::schemas::Schemas>, penstock_api::Fault> {
                use $crate::schemas::Schemas;
                match &self.registry {
                    Some(registry) => Ok(Some(Schemas::Named(registry.clone(), self.schema_name.clone()))),
                    None if self.access == $access::Reference => Err($crate::schemas::remote("Schema Access Strategy")),
                    None => Ok((self.access == $access::Text).then(|| Schemas::Text(self.schema_text.clone()))),
                }
            }
        }
    };

    ([times $(, $($more:tt)*)?] $(#[$($meta:tt)*])* pub struct $name:ident { $($fields:tt)* }) => {
        sharing! {
            [$($($more)*)?]
            $(#[$($meta)*])*
            pub struct $name {
                $($fields)*
                /// The pattern of a date, such as `MM/dd/yyyy`. Without it, a date is milliseconds since 1970.
                #[property("Date Format")]
                date: Option<penstock_record::TimeFormat>,
                /// The same for a time, such as `HH:mm:ss`.
                #[property("Time Format")]
                time: Option<penstock_record::TimeFormat>,
                /// The same for a timestamp, such as `MM/dd/yyyy HH:mm:ss`.
                #[property("Timestamp Format")]
                timestamp: Option<penstock_record::TimeFormat>,
            }
        }

        impl $name {
            fn formats(&self) -> penstock_record::TimeFormats {
                penstock_record::TimeFormats::new([&self.date, &self.time, &self.timestamp])
            }
        }
    };

    (
        [writing($way:ident = $default:tt { $($variants:tt)* }) $(, $($more:tt)*)?]
        $(#[$($meta:tt)*])* pub struct $name:ident { $($fields:tt)* }
    ) => {
        sharing! {
            [$($($more)*)?]
            $(#[$($meta)*])*
            #[unsupported("Schema Reference Writer", because = "no registry is remote")]
            #[unsupported("Schema Protocol Version", was = "schema-protocol-version", unless = "1", because = "no registry is remote")]
            pub struct $name {
                $($fields)*
                /// How the next reader learns the schema.
                #[property("Schema Write Strategy", default = $default)]
                writing: $way,
                /// A cache in which to leave the schema. The attribute `schema.cache.identifier` then names it.
                #[property("Schema Cache", was = "schema-cache")]
                cache: Option<penstock_api::Service<dyn penstock_record::SchemaCache>>,
            }
        }

        #[derive(penstock_api::Choice, Clone, Copy, PartialEq)]
        enum $way {
            $($variants)*
            /// It does not.
            #[choice("no-schema", "Do Not Write Schema")]
            None,
            /// By its name, in the attribute `schema.name`.
            #[choice("schema-name", "Set 'schema.name' Attribute")]
            Name,
            /// By its text, in the attribute `avro.schema`.
            #[choice("full-schema-attribute", "Set 'avro.schema' Attribute")]
            Text,
            /// From a remote registry, which is refused.
            #[choice("schema-reference-writer", "confluent-encoded", "hwx-content-encoded-schema", "hwx-schema-ref-attributes")]
            Reference,
        }

        impl $name {
            fn labels(&self) -> Result<$crate::schemas::Labels, penstock_api::Fault> {
                if self.writing == $way::Reference {
                    return Err($crate::schemas::remote("Schema Write Strategy"));
                }
                let (has_name, has_text) = (self.writing == $way::Name, self.writing == $way::Text);
                Ok($crate::schemas::Labels { has_name, has_text, cache: self.cache.clone() })
            }
        }
    };

    ([json $(, $($more:tt)*)?] $(#[$($meta:tt)*])* pub struct $name:ident { $($fields:tt)* }) => {
        sharing! {
            [$($($more)*)?]
            $(#[$($meta)*])*
            pub struct $name {
                $($fields)*
                /// The longest string that is read.
                #[property("Max String Length", default = "20 MB")]
                max_string: penstock_api::DataSize,
                /// What is accepted beyond standard JSON.
                #[property("Parsing Strategy", default = "STANDARD")]
                parsing: $crate::json::Parsing,
                /// Whether `//` and `/* */` are accepted.
                #[property("Allow Comments", default = "false")]
                allows_comments: bool,
            }
        }

        impl $name {
            fn dialect(&self) -> penstock_record::json::Dialect {
                penstock_record::json::Dialect {
                    formats: self.formats(),
                    typing: penstock_record::Typing::Coerced,
                    allows_comments: self.allows_comments,
                    is_lenient: self.parsing == $crate::json::Parsing::Lenient,
                    max_string_bytes: self.max_string.0 as usize,
                }
            }
        }
    };
}

/// Declares a writer of text, which has the usual strategies and the date formats.
macro_rules! text_writer {
    ($($item:tt)*) => {
        sharing! {
            [times, writing(Writing = "no-schema" {}), schema(Access = "inherit-record-schema" {
                /// From the records.
                #[choice("inherit-record-schema", "Inherit Record Schema")]
                Inherit,
            })]
            $($item)*
        }
    };
}

/// Declares a reader that infers its schema unless it is given one.
macro_rules! inferring_reader {
    ([$($groups:tt)*] { $($variants:tt)* } $($item:tt)*) => {
        sharing! {
            [schema(Access = "infer-schema" {
                /// From the content, which is then read twice.
                #[choice("infer-schema", "Infer Schema")]
                Infer,
                $($variants)*
            }), $($groups)*]
            $($item)*
        }
    };
}
