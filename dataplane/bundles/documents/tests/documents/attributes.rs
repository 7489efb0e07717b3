//! AttributesToJSON and AttributesToCSV.

use crate::{Pairs, TO_CONTENT, one, refused};
use penstock_api::Output;
use penstock_documents::{AttributesToCsv, AttributesToJson};

const OWN: Pairs = &[("filename", "f"), ("a1", "x\"é"), ("a2", ""), ("b,c", " {\"k\": [1]} "), ("which", "a1")];

#[track_caller]
fn json(properties: Pairs) -> String {
    one::<AttributesToJson>(properties, "", OWN, "success").attributes["JSONAttributes"].clone()
}

#[track_caller]
fn csv(properties: Pairs) -> Output {
    one::<AttributesToCsv>(properties, "", OWN, "success")
}

#[test]
fn json_has_the_listed_attributes_in_nifis_order_and_those_that_match() {
    assert_eq!(json(&[("Attributes List", "no, filename, a1")]), r#"{"a1":"x\"é","no":"","filename":"f"}"#);
    assert_eq!(json(&[("Attributes List", "no"), ("Null Value", "true")]), r#"{"no":null}"#);
    assert_eq!(json(&[("Attributes List", "which"), ("attributes-to-json-regex", ".2")]), r#"{"which":"a1","a2":""}"#);
}

#[test]
fn json_has_all_attributes_with_or_without_the_core_ones() {
    let count = |properties| serde_json::from_str::<serde_json::Map<_, _>>(&json(properties)).unwrap().len();
    assert_eq!([count(&[]), count(&[("Include Core Attributes", "false")])], [7, 4]);
}

#[test]
fn json_can_be_nested_pretty_and_the_content() {
    let pattern = ("Attributes Regular Expression", "b.*");
    assert_eq!(json(&[pattern]), r#"{"b,c":" {\"k\": [1]} "}"#);
    let nested = [pattern, ("JSON Handling Strategy", "NESTED"), TO_CONTENT, ("Pretty Print", "true")];
    let file = one::<AttributesToJson>(&nested, "old", OWN, "success");
    assert_eq!(file.text(), "{\n  \"b,c\" : {\n    \"k\" : [ 1 ]\n  }\n}");
    assert_eq!((file.get("mime.type"), file.get("JSONAttributes")), (Some("application/json"), None));
    assert_eq!(one::<AttributesToJson>(&nested, "old", &[("b", "[no]")], "failure").text(), "old");
}

#[test]
fn csv_has_the_list_then_the_matches_then_the_core_attributes() {
    let file =
        csv(&[("Attribute List", r#"${which}, "b,c",no"#), ("attributes-regex", "w.*"), ("Include Schema", "true")]);
    assert_eq!(file.get("CSVSchema"), Some(r#"a1,"b,c",no,which,path,filename,uuid"#));
    assert_eq!(
        file.attributes["CSVData"],
        format!(r#""x""é"," {{""k"": [1]}} ",,a1,./,f,{}"#, file.attributes["uuid"])
    );
}

#[test]
fn csv_can_leave_out_core_attributes_show_nulls_and_be_the_content() {
    let own = [("Include Core Attributes", "false"), ("Include Schema", "true"), ("Null Value", "true"), TO_CONTENT];
    let file = csv(&[&own[..], &[("Attribute List", "a2,no,filename")]].concat());
    assert_eq!((&*file.text(), file.get("mime.type")), ("a2,no,filename\nnull,null,f", Some("text/csv")));
    assert!(!csv(&own).text().contains("uuid") && csv(&own).text().contains("which"));
    assert_eq!(csv(&[own[0], ("Attributes Regular Expression", "${which}|uuid")]).get("CSVData"), Some("\"x\"\"é\""));
    refused::<AttributesToCsv>(&[("Attributes Regular Expression", "(")], "Attributes Regular Expression");
    one::<AttributesToCsv>(&[("Attribute List", "${which:toDate('yyyy')}")], "", OWN, "failure");
}
