//! A flow file of any format is read or refused, and what is read can be written and read again.

#![no_main]

use penstock_api::Registry;
use penstock_flow::{Environment, compile, read, write_yaml};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let registry = Registry { bundles: vec![&penstock_attributes::BUNDLE], ..Registry::default() };
    let compiled = compile(input, Environment { registry: &registry, overrides: &[], key: None });
    assert_eq!(compiled.plan.is_some(), compiled.problems.is_empty());
    if let Some(flow) = read(input).flow {
        read(write_yaml(&flow).as_bytes());
    }
});
