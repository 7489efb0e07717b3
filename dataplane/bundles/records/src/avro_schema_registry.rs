use penstock_api::{Choice, Component, ControllerService, Dynamic, Error, Fault, Interfaces, Result, did_you_mean};
use penstock_record::avro::Strictness;
use penstock_record::{Schema, SchemaRegistry};
use std::collections::HashMap;
use std::sync::Arc;

/// Holds schemas by name.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.schemaregistry.services.AvroSchemaRegistry")]
pub struct AvroSchemaRegistry {
    /// How strictly a schema is checked.
    #[property(
        "Validation Strategy",
        was = ["avro-reg-validated-field-names", "Validate Field Names"],
        default = "VALIDATE"
    )]
    validation: Validation,
    /// A schema's name, and its text in Avro's JSON.
    #[dynamic]
    schemas: Dynamic<String>,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Validation {
    /// Names and defaults must be as Avro demands.
    #[choice("VALIDATE", "Validate Schemas", "true")]
    Strict,
    /// Any name is accepted, and a default of the wrong type is passed over.
    #[choice("NONE", "Do Not Validate Schemas", "false")]
    Lax,
}

struct Registry(HashMap<String, Arc<Schema>>);

impl ControllerService for AvroSchemaRegistry {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        let strictness = if self.validation == Validation::Strict { Strictness::Strict } else { Strictness::Lax };
        let parse = |(name, text): (String, String)| {
            let parsed = Schema::from_avro(&text, strictness);
            let mut schema = parsed.map_err(|error| Fault::invalid(error).context(format_args!("`{name}`")))?;
            schema.identifier = Some(name.clone());
            Ok((name, Arc::new(schema)))
        };
        let schemas = self.schemas.into_iter().map(parse).collect::<Result<_, Fault>>()?;
        interfaces.add::<dyn SchemaRegistry>(Arc::new(Registry(schemas)));
        Ok(())
    }
}

impl SchemaRegistry for Registry {
    fn schema(&self, name: &str) -> Result<Arc<Schema>> {
        self.0.get(name).cloned().ok_or_else(|| {
            let hint = did_you_mean(name, self.0.keys().map(String::as_str));
            Error::data(format_args!("the registry has no schema `{name:.100}`{hint}"))
        })
    }
}
