use penstock_flow::parameters::ParameterError;
use penstock_flow::{Kind, scopes};

use crate::{EVERYTHING, flow, lines};

fn overrides(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
}

#[test]
fn substitution_follows_nifi() {
    let flow = flow("parameters: { a: 1, 'b c': '#{a}!', alias: '#{a}', unset: null }");
    let scopes = scopes(&flow, &[]).0;
    for (text, expected) in [
        ("#{a}-#{'b c'}-#{b c}", Some("1-#{a}!-#{a}!")),
        ("##{a} ###{a} ####{a} #####{a}", Some("#{a} #1 ##{a} ##1")),
        ("## # #{a", Some("## # #{a")),
        ("#{it's} #{alias}", Some("#{it's} 1")),
        ("#{unset}", None),
        ("é#{unset}", Some("é")),
        ("", Some("")),
    ] {
        assert_eq!(scopes[0].lookup.substitute(text).unwrap().as_deref(), expected, "{text}");
    }
    let error = scopes[0].lookup.substitute("#{alais}").unwrap_err();
    assert_eq!(error.to_string(), "there is no parameter `alais`; did you mean `alias`?");
}

#[test]
fn a_context_replaces_the_parents_parameters_and_inherits_its_own() {
    let flow = flow(EVERYTHING);
    let (scopes, problems) = scopes(&flow, &overrides(&[("region", "eu"), ("colour", "blue")]));
    assert_eq!(problems, []);
    let inner = &scopes[1].lookup;
    assert_eq!(inner.substitute("#{host}:#{port}/#{region}").unwrap().unwrap(), "localhost:8080/eu");
    assert_eq!(inner.get("token"), Err(ParameterError::Unsupplied { name: "token".into() }));
    assert_eq!(inner.get("out").unwrap_err().kind(), Kind::Invalid);
    assert_eq!(inner.variables()["colour"], "blue");
    assert_eq!(scopes[1].service("Csv"), Some(&flow.root.services[0]));
}

#[test]
fn the_nearest_definition_wins() {
    let flow = flow(
        "parameter-contexts:
  top: { inherits: [first, second] }
  first: { inherits: deep }
  second: { parameters: { a: second, b: second, c: second } }
  deep: { parameters: { a: deep } }
parameter-context: top
groups: { G: { parameters: { b: own }, groups: { H: } } }",
    );
    let scopes = scopes(&flow, &[]).0;
    assert_eq!((scopes[2].path.as_str(), scopes[2].parent), ("G/H", Some(1)));
    assert_eq!(scopes[2].lookup.substitute("#{a} #{b} #{c}").unwrap().unwrap(), "deep own second");
}

#[test]
fn what_is_missing_is_named_where_it_is_used() {
    let flow = flow(
        "parameters: { port: 1, key: { sensitive: true }, unused: { sensitive: true } }
parameter-contexts: { loop: { inherits: [loop, lop] } }
processors:
  A: { type: T, properties: { Key: '#{key}' } }
  Off: { type: T, enabled: false, properties: { Key: '#{key}' } }",
    );
    let expected = [
        "invalid flow: --param: the flow has no parameter `prot`; did you mean `port`?",
        "invalid 2:23: loop: the parameter context `loop` inherits from itself",
        "invalid 2:48: loop: there is no parameter context `lop`; did you mean `loop`?",
        "environment 4:36: A: `Key`: the parameter `key` has no value; supply it with --param 'key=VALUE'",
    ];
    assert_eq!(lines(&scopes(&flow, &overrides(&[("prot", "2")])).1), expected);
}
