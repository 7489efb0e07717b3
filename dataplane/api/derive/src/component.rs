//! `#[derive(Component)]`: the struct's own attributes, and putting the parts together.

use crate::arguments::{Arguments, documentation};
use crate::field::Parts;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Result};

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    const KEYS: &[&str] = &[
        "name",
        "nifi",
        "was",
        "input",
        "placement",
        "placement_by",
        "routing",
        "calls_out",
        "check",
        "migrate",
        "restricted",
        "dynamic_secrets",
    ];
    let Data::Struct(data) = &input.data else { return Err(Error::new_spanned(input, "a component is a struct")) };
    let (mut own, mut inert) = (Arguments::default(), vec![]);
    for attribute in &input.attrs {
        let is_tuning = attribute.path().is_ident("tuning");
        if attribute.path().is_ident("component") {
            own = Arguments::parse(attribute, KEYS)?;
        } else if is_tuning || attribute.path().is_ident("unsupported") {
            let arguments = Arguments::parse(attribute, &["was", "unless", "because"])?;
            let (name, was, unless) = (arguments.name(attribute)?, arguments.all("was"), arguments.all("unless"));
            let because = arguments.get("because").map_or(quote!(""), |because| quote!(#because));
            inert.push(quote!(::penstock_api::InertSpec {
                name: #name, was: &[#(#was),*], is_refused: !#is_tuning, unless: &[#(#unless),*], because: #because,
            }));
        }
    }
    let mut parts = Parts::default();
    for field in &data.fields {
        parts.add(field)?;
    }
    let Parts { properties, relationships, attributes, dynamic, steps, names } = parts;

    let (ident, description) = (&input.ident, documentation(&input.attrs));
    let name = own.get("name").map_or_else(|| quote!(::core::stringify!(#ident)), |name| quote!(#name));
    let nifi = own.get("nifi").map_or(quote!(""), |nifi| quote!(#nifi));
    let input_rule = own.get("input").map_or(quote!(Required), |rule| quote!(#rule));
    let placement = match (own.get("placement"), own.get("placement_by")) {
        (_, Some(function)) => quote!(#function(self)),
        (Some(placement), _) => quote!(::penstock_api::Placement::#placement),
        _ => quote!(::penstock_api::Placement::EveryShard),
    };
    let (was, routing, calls_out) = (own.all("was"), own.has("routing"), own.has("calls_out"));
    let (restricted, dynamic_secrets) = (own.all("restricted"), own.has("dynamic_secrets"));
    let dynamic =
        dynamic.map_or(quote!(::core::option::Option::None), |spec| quote!(::core::option::Option::Some(#spec)));
    let (checks, migrations) = (own.all("check"), own.all("migrate"));
    Ok(quote! {
        impl ::penstock_api::Component for #ident {
            const SPEC: &'static ::penstock_api::Spec = &::penstock_api::Spec {
                name: #name,
                nifi: #nifi,
                was: &[#(#was),*],
                description: #description,
                input: ::penstock_api::Input::#input_rule,
                routing: #routing,
                calls_out: #calls_out,
                restricted: &[#(::penstock_api::Restriction::#restricted),*],
                dynamic_secrets: #dynamic_secrets,
                properties: &[#(#properties),*],
                inert: &[#(#inert),*],
                dynamic: #dynamic,
                relationships: &[#(#relationships),*],
                writes: &[#(#attributes),*],
            };

            #[allow(unused_variables)]
            fn migrate(settings: &mut ::penstock_api::Settings) {
                #(#migrations(settings);)*
            }

            #[allow(unused_variables, unused_mut, clippy::redundant_closure_call)]
            fn parse(parser__: &mut ::penstock_api::Parser) -> ::core::option::Option<Self> {
                #(#steps)*
                let mut component = Self { #(#names: #names?),* };
                #(parser__.check(#checks(&mut component))?;)*
                ::core::option::Option::Some(component)
            }

            fn placement(&self) -> ::penstock_api::Placement {
                #placement
            }
        }
    })
}
