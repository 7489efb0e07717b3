//! `#[derive(Choice)]`.

use crate::arguments::{Arguments, documentation};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Result};

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let Data::Enum(data) = &input.data else { return Err(Error::new_spanned(input, "a choice is an enum")) };
    let (name, mut specs, mut variants, mut values) = (&input.ident, vec![], vec![], vec![]);
    for variant in &data.variants {
        let attribute = variant.attrs.iter().find(|attribute| attribute.path().is_ident("choice"));
        let mut texts =
            attribute.map(|attribute| Arguments::parse(attribute, &[])).transpose()?.unwrap_or_default().texts;
        let value = if texts.is_empty() { variant.ident.to_string() } else { texts.remove(0) };
        let description = documentation(&variant.attrs);
        specs
            .push(quote!(::penstock_api::ChoiceSpec { value: #value, was: &[#(#texts),*], description: #description }));
        variants.push(&variant.ident);
        values.push(value);
    }
    let places = 0..variants.len();
    Ok(quote! {
        impl ::penstock_api::FromText for #name {
            const KIND: ::penstock_api::ValueKind = ::penstock_api::ValueKind::Choice(&[#(#specs),*]);

            fn from_text(text: &str) -> ::core::result::Result<Self, ::std::string::String> {
                match <Self as ::penstock_api::FromText>::KIND.choose(text)? {
                    #(#places => ::core::result::Result::Ok(Self::#variants),)*
                    _ => ::core::unreachable!(),
                }
            }
        }

        impl ::core::fmt::Display for #name {
            fn fmt(&self, out: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                out.write_str(match self { #(Self::#variants => #values,)* })
            }
        }
    })
}
