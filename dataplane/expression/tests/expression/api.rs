//! What the engine and the processors rely on.

use crate::{compile, evaluate, options, recorded, scope};
use penstock_expression::java_time::Zone;
use penstock_expression::{Expression, Found, Name, Options, ResultType, Scope};
use std::borrow::Cow;

/// Answers only to tag 1, which [`tagged`] gives to `v`.
struct Numeric(i64);

impl Scope for Numeric {
    fn get(&self, name: &Name) -> Option<Found<'_>> {
        (name.tag() == 1).then_some(Found::Number(self.0))
    }

    fn each(&self, visit: &mut dyn FnMut(&str, &str)) {
        visit("v", &self.0.to_string());
    }

    fn state(&self, name: &str) -> Option<String> {
        (name == "seen").then(|| "3".into())
    }
}

fn tagged() -> Options<'static> {
    Options { tag: |name| u32::from(name == "v"), ..options() }
}

#[test]
fn a_number_behaves_as_its_digits_in_every_recorded_expression() {
    let recorded = recorded::RECORDED
        .lines()
        .map(|line| line.parse::<serde_json::Value>().unwrap()["expression"].as_str().unwrap().to_owned());
    let more = ["${literal('[]'):jsonPathAdd('$',${v})}", "${${literal('v')}}", "${allAttributes('v'):join('')}"];
    for text in recorded.filter(|text| text.contains("${v")).chain(more.map(String::from)) {
        let Ok(expression) = Expression::compile(&text, &tagged()) else { continue };
        for number in [-7, 0, 2022, 1_735_566_307_045] {
            let digits = scope(&[("v", &number.to_string())]);
            assert_eq!(expression.evaluate(&Numeric(number)), expression.evaluate(&digits), "{text} on {number}");
        }
    }
}

#[test]
fn hot_expressions_borrow_their_result() {
    let attributes = scope(&[("v", "1024"), ("name", "orders.csv")]);
    for (text, wanted) in [
        ("plain", "plain"),
        ("${name}", "orders.csv"),
        ("${v:gt(512):ifElse('large','small')}", "large"),
        ("${v:mod(1000)}", "24"),
        ("${v:equals(1024)}", "true"),
        ("${name:substringBefore('.'):trim():toLower():replaceAll('x','y')}", "orders"),
    ] {
        assert!(matches!(compile(text).evaluate(&attributes), Ok(Cow::Borrowed(value)) if value == wanted), "{text}");
    }
}

#[test]
fn write_appends_and_leaves_nothing_behind_on_failure() {
    let (expression, mut out) = (compile("<${v:prepend('a'):append(${literal(6):divide(${v})})}>"), String::from("x"));
    expression.write(&scope(&[("v", "2")]), &mut out).unwrap();
    expression.write(&scope(&[("v", "0")]), &mut out).unwrap_err();
    assert_eq!(out, "x<a23>");
}

#[test]
fn test_reads_booleans_and_text() {
    let attributes = scope(&[("v", " TRUE ")]);
    for (text, wanted) in [("${v}", true), ("${v:isEmpty()}", false), ("${absent}", false), ("true", true)] {
        assert_eq!(compile(text).test(&attributes), Ok(wanted), "{text}");
    }
}

#[test]
fn only_expressions_with_a_value_are_decorated() {
    let decorated = compile("$1 ${v}${absent}").evaluate_with(&scope(&[("v", "x")]), &|text| format!("[{text}]"));
    assert_eq!(decorated.unwrap(), "$1 [x]");
}

#[test]
fn tells_literals_and_types_without_evaluating() {
    assert_eq!(compile("a $${b}").literal(), Some("a ${b}"));
    assert_eq!(compile("${literal('a')}").literal(), None);
    assert_eq!(compile("${anyAttribute('a'):isNull()}").result_type(), ResultType::Boolean);
    assert_eq!(compile("${a:isNull()} ").result_type(), ResultType::String);
    assert_eq!(compile("${now()}").result_type(), ResultType::Date);
}

#[test]
fn can_be_shared_between_threads() {
    let expression = compile("${thread()}");
    let worker = std::thread::Builder::new().name("shard-0".into());
    assert_eq!(
        worker.spawn(move || expression.evaluate(&()).unwrap().into_owned()).unwrap().join().unwrap(),
        "shard-0"
    );
}

#[test]
fn attributes_come_before_the_environment() {
    let expression = compile("${CARGO_PKG_NAME}");
    assert_eq!(expression.evaluate(&()).unwrap(), std::env::var("CARGO_PKG_NAME").unwrap_or_default());
    assert_eq!(expression.evaluate(&scope(&[("CARGO_PKG_NAME", "mine")])).unwrap(), "mine");
}

#[test]
fn state_comes_from_the_scope() {
    assert_eq!(compile("${getStateValue('seen'):plus(1)}${getStateValue('x')}").evaluate(&Numeric(0)).unwrap(), "4");
}

#[test]
fn parameters_are_substituted_and_escaped() {
    let lookup = |name: &str| scope(&[("p", "P"), ("na me", "N"), ("el", "${v}")]).remove(name);
    let with = |text: &str, expressions_in_parameters| {
        let options = Options { parameters: Some(&lookup), expressions_in_parameters, ..options() };
        let expression = Expression::compile(text, &options).map_err(|error| error.to_string())?;
        Ok::<_, String>(expression.evaluate(&scope(&[("v", "V"), ("sly", "#{p}${#{p}}")])).unwrap().into_owned())
    };
    for (text, wanted) in [
        ("#{p} #{'na me'} #{na me}", "P N N"),
        ("##{p} ###{p} ####{p} ## #{p", "#{p} #P ##{p} ## #{p"),
        ("${#{p}:toLower():append(#{'na me'})}", "pN"),
        ("${v:append('#{p}')}", "V#{p}"),
        ("${#{el}}", "${v}"),
        ("${sly:evaluateELString()}", "#{p}"),
    ] {
        assert_eq!(with(text, false).unwrap(), wanted);
        assert_eq!(with(text, true).unwrap(), wanted);
    }
    assert_eq!(with("<#{el}>", false).unwrap(), "<${v}>");
    assert_eq!(with("<#{el}>", true).unwrap(), "<V>");
    assert_eq!(with("ab #{q}", false).unwrap_err(), "column 4: the parameter 'q' is not defined");
    assert_eq!(compile("#{p} ##{p}").literal(), Some("#{p} ##{p}"));
}

#[test]
fn the_default_zone_yields_to_a_zone_argument() {
    let tokyo = Options { zone: Some(Zone::new("Asia/Tokyo").unwrap()), ..options() };
    let text = "${v:toDate('yyyy-MM-dd','UTC'):toNumber()} ${v:toDate('yyyy-MM-dd'):toNumber()}";
    let expression = Expression::compile(text, &tokyo).unwrap();
    assert_eq!(expression.evaluate(&scope(&[("v", "2024-01-01")])).unwrap(), "1704067200000 1704034800000");
}

#[test]
fn syntax_errors_name_the_place_and_the_fix() {
    for (text, wanted) in [
        ("é ${v:toupper()}", "column 7: there is no function toupper(); did you mean toUpper()?"),
        ("${v:toUpperCase()}", "column 5: there is no function toUpperCase(); did you mean toUpper()?"),
        ("${v:frobnicate()}", "column 5: there is no function frobnicate()"),
        ("${v:now()}", "column 5: now() takes no subject; put it first, as in ${now(...)}"),
        ("${v:substring()}", "column 5: substring takes 1 to 2 arguments, not 0"),
        ("${v:length():not()}", "column 14: not needs true or false, but this is a WholeNumber"),
        ("${v:find('(')}", "column 10: '(' is not a valid regular expression: a group is not closed"),
        ("${count}", "column 3: count is a reserved word; for the attribute, write 'count'"),
    ] {
        assert_eq!(evaluate(text, "").unwrap_err(), wanted);
    }
}
