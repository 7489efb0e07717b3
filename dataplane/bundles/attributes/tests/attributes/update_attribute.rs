use crate::{assert_problem, settle, setup, sorted, values};
use penstock_api::Event;

fn rules(policy: &str) -> String {
    format!(
        "<criteria>
    <flowFilePolicy>{policy}</flowFilePolicy>
    <rules>
        <actions><attribute>kind</attribute><id>1</id><value> big &amp; ${{kind}} </value></actions>
        <conditions><expression>${{n:gt(10)}}</expression><id>2</id></conditions>
        <actions><attribute>size</attribute><value>L</value></actions>
        <id>3</id>
        <name>big</name>
    </rules>
    <rules>
        <actions><attribute>kind</attribute><value>even</value></actions>
        <comments>two conditions</comments>
        <conditions><expression>${{n:mod(2):equals(0)}}</expression></conditions>
        <conditions><expression>${{n:gt(0)}}</expression></conditions>
        <name>even</name>
    </rules>
</criteria>"
    )
}

#[test]
fn values_see_the_old_attributes_and_only_old_ones_are_deleted() {
    let properties = [
        ("a", "${b}"),
        ("b", "${a}"),
        ("tmp.new", "x"),
        ("tmp.old", "x"),
        ("Delete Attributes Expression", r"tmp\..*|uuid"),
    ];
    let mut runner = setup("UpdateAttribute", &properties).start();
    let file = runner.enqueue("", &[("a", "1"), ("b", "2"), ("tmp.old", "3")]).run().file("success", 0);
    assert_eq!(file.attributes.keys().collect::<Vec<_>>(), ["a", "b", "filename", "path", "tmp.new", "uuid"]);
    assert_eq!((file.get("a"), file.get("b")), (Some("2"), Some("1")));
}

#[test]
fn rules_win_over_properties_on_copies_or_on_the_original() {
    for (policy, kinds, sizes, matched) in [
        ("USE_CLONE", &["plain", " big & old ", "even"][..], &["-", "L", "-"][..], &["-", "big", "even"][..]),
        ("USE_ORIGINAL", &["plain", "even"], &["-", "L"], &["-", "even"]),
    ] {
        let mut runner =
            setup("UpdateAttribute", &[("kind", "plain"), ("all", "y")]).annotation(&rules(policy)).start();
        runner.enqueue("", &[("n", "0")]).enqueue("", &[("n", "12"), ("kind", "old")]).run();
        let got = |name| values(runner.files("success"), name);
        assert_eq!([got("kind"), got("size"), got("UpdateAttribute.matchedRule")], [kinds, sizes, matched]);
        assert!(got("all").iter().all(|value| value == "y"));
    }
}

#[test]
fn rules_are_checked_before_the_start() {
    let with = |xml: &str| setup("UpdateAttribute", &[]).annotation(xml);
    assert_problem(with(&rules("USE_CLONE").replace("${n:gt(10)}", "${n}")), "the rule `big`");
    assert_problem(with("<criteria><rules>"), "cannot be read");
    let entity = "<!DOCTYPE c [<!ENTITY e 'x'>]><criteria><rules><name>&e;</name></rules></criteria>";
    assert_problem(with(entity), "cannot be read");
    assert!(with("<criteria>\n<flowFilePolicy>USE_ORIGINAL</flowFilePolicy>\n</criteria>").problems().is_empty());
    assert_problem(
        setup("UpdateAttribute", &[("Store State", "Store state locally")]),
        "Initial Value: it is required",
    );
}

#[test]
fn the_size_of_the_jvms_cache_is_noted_unless_it_is_the_default() {
    let notes = |size| setup("UpdateAttribute", &[("canonical-value-lookup-cache-size", size)]).notes().len();
    assert_eq!([notes("100"), notes("5")], [0, 1]);
}

#[test]
fn an_alternate_identifier_is_reported() {
    let mut runner = setup("UpdateAttribute", &[("alternate.identifier", "${id}")]).start();
    let events = runner.enqueue("", &[("id", "urn:a")]).enqueue("", &[("id", "no uri")]).run().events();
    assert_eq!(
        Vec::from_iter(events.into_iter().filter(|event| event.0 == Event::AddInfo)),
        [(Event::AddInfo, "urn:a".into())]
    );
}

#[test]
fn state_is_one_for_the_node_and_outlasts_a_restart() {
    let properties = [
        ("Store State", "Store state locally"),
        ("Stateful Variables Initial Value", "1"),
        ("count", "${getStateValue('count'):plus(1)}"),
    ];
    let record = "<criteria><rules><name>record</name>
        <conditions><expression>${n:gt(${getStateValue('most')})}</expression></conditions>
        <actions><attribute>most</attribute><value>${n}</value></actions></rules></criteria>";
    let mut runner = setup("UpdateAttribute", &properties).annotation(record).shards(3).start();
    for _ in 0..4 {
        runner.enqueue("", &[("n", "5")]);
    }
    settle(&mut runner).restart(2).enqueue("", &[("n", "4")]).enqueue("", &[("n", "6")]);
    let files = settle(&mut runner).files("success");
    assert_eq!(sorted(values(files.clone(), "count")), ["2", "3", "4", "5", "6", "7"]);
    assert_eq!(sorted(values(files, "most")), ["-", "-", "-", "-", "5", "6"]);
}
