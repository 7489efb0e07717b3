//! The arguments of an attribute: texts, flags and `key = value` pairs.

use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, ExprLit, Lit, Meta, Result, Token};

#[derive(Default)]
pub struct Arguments {
    pub texts: Vec<String>,
    pairs: Vec<(String, Option<Expr>)>,
}

impl Arguments {
    pub fn parse(attribute: &Attribute, allowed: &[&str]) -> Result<Arguments> {
        let mut arguments = Arguments::default();
        if matches!(attribute.meta, Meta::Path(_)) {
            return Ok(arguments);
        }
        for argument in attribute.parse_args_with(Punctuated::<Expr, Token![,]>::parse_terminated)? {
            let (key, value) = match argument {
                Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => {
                    arguments.texts.push(text.value());
                    continue;
                }
                Expr::Assign(pair) => (*pair.left, Some(*pair.right)),
                flag => (flag, None),
            };
            let name = match &key {
                Expr::Path(path) => path.path.get_ident().map(ToString::to_string),
                _ => None,
            };
            let name = name.filter(|name| allowed.contains(&name.as_str()));
            let name =
                name.ok_or_else(|| Error::new(key.span(), format!("expected one of: {}", allowed.join(", "))))?;
            arguments.pairs.push((name, value));
        }
        Ok(arguments)
    }

    pub fn has(&self, key: &str) -> bool {
        self.pairs.iter().any(|pair| pair.0 == key)
    }

    pub fn get(&self, key: &str) -> Option<&Expr> {
        self.all(key).pop()
    }

    /// A key may be repeated, or be given an array.
    pub fn all(&self, key: &str) -> Vec<&Expr> {
        let values = self.pairs.iter().filter(|pair| pair.0 == key).filter_map(|pair| pair.1.as_ref());
        values
            .flat_map(|value| if let Expr::Array(array) = value { array.elems.iter().collect() } else { vec![value] })
            .collect()
    }

    pub fn name(&self, attribute: &Attribute) -> Result<&String> {
        self.texts.first().ok_or_else(|| Error::new(attribute.span(), "the name comes first, in quotes"))
    }
}

/// The doc comment, as paragraphs of one line each.
pub fn documentation(attributes: &[Attribute]) -> String {
    let lines =
        attributes.iter().filter(|attribute| attribute.path().is_ident("doc")).filter_map(|attribute| match &attribute
            .meta
            .require_name_value()
            .ok()?
            .value
        {
            Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => Some(line.value().trim().to_owned()),
            _ => None,
        });
    let text = lines.collect::<Vec<_>>().join("\n");
    text.split("\n\n").map(|paragraph| paragraph.replace('\n', " ")).collect::<Vec<_>>().join("\n\n")
}
