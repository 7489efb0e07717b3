//! Reads types in Tika's `mime-info` format.

use super::types::{Match, Test, Type};
use crate::xml::Element;
use penstock_api::{Fault, FromText, Pattern};

/// Takes XML, or the path of a file.
pub fn load(source: &str) -> Result<Vec<Type>, Fault> {
    let xml = match source.trim() {
        xml if xml.starts_with('<') => xml.to_owned(),
        url if url.starts_with("http:") || url.starts_with("https:") => {
            return Err(Fault::unsupported("`Custom MIME Configuration` is not fetched; save it to a file"));
        }
        path => std::fs::read_to_string(path.strip_prefix("file:").unwrap_or(path))
            .map_err(|error| Fault::environment(format_args!("cannot read {path}: {error}")))?,
    };
    let types = Element::parse(&xml).map_err(|error| error.to_string()).and_then(|root| match &*root.name {
        "mime-info" => root.children("mime-type").map(read_type).collect(),
        _ => Err("its root element is not `mime-info`".into()),
    });
    types.map_err(|why| Fault::invalid(format_args!("`Custom MIME Configuration`: {why}")))
}

fn read_type(element: &Element) -> Result<Type, String> {
    let parent = element.children("sub-class-of").find_map(|parent| parent.get("type")).map(str::to_owned);
    let mut of = Type { name: required(element, "type")?.to_ascii_lowercase(), parent, ..Type::default() };
    for glob in element.children("glob") {
        let pattern = required(glob, "pattern")?;
        match pattern.strip_prefix('*').filter(|end| !end.contains(['*', '?', '['])) {
            _ if glob.get("isregex") == Some("true") => of.patterns.push(Pattern::from_text(pattern)?),
            Some(extension) if extension.starts_with('.') => of.extensions.push(extension.into()),
            _ => of
                .patterns
                .push(Pattern::from_text(&format!(r"\Q{}\E", pattern.replace('*', r"\E.*\Q").replace('?', r"\E.\Q")))?),
        }
    }
    for magic in element.children("magic") {
        let priority = magic.get("priority").map_or(Ok(50), u32::from_text)?;
        for found in magic.children("match") {
            of.magic.push((priority, read_match(found)?));
        }
    }
    let root =
        |root: &Element| ["localName", "namespaceURI"].map(|name| root.get(name).unwrap_or_default().to_owned()).into();
    of.roots = element.children("root-XML").map(root).collect();
    Ok(of)
}

fn read_match(element: &Element) -> Result<Match, String> {
    let (value, offset) = (required(element, "value")?, element.get("offset").unwrap_or("0"));
    let (first, last) = offset.split_once(':').unwrap_or((offset, offset));
    let kind = element.get("type").unwrap_or("string");
    let test = match (kind, element.get("mask")) {
        ("regex", _) => Test::Pattern(Pattern::from_text(value)?),
        ("stringignorecase", _) => Test::IgnoringCase(bytes(value, "string")?),
        (_, Some(mask)) => Test::Masked(bytes(value, kind)?, bytes(mask, kind)?),
        (_, None) => Test::Bytes(bytes(value, kind)?),
    };
    let further = element.children("match").map(read_match).collect::<Result<_, _>>()?;
    Ok(Match { offsets: usize::from_text(first)?..=usize::from_text(last)?, test, further })
}

fn bytes(value: &str, kind: &str) -> Result<Vec<u8>, String> {
    let hex = value.strip_prefix("0x");
    let number = || hex.map_or_else(|| u32::from_str_radix(value, 8), |hex| u32::from_str_radix(hex, 16)).ok();
    let units = || unescape(value).into_iter().map(u16::from);
    let bytes = match kind {
        "string" | "unicodeLE" | "unicodeBE" if let Some(hex) = hex => {
            data_encoding::HEXUPPER_PERMISSIVE.decode(hex.as_bytes()).ok()
        }
        "string" => Some(unescape(value)),
        "unicodeLE" => Some(units().flat_map(u16::to_le_bytes).collect()),
        "unicodeBE" => Some(units().flat_map(u16::to_be_bytes).collect()),
        "byte" => Some(value.into()),
        "big16" => number().map(|number| (number as u16).to_be_bytes().into()),
        "little16" | "host16" => number().map(|number| (number as u16).to_le_bytes().into()),
        "big32" => number().map(|number| number.to_be_bytes().into()),
        "little32" | "host32" => number().map(|number| number.to_le_bytes().into()),
        _ => None,
    };
    bytes.filter(|bytes| !bytes.is_empty()).ok_or_else(|| format!("`{value}` is not a value of the type `{kind}`"))
}

/// Understands `\n`, `\r`, `\\`, `\xff` and octal `\377`.
fn unescape(text: &str) -> Vec<u8> {
    let (mut characters, mut bytes) = (text.chars().peekable(), vec![]);
    while let Some(character) = characters.next() {
        let radix = if character != '\\' {
            None
        } else if characters.next_if_eq(&'x').is_some() {
            Some((16, 2))
        } else {
            Some((8, 3))
        };
        let digits = |(radix, most)| {
            let digits = std::iter::from_fn(|| characters.next_if(|digit| digit.is_digit(radix))?.to_digit(radix));
            digits.take(most).reduce(|number, digit| number * radix + digit)
        };
        bytes.push(match radix.map(digits) {
            None => character as u8,
            Some(Some(number)) => number as u8,
            Some(None) => match characters.next() {
                Some('n') => b'\n',
                Some('r') => b'\r',
                other => other.unwrap_or('\\') as u8,
            },
        });
    }
    bytes
}

fn required<'a>(element: &'a Element, attribute: &str) -> Result<&'a str, String> {
    element.get(attribute).ok_or_else(|| format!("a `{}` has no `{attribute}`", element.name))
}
