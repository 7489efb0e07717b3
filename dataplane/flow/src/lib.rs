//! The flow model: YAML, NiFi's formats, parameters and validation.
