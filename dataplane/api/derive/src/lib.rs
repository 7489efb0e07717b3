//! The derive macros of `penstock-api`, which documents them.

mod arguments;
mod choice;
mod component;
mod field;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

#[proc_macro_derive(
    Component,
    attributes(component, tuning, unsupported, property, dynamic, relationship, writes, state, annotation)
)]
pub fn derive_component(input: TokenStream) -> TokenStream {
    component::expand(&parse_macro_input!(input as DeriveInput)).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro_derive(Choice, attributes(choice))]
pub fn derive_choice(input: TokenStream) -> TokenStream {
    choice::expand(&parse_macro_input!(input as DeriveInput)).unwrap_or_else(syn::Error::into_compile_error).into()
}
