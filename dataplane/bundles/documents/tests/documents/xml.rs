//! EvaluateXPath and SplitXml.

use crate::{Pairs, TO_ATTRIBUTES, assert_fragments, fails, file_with, one, refused};
use penstock_api::{Entry, Setup};
use penstock_documents::{EvaluateXPath, SplitXml};

const HEAD: &str = r#"<?xml version="1.0" encoding="UTF-8"?>"#;
const SITE: &str = "<site>\r\n <pump id='1' a='&quot;'>x &amp; <![CDATA[<y>]]></pump>\r\n <pump id='2'><rpm>30</rpm><!--c--> <on/></pump></site>";
const SPACED: &str = "<r xmlns='urn:d' xmlns:p='urn:p'><p:a p:k='v'><b>1</b></p:a><c xmlns:p='urn:q'/><p:e/></r>";

#[track_caller]
fn value(path: &str, properties: Pairs, content: impl AsRef<[u8]>) -> String {
    let properties = [properties, &[TO_ATTRIBUTES, ("x", path)]].concat();
    one::<EvaluateXPath>(&properties, content, &[], "matched").attributes["x"].clone()
}

#[track_caller]
fn split(depth: &str, content: impl AsRef<[u8]>) -> Vec<String> {
    let mut runner = Setup::new(Entry::processor::<SplitXml>(), &[("Split Depth", depth)]).tiny().start();
    let splits = runner.enqueue(content, &[("filename", "in.txt")]).run().texts("split");
    assert_fragments(&runner, splits.len());
    splits.iter().map(|split| split.strip_prefix(HEAD).unwrap().to_owned()).collect()
}

#[test]
fn a_string_is_the_value_or_the_first_nodes_text() {
    for (path, expected) in [
        ("/site/pump", "x & <y>"),
        ("site/pump[1]/text()", "x & <y>"),
        ("//pump[rpm > 20 and not(@a)]/@id", "2"),
        ("count(//pump) * (1 + 1)", "4"),
        ("name(//on/preceding-sibling::*[1])", "rpm"),
        ("concat('*:a b:c f(', //rpm = 30)", "*:a b:c f(true"),
        ("//valve", ""),
    ] {
        assert_eq!(value(path, &[], SITE), expected, "{path}");
    }
    assert_eq!(one::<EvaluateXPath>(&[("Return Type", "string"), ("x", "//rpm")], SITE, &[], "matched").text(), "30");
}

#[test]
fn a_nodeset_is_one_node_as_an_indented_document() {
    let node =
        |path, content: &str| one::<EvaluateXPath>(&[("x", path)], content, &[], "matched").text().replace(HEAD, "");
    assert_eq!(node("//pump[2]", SITE), "\n<pump id=\"2\">\n   <rpm>30</rpm>\n   <!--c-->\n   <on/>\n</pump>\n");
    assert_eq!(node("/", "<m>t<i>u</i>v<j><k> </k></j></m>"), "\n<m>t<i>u</i>v<j>\n      <k> </k>\n   </j>\n</m>\n");
    assert_eq!(node("//rpm/text()", SITE), "30");
    let long = "v".repeat(61);
    let wide = format!("<r><w a='{long}' b='1'/><w a='{long}' b='12'/></r>");
    assert_eq!(
        node("/", &wide),
        format!("\n<r>\n   <w a=\"{long}\" b=\"1\"/>\n   <w a=\"{long}\"\n      b=\"12\"/>\n</r>\n")
    );
    let first = value("//pump[1]", &[("Return Type", "nodeset")], SITE);
    assert_eq!(first, format!("{HEAD}\n<pump a=\"&#34;\" id=\"1\">x &amp; &lt;y&gt;</pump>\n"));
    assert_eq!(one::<EvaluateXPath>(&[("x", "//valve")], SITE, &[], "unmatched").text(), SITE);
    fails::<EvaluateXPath>(&[("x", "//pump")], SITE, "finds 2 nodes");
    fails::<EvaluateXPath>(&[("x", "count(/*)")], SITE, "`Return Type`");
    fails::<EvaluateXPath>(&[("x", "//@a")], SITE, "`Return Type`");
}

#[test]
fn a_name_in_a_namespace_needs_a_wildcard() {
    assert_eq!(["//b", "/*:r/*:a/*:b", "//@*:k"].map(|path| value(path, &[], SPACED)), ["", "1", "v"]);
    let node = one::<EvaluateXPath>(&[("x", "//*:b")], SPACED, &[], "matched").text();
    assert_eq!(node, format!("{HEAD}\n<b xmlns=\"urn:d\" xmlns:p=\"urn:p\">1</b>\n"));
    assert_eq!(value("/r/*", &[], "<r><p:a>1</p:a></r>"), "1");
}

#[test]
fn expressions_that_cannot_work_are_refused() {
    for (path, cause) in [
        ("//a[", "Invalid"),
        ("//p:a", "`*:a`"),
        ("//a[matches(., 'x')]", "Unsupported: x: `matches()`"),
        ("for $a in //a return $a", "Unsupported"),
    ] {
        refused::<EvaluateXPath>(&[("x", path)], cause);
    }
    refused::<EvaluateXPath>(&[], "exactly one path");
}

#[test]
fn a_document_is_read_in_the_character_set_that_it_names() {
    let wide: Vec<u8> = "\u{feff}<?xml version='1.0' encoding='UTF-16'?><r><a>é</a></r>"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in [
        &b"<?xml version='1.0' encoding='ISO-8859-1'?><r><a>\xe9</a></r>"[..],
        "\u{feff}<r><a>é</a></r>".as_bytes(),
        &wide,
    ] {
        assert_eq!(value("/r/a", &[], bytes), "é");
        assert_eq!(split("1", bytes), ["<a>é</a>"]);
    }
}

#[test]
fn a_document_type_needs_leave_and_never_loads_or_expands_anything() {
    let (_file, path) = file_with("not a DTD");
    let typed = format!("<!DOCTYPE r SYSTEM 'file://{path}' [<!ELEMENT r ANY>]><r>a&amp;</r>");
    let allowed = [TO_ATTRIBUTES, ("x", "/r"), ("Validate DTD", "true")];
    fails::<EvaluateXPath>(&allowed[..2], &typed, "cannot be read");
    fails::<SplitXml>(&[], &typed, "document type");
    assert_eq!(value("/r", &allowed[2..], typed), "a&");
    // A limit on the expanded size would not stop this one, which expands to nothing.
    let levels = (1..=12).map(|level| format!("<!ENTITY e{level} '{}'>", format!("&e{};", level - 1).repeat(10)));
    for entities in
        [format!("<!ENTITY e12 SYSTEM 'file://{path}'>"), format!("<!ENTITY e0 ''>{}", String::from_iter(levels))]
    {
        fails::<EvaluateXPath>(&allowed, format!("<!DOCTYPE r [{entities}]><r>&e12;</r>"), "cannot be read");
    }
}

#[test]
fn what_is_not_well_formed_or_nests_too_deeply_fails() {
    let nested = |depth| "<a>".repeat(depth) + &"</a>".repeat(depth);
    let deep = nested(257);
    for text in [
        "",
        "text",
        "<r><a/>",
        "<r><a/></b>",
        "<r><a/></r><r/>",
        "<r><a>&e;</a></r>",
        "<r><a k='1' k='2'/></r>",
        "<r><1/></r>",
        "<r><a>\u{1}</a></r>",
        &deep,
    ] {
        fails::<EvaluateXPath>(&[("x", "/")], text, "the XML");
        fails::<SplitXml>(&[], text, "the XML");
    }
    fails::<SplitXml>(&[], "<r><p:a/></r>", "not declared");
    fails::<SplitXml>(&[], b"<r><a>\xff</a></r>", "not valid in its character set");
    one::<EvaluateXPath>(&[("x", "/")], nested(256), &[], "matched");
    assert_eq!(split("255", nested(256)), ["<a></a>"]);
}

#[test]
fn each_element_at_the_depth_becomes_a_document() {
    assert_eq!(
        split("1", SITE),
        [r#"<pump id="1" a="&quot;">x &amp; &lt;y&gt;</pump>"#, r#"<pump id="2"><rpm>30</rpm> <on></on></pump>"#]
    );
    assert_eq!(split("2", SITE), ["<rpm>30</rpm>", "<on></on>"]);
    assert_eq!(split("3", SITE), [""; 0]);
    assert_eq!(
        split("1", SPACED),
        [
            r#"<p:a p:k="v" xmlns="urn:d" xmlns:p="urn:p"><b>1</b></p:a>"#,
            r#"<c xmlns:p="urn:q" xmlns="urn:d"></c>"#,
            r#"<p:e xmlns="urn:d" xmlns:p="urn:p"></p:e>"#,
        ]
    );
}

#[test]
fn splitting_streams_wherever_the_pieces_end() {
    // Its length is odd, so over 4 KB pieces each of its bytes comes last in one.
    let item = "<a k='>'>\u{feff}é\r\n&amp;<![CDATA[]]]]><!--xy--><?p?></a>";
    assert_eq!(item.len() % 2, 1);
    let splits = split("1", format!("<r>{}<b>{}</b></r>", item.repeat(4096), "long ".repeat(50_000)));
    assert_eq!(splits[..4096], ["<a k=\"&gt;\">\u{feff}é\n&amp;]]</a>"; 4096]);
    assert_eq!(splits[4096].len(), 250_007);
}
