use crate::{Pairs, listed, one, refused};
use penstock_text::ExtractText;

#[track_caller]
fn extract(pattern: &str, properties: Pairs, content: impl AsRef<[u8]>) -> String {
    listed(&one::<ExtractText>(&[properties, &[("x", pattern)]].concat(), content, &[], "matched"), "x")
}

#[test]
fn groups_are_numbered_as_in_nifi() {
    let (pattern, text) = (r"(\w)=(\d)?", "a=1 b= c=3");
    assert_eq!(extract(pattern, &[], text), "x=a x.0=a=1 x.1=a x.2=1");
    assert_eq!(extract(pattern, &[("Include Capture Group 0", "false")], text), "x=a x.1=a x.2=1");
    for name in ["Enable Repeating Capture Group", "extract-text-enable-repeating-capture-group"] {
        assert_eq!(extract(pattern, &[(name, "true")], text), "x=a x.0=a=1 x.1=a x.2=1 x.3=b x.5=c x.6=3");
    }
    assert_eq!(extract(r"\d", &[], text), "x.0=1");
    one::<ExtractText>(&[("x", "(z*)")], text, &[], "unmatched");
}

#[test]
fn groups_can_be_named() {
    let properties = [("Enable Named Groups", "true"), ("Enable Repeating Capture Group", "true")];
    assert_eq!(extract(r"(?<k>\w)=(?<v>\d)", &properties, "a=1 c=3"), "x=a=1 x.k=a x.k.1=c x.v=1 x.v.1=3");
}

#[test]
fn each_flag_makes_its_pattern_match() {
    for (flag, pattern, text) in [
        ("Enable Case-insensitive Matching", "a", "A"),
        ("Permit Whitespace and Comments in Pattern", "a b # both", "ab"),
        ("Enable DOTALL Mode", "a.b", "a\nb"),
        ("Enable Literal Parsing of the Pattern", "a+b", "a+b"),
        ("Enable Multiline Mode", "^b$", "a\nb\nc"),
        ("Enable Unicode-aware Case Folding", "(?i)é", "É"),
        ("Enable Unicode Predefined Character Classes", r"\w", "é"),
        ("Enable Unix Lines Mode", "a.b", "a\rb"),
    ] {
        one::<ExtractText>(&[("x", pattern)], text, &[], "unmatched");
        one::<ExtractText>(&[("x", pattern), (flag, "true")], text, &[], "matched");
    }
}

#[test]
fn the_buffer_and_the_values_are_cut_to_their_limits() {
    assert_eq!(extract(".+", &[("Maximum Buffer Size", "3 B")], "abcdef"), "x.0=abc");
    assert_eq!(extract(".+", &[("Maximum Capture Group Length", "2")], "éàü"), "x.0=éà");
    assert_eq!(extract(".+", &[("Character Set", "windows-1252")], b"\x80"), "x.0=€");
    assert_eq!(extract(r"\d", &[], "a".repeat(200_000) + "7"), "x.0=7");
}

#[test]
fn patterns_that_cannot_work_are_refused() {
    refused::<ExtractText>(&[("x", "[")], "`x`");
    refused::<ExtractText>(&[("x", "a"), ("Include Capture Group 0", "false")], "needs a group");
    refused::<ExtractText>(&[("x", "(a)(?<b>b)"), ("Enable Named Groups", "true")], "need names");
}
