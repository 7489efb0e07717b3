//! A component's fields: what each adds to the spec, and how it is parsed.

use crate::arguments::{Arguments, documentation};
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Error, Expr, Field, GenericArgument, Ident, PathArguments, Result, Type};

#[derive(Default)]
pub struct Parts {
    pub properties: Vec<TokenStream>,
    pub relationships: Vec<TokenStream>,
    pub attributes: Vec<TokenStream>,
    pub dynamic: Option<TokenStream>,
    /// Each binds a field's name to its value, or to `None` if a problem was reported.
    pub steps: Vec<TokenStream>,
    pub names: Vec<Ident>,
}

impl Parts {
    pub fn add(&mut self, field: &Field) -> Result<()> {
        let name = field.ident.clone().ok_or_else(|| Error::new_spanned(field, "fields need names"))?;
        let find = |kind: &str| field.attrs.iter().find(|attribute| attribute.path().is_ident(kind));
        let description = documentation(&field.attrs);
        let value = if find("state").is_some() {
            quote!(::core::option::Option::Some(::core::default::Default::default()))
        } else if description.is_empty() {
            return Err(Error::new_spanned(&name, "this needs a doc comment, which is what users read"));
        } else if let Some(attribute) = find("property") {
            self.property(attribute, &field.ty, &description)?
        } else if let Some(attribute) = find("dynamic") {
            self.dynamic(attribute, &field.ty, &description)?
        } else if let Some(attribute) = find("writes") {
            let arguments = Arguments::parse(attribute, &[])?;
            let key = arguments.name(attribute)?;
            self.attributes.push(quote!(::penstock_api::AttributeSpec { name: #key, description: #description }));
            quote!(::core::option::Option::Some(const { ::penstock_api::Key::new(#key) }))
        } else if find("annotation").is_some() {
            quote!(parser__.annotation())
        } else if field.ty.to_token_stream().to_string().ends_with("Relationship") {
            let arguments =
                find("relationship").map(|attribute| Arguments::parse(attribute, &["failure", "when", "optional"]));
            self.relationship(&arguments.transpose()?.unwrap_or_default(), &name, &description)
        } else {
            return Err(Error::new_spanned(&name, "mark it as a property, dynamic, writes, annotation or state"));
        };
        let ty = &field.ty;
        self.steps.push(quote!(let #name: ::core::option::Option<#ty> = #value;));
        self.names.push(name);
        Ok(())
    }

    fn property(&mut self, attribute: &Attribute, ty: &Type, description: &str) -> Result<TokenStream> {
        let arguments = Arguments::parse(attribute, &["was", "default", "expression", "when", "required"])?;
        let (name, was, optional) = (arguments.name(attribute)?, arguments.all("was"), inner(ty, "Option"));
        let default = arguments
            .get("default")
            .map_or(quote!(::core::option::Option::None), |text| quote!(::core::option::Option::Some(#text)));
        if arguments.has("when") && optional.is_none() && !arguments.has("default") {
            return Err(Error::new_spanned(attribute, "a conditional property is an Option, or has a default"));
        }
        let (value, is_required) = (optional.unwrap_or(ty), optional.is_none() || arguments.has("required"));
        let (is_conditional, at_start) = (arguments.has("when"), arguments.has("expression"));
        let place = self.properties.len();
        self.properties.push(quote!(::penstock_api::PropertySpec {
            name: #name,
            was: &[#(#was),*],
            description: #description,
            default: #default,
            is_required: #is_required,
            is_conditional: #is_conditional,
            value: <#value as ::penstock_api::Property>::VALUE.evaluated_at_start(#at_start),
        }));
        let applies = self.condition(arguments.get("when"));
        Ok(if optional.is_some() {
            quote!(parser__.optional(#place, #applies))
        } else {
            quote!(parser__.required(#place, #applies))
        })
    }

    fn dynamic(&mut self, attribute: &Attribute, ty: &Type, description: &str) -> Result<TokenStream> {
        let arguments = Arguments::parse(attribute, &["expression", "relationships_when"])?;
        let rules = inner(ty, "Rules");
        let value =
            rules.or(inner(ty, "Dynamic")).ok_or_else(|| Error::new_spanned(ty, "expected Dynamic<T> or Rules<T>"))?;
        let (at_start, makes_relationships) = (arguments.has("expression"), rules.is_some());
        self.dynamic = Some(quote!(::penstock_api::DynamicSpec {
            description: #description,
            makes_relationships: #makes_relationships,
            value: <#value as ::penstock_api::Property>::VALUE.evaluated_at_start(#at_start),
        }));
        let applies = self.condition(arguments.get("relationships_when"));
        Ok(if makes_relationships { quote!(parser__.rules(#applies)) } else { quote!(parser__.dynamic()) })
    }

    fn relationship(&mut self, arguments: &Arguments, field: &Ident, description: &str) -> TokenStream {
        // A failure relationship is often never read, and its field says so with an underscore.
        let own_name = || field.unraw().to_string().trim_start_matches('_').to_owned();
        let name = arguments.texts.first().cloned().unwrap_or_else(own_name);
        let (is_failure, is_conditional, is_optional) =
            (arguments.has("failure"), arguments.has("when"), arguments.has("optional"));
        let place = self.relationships.len();
        self.relationships.push(quote!(::penstock_api::RelationshipSpec {
            name: #name,
            description: #description,
            is_failure: #is_failure,
            is_conditional: #is_conditional,
            is_optional: #is_optional,
        }));
        let applies = self.condition(arguments.get("when"));
        quote!(parser__.relationship(#place, #applies))
    }

    /// An `Option<bool>`, which is `None` if a field that the condition names could not be parsed.
    fn condition(&self, condition: Option<&Expr>) -> TokenStream {
        let Some(condition) = condition else { return quote!(::core::option::Option::Some(true)) };
        let named = self.names.iter().filter(|name| mentions(condition.to_token_stream(), name));
        let bindings = named.map(|name| quote!(let #name = ::core::clone::Clone::clone(#name.as_ref()?);));
        quote!((|| { #(#bindings)* ::core::option::Option::Some(#condition) })())
    }
}

fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == *name,
        TokenTree::Group(group) => mentions(group.stream(), name),
        _ => false,
    })
}

/// The `T` of `wrapper<T>`.
fn inner<'a>(ty: &'a Type, wrapper: &str) -> Option<&'a Type> {
    let Type::Path(path) = ty else { return None };
    let PathArguments::AngleBracketed(generics) =
        &path.path.segments.last().filter(|last| last.ident == wrapper)?.arguments
    else {
        return None;
    };
    if let GenericArgument::Type(inner) = generics.args.first()? { Some(inner) } else { None }
}
