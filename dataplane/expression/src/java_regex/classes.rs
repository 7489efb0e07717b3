//! Java's named character classes, as the inside of a `regex` crate class.

use super::Flags;

/// `\d`, `\s`, `\w`, `\h` or `\v`, by its lower-case letter.
pub(super) fn shorthand(letter: char, flags: Flags) -> &'static str {
    match (letter, flags.unicode_classes) {
        ('d', false) => "0-9",
        ('d', true) => r"\d",
        ('s', false) => r"\x20\x09-\x0D",
        ('s', true) => r"\s",
        ('w', false) => "0-9A-Za-z_",
        ('w', true) => r"\w",
        ('h', _) => r"\x20\x09\xA0\x{1680}\x{180E}\x{2000}-\x{200A}\x{202F}\x{205F}\x{3000}",
        _ => r"\x0A-\x0D\x85\x{2028}\x{2029}",
    }
}

/// `\p{name}`.
pub(super) fn property(name: &str, flags: Flags) -> Result<String, String> {
    let name = match name {
        "Lower" | "Upper" if flags.case_insensitive => "Alpha",
        "Lu" | "Ll" | "Lt" if flags.case_insensitive => "LC",
        _ => name,
    };
    let (name, unicode) = name.strip_prefix("Is").map_or((name, flags.unicode_classes), |name| (name, true));
    if let Some((_, in_ascii, in_unicode)) = POSIX.iter().find(|(known, ..)| *known == name) {
        return Ok((*if unicode { in_unicode } else { in_ascii }).to_owned());
    }
    if let Some((_, class)) = JAVA.iter().find(|(known, _)| *known == name) {
        return Ok((*class).to_owned());
    }
    if let Some(block) = ["In", "blk=", "block="].into_iter().find_map(|prefix| name.strip_prefix(prefix)) {
        let wanted = block.replace([' ', '_', '-'], "");
        let known = BLOCKS.iter().find(|(known, ..)| known.eq_ignore_ascii_case(&wanted));
        let (_, first, last) = known.ok_or_else(|| format!("the block {block} is not supported; use a range"))?;
        return Ok(format!(r"\x{{{first:X}}}-\x{{{last:X}}}"));
    }
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_= ".contains(c)) {
        return Err(format!("there is no character property {name}"));
    }
    Ok(format!(r"\p{{{name}}}"))
}

const POSIX: &[(&str, &str, &str)] = &[
    ("Lower", "a-z", r"\p{Lowercase}"),
    ("Upper", "A-Z", r"\p{Uppercase}"),
    ("ASCII", r"\x00-\x7F", r"\x00-\x7F"),
    ("Alpha", "A-Za-z", r"\p{Alphabetic}"),
    ("Digit", "0-9", r"\d"),
    ("Alnum", "0-9A-Za-z", r"\p{Alphabetic}\d"),
    ("Punct", r"\x21-\x2F\x3A-\x40\x5B-\x60\x7B-\x7E", r"\p{P}"),
    ("Graph", r"\x21-\x7E", r"[^\s\p{Cc}\p{Cn}]"),
    ("Print", r"\x20-\x7E", r"[^\s\p{Cc}\p{Cn}]\p{Zs}"),
    ("Blank", r"\x20\x09", r"\p{Zs}\x09"),
    ("Cntrl", r"\x00-\x1F\x7F", r"\p{Cc}"),
    ("XDigit", "0-9A-Fa-f", r"\d\p{Hex_Digit}"),
    ("Space", r"\x20\x09-\x0D", r"\s"),
];

const JAVA: &[(&str, &str)] = &[
    ("javaLowerCase", r"\p{Lowercase}"),
    ("javaUpperCase", r"\p{Uppercase}"),
    ("javaAlphabetic", r"\p{Alphabetic}"),
    ("javaLetter", r"\p{L}"),
    ("javaDigit", r"\d"),
    ("javaLetterOrDigit", r"\p{L}\d"),
    ("javaSpaceChar", r"\p{Z}"),
    ("javaWhitespace", r"\x09-\x0D\x1C-\x1F[\p{Z}&&[^\xA0\x{2007}\x{202F}]]"),
    ("javaISOControl", r"\p{Cc}"),
];

const BLOCKS: &[(&str, u32, u32)] = &[
    ("BasicLatin", 0x0000, 0x007F),
    ("Latin1Supplement", 0x0080, 0x00FF),
    ("LatinExtendedA", 0x0100, 0x017F),
    ("LatinExtendedB", 0x0180, 0x024F),
    ("CombiningDiacriticalMarks", 0x0300, 0x036F),
    ("Greek", 0x0370, 0x03FF),
    ("Cyrillic", 0x0400, 0x04FF),
    ("Armenian", 0x0530, 0x058F),
    ("Hebrew", 0x0590, 0x05FF),
    ("Arabic", 0x0600, 0x06FF),
    ("Devanagari", 0x0900, 0x097F),
    ("Thai", 0x0E00, 0x0E7F),
    ("LatinExtendedAdditional", 0x1E00, 0x1EFF),
    ("GeneralPunctuation", 0x2000, 0x206F),
    ("CurrencySymbols", 0x20A0, 0x20CF),
    ("CJKSymbolsAndPunctuation", 0x3000, 0x303F),
    ("Hiragana", 0x3040, 0x309F),
    ("Katakana", 0x30A0, 0x30FF),
    ("CJKUnifiedIdeographs", 0x4E00, 0x9FFF),
    ("HangulSyllables", 0xAC00, 0xD7AF),
    ("HalfwidthAndFullwidthForms", 0xFF00, 0xFFEF),
    ("Emoticons", 0x1F600, 0x1F64F),
];
