//! The operations themselves. A case is a specification, a document and the result, in which `'` stands for `"` and
//! a backtick for `'`.

use penstock_api::expression::json_path::to_json;
use penstock_documents::jolt::{Kind, Transform};

fn run(kind: Kind, spec: &str, document: &str) -> Result<String, String> {
    let parse = |text: &str| serde_json::from_str(&text.replace('\'', "\"").replace('`', "'")).unwrap();
    let transform = Transform::new(kind, &parse(spec)).map_err(|fault| fault.message)?;
    let result = transform.apply(parse(document), document.len()).map_err(|error| error.to_string())?;
    Ok(to_json(&result).replace('"', "'"))
}

#[track_caller]
fn check(kind: Kind, cases: &[[&str; 3]]) {
    for [spec, document, expected] in cases {
        assert_eq!(run(kind, spec, document).as_deref(), Ok(*expected), "{spec}");
    }
}

#[test]
fn shift_matches_keys() {
    check(
        Kind::Shift,
        &[
            [
                "{'b':'x','a|c':['y','z.&'],'d':null}",
                "{'a':1,'b':2,'c':3,'d':4}",
                "{'x':2,'y':[1,3],'z':{'a':1,'c':3}}",
            ],
            ["{'b':'x','*':'&'}", "{'a':1,'b':2}", "{'a':1,'x':2}"],
            [
                "{'*':'rest','t-*':'&(0,1)','t-*-*':'&(0,2).&(0,1)'}",
                "{'t-a':1,'t-b-c-d':2,'t-':3}",
                "{'a':1,'c-d':{'b':2},'rest':3}",
            ],
            ["{'*':{'&':'same','*':'other'}}", "{'a':{'b':1,'a':2}}", "{'other':1,'same':2}"],
            ["{'1':'second'}", "[5,6]", "{'second':6}"],
            ["{'on':{'true':{'#yes':'state','@(2,id)':'id'}}}", "{'on':true,'id':7}", "{'state':'yes','id':7}"],
            [r"{'\\@a\\*':'b\\.c.\\$d'}", "{'@a*':1}", "{'b.c':{'$d':1}}"],
            ["{'no':'x'}", "{'a':1}", "null"],
        ],
    );
}

#[test]
fn shift_computes_places() {
    check(
        Kind::Shift,
        &[
            [
                "{'*':{'$':'[#2].key','@':'[#2].value'}}",
                "{'a':1,'b':2}",
                "[{'key':'a','value':1},{'key':'b','value':2}]",
            ],
            ["{'*':{'v':'@(1,k)'}}", "[{'k':'a','v':1},{'k':2.5,'v':2},{'v':3}]", "{'a':1,'2':2}"],
            ["{'*':{'@v':'by.@k.n'}}", "[{'k':'a','v':1}]", "{'by':{'a':{'n':1}}}"],
            ["{'*':{'n':'l[&1].m','i':'o[@(1,i)]'}}", "[{},{'n':1,'i':2}]", "{'l':[null,{'m':1}],'o':[null,null,2]}"],
            ["{'a':'l[]','@(0,b[1].c)':'l[]'}", "{'a':[1],'b':[0,{'c':2}]}", "{'l':[2,[1]]}"],
            ["{'@a':{'*':'&1-&'}}", "{'a':{'b':1}}", "{'root-b':1}"],
            ["{'a':'','b':'c','d':'c.e'}", "{'a':{'z':0},'b':1,'d':2}", "{'z':0,'c':1}"],
        ],
    );
}

#[test]
fn default_remove_cardinality_and_sort() {
    check(
        Kind::Default,
        &[
            ["{'*':{'k':1},'a|z':{'k':2},'b':{}}", "{'a':{},'c':3}", "{'a':{'k':2},'c':3,'b':{'k':1}}"],
            ["{'l[]':{'*':{'k':1},'2':{'k':2}}}", "{'l':[{}]}", "{'l':[{'k':1},{'k':1},{'k':2}]}"],
            ["{'*':{'k':[1]}}", "[{},{'k':0}]", "[{'k':[1]},{'k':0}]"],
            ["{'k':1}", "null", "{'k':1}"],
        ],
    );
    check(
        Kind::Remove,
        &[[
            "{'a|t-*':'','l':{'0':'','*':{'x':''}}}",
            "{'a':1,'t-1':2,'l':[1,{'x':1,'y':2}],'z':3}",
            "{'l':[{'y':2}],'z':3}",
        ]],
    );
    check(
        Kind::Cardinality,
        &[
            [
                "{'a':'MANY','b':'ONE','*':'MANY'}",
                "{'a':1,'b':[2,3],'c':null,'d':[4]}",
                "{'b':2,'c':[],'d':[4],'a':[1]}",
            ],
            ["{'l':{'@':'MANY','*':{'x':'ONE'}}}", "{'l':{'x':[]}}", "{'l':[{'x':null}]}"],
        ],
    );
    check(Kind::Sort, &[["null", "{'b':[{'z':1,'a':2}],'B':0,'~x':1}", "{'~x':1,'B':0,'b':[{'a':2,'z':1}]}"]]);
}

#[test]
fn modify_follows_modes_shapes_and_fallbacks() {
    check(
        Kind::ModifyOverwrite,
        &[
            ["{'a':'@(1,b)','c':'=intSum(@(1,a),1)'}", "{'b':1}", "{'b':1,'a':1,'c':2}"],
            ["{'~a':9,'_b':9,'c?':9,'d':{'e':9}}", "{'a':1,'b':null}", "{'a':1,'b':null,'d':{'e':9}}"],
            ["{'*':['=toInteger','^x',0]}", "{'a':'4','b':'x'}", "{'a':4,'b':0}"],
            ["{'l':{'[2]':1,'[5]?':1},'s':{'k':1}}", "{'l':[0],'s':3}", "{'l':[0,null,1],'s':3}"],
            ["{'*':{'n':'@(2,&1.m)','bad':'@(9,m)'}}", "{'a':{'m':1}}", "{'a':{'m':1,'n':1}}"],
            ["{'*':{'*':'=trim'}}", "[{'a':' x '},' y ']", "[{'a':'x'},' y ']"],
        ],
    );
    check(Kind::ModifyDefine, &[["{'[2]':1,'*':2}", "[null]", "[null,2,1]"]]);
    check(Kind::ModifyDefault, &[["{'*':'=recursivelySquashNulls'}", "{'a':{'b':null,'c':[null]}}", "{'a':{'c':[]}}"]]);
}

#[test]
fn functions_give_jolts_results_or_nothing() {
    let document = "{'s':' Ab ','l':[3,1,null,'2',1],'w':['b','a'],'o':{'k':1.0,'n':null}}";
    for (call, expected) in [
        ("toLower(@(1,s))", "' ab '"),
        ("toUpper(a,1)", "['A',1]"),
        ("concat(@(1,s),`,`,@(1,no),@(1,o))", "' Ab ,{k=1.0, n=null}'"),
        ("join(`-`,@(1,l))", "'3-1-2-1'"),
        ("split(`[,;]`,`a,b;;`)", "['a','b']"),
        ("substring(abc,1,3)", "'bc'"),
        ("substring(abc,1,4)", "none"),
        ("leftPad(`7`,3,`0`)", "'007'"),
        ("rightPad(abc,2,x)", "'abc'"),
        ("replace(a.b,.,-)", "'a-b'"),
        ("replaceAll(ab,`(a)`,`$1$1`)", "'aab'"),
        ("min(@(1,l))", "1"),
        ("max(1,2.5,x)", "2.5"),
        ("max(1,1.5)", "1"),
        ("abs(-1.5,`-2`)", "[1.5,2]"),
        ("avg(@(1,l))", "1.75"),
        ("intSum(2147483647,1)", "-2147483648"),
        ("longSum(2147483647,1.9)", "2147483648"),
        ("doubleSum(1,2)", "3.0"),
        ("intSubtract(3,1)", "2"),
        ("longSubtract(5000000000,1)", "4999999999"),
        ("doubleSubtract(3.5,1.0)", "2.5"),
        ("doubleSubtract(3.5,1)", "none"),
        ("divide(1,4)", "0.25"),
        ("divide(1,0)", "none"),
        ("divideAndRound(2,-2,3)", "-0.67"),
        ("divideAndRound(0,half_even,5,2)", "2.0"),
        ("multiply(2,`3`)", "6"),
        ("multiplyAndRound(2,1.005,1)", "1.01"),
        ("toInteger(`2.9`)", "2"),
        ("toLong(x)", "none"),
        ("toDouble(1,NaN)", "[1.0,'NaN']"),
        ("toBoolean(`TRUE`)", "true"),
        ("toString(@(1,l))", "['3','1','null','2','1']"),
        ("size(@(1,o))", "2"),
        ("firstElement(@(1,w))", "'b'"),
        ("lastElement(@(1,w))", "'a'"),
        ("elementAt(1,@(1,w))", "'a'"),
        ("toList(1)", "[1]"),
        ("sort(@(1,w))", "['a','b']"),
        ("sort(@(1,l))", "none"),
        ("squashNulls(@(1,o))", "{'k':1.0}"),
        ("squashDuplicates(@(1,l))", "[3,1,null,'2']"),
        ("noop", "none"),
        ("isPresent(@(1,o.n))", "null"),
        ("notNull(@(1,o.n))", "none"),
        ("isNull(1)", "none"),
        ("unheardOf(1,2)", "1"),
        ("fromEpochMilli(86400000)", "'1970-01-02T00:00:00Z'"),
        ("toEpochMilli(`1970-01-02`,yyyy-MM-dd,`+01:00`)", "82800000"),
        ("formatDate(`2031-03-04 23:00`,yyyy-MM-dd HH:mm,dd/MM HH,UTC,Asia/Tokyo)", "'05/03 08'"),
        ("dateAdd(`2031-01-31`,yyyy-MM-dd,P1M,UTC)", "'2031-02-28'"),
        ("dateSubstract(`2031-01-01`,yyyy-MM-dd,PT1H,UTC)", "'2030-12-31'"),
        ("now(G,UTC)", "'AD'"),
    ] {
        let spec = format!(
            "[{{'operation':'modify-overwrite-beta','spec':{{'x':'={call}'}}}},{{'operation':'shift','spec':{{'x':'[]'}}}}]"
        );
        let expected = if expected == "none" { "null".into() } else { format!("[{expected}]") };
        assert_eq!(run(Kind::Chain, &spec, document), Ok(expected), "{call}");
    }
    let sizes = "{'u':'=uuid','+u':'=size','t':'=nowEpochMillis','+t':'=toString','+t?':'=size'}";
    check(Kind::ModifyDefine, &[[sizes, "{}", "{'u':36,'t':13}"]]);
}

#[test]
fn bad_specifications_and_runaway_results_are_errors() {
    let doubling = "{'*':'@(1)'}";
    let many = format!("[{}0]", "0,".repeat(200));
    let branching = "{'a|b':".repeat(60) + "''" + &"}".repeat(60);
    let long_path = format!("{{'a':'{}'}}", "k.".repeat(100_000));
    for (kind, spec, document, cause) in [
        (Kind::Chain, "[]", "{}", "at least one operation"),
        (
            Kind::Chain,
            "[{'operation':'sort'},{'operation':'shift'}]",
            "{}",
            "operation 2: the specification must be an object",
        ),
        (Kind::Chain, "[{'operation':'shuffle'}]", "{}", "not an operation"),
        (Kind::Shift, "{'a':{}}", "{}", "at least one key"),
        (Kind::Shift, "{'a':'b.*'}", "{}", "cannot be part of the path"),
        (Kind::Shift, "{'a@b':'c'}", "{}", "not a valid key"),
        (Kind::Shift, "{'&':'a','&(0,0)':'b'}", "{}", "comes twice"),
        (Kind::Shift, "{'@':{'a':'b'}}", "{}", "cannot have keys below"),
        (Kind::Shift, &branching, "{}", "more than 100000 rules"),
        (Kind::Default, "{'l[]':{'a':1}}", "{}", "must be an index"),
        (Kind::Remove, "{'a':1}", "{}", "empty string"),
        (Kind::Cardinality, "{'a':'TWO'}", "{}", "`ONE` or `MANY`"),
        (Kind::ModifyOverwrite, "{'a':1,'[0]':1}", "{}", "names and indexes"),
        (Kind::Shift, "{'a':'&7'}", "{'a':1}", "above the document"),
        (Kind::Shift, "{'a':'&(0,1)'}", "{'a':1}", "no star"),
        (Kind::Shift, "{'*':'[&]'}", "{'2000000000':1}", "past the limit"),
        (Kind::Shift, &long_path, "{'a':1}", "127 deep"),
        (Kind::Default, "{'a':1}", "[]", "not indexes"),
        (Kind::ModifyOverwrite, doubling, &many, "past the limit"),
        (Kind::ModifyOverwrite, "{'a':{'*':1}}", "{'a':2}", "not an object or an array"),
    ] {
        let outcome = run(kind, spec, document);
        assert!(outcome.as_ref().is_err_and(|error| error.contains(cause)), "{cause}: {outcome:?}");
    }
}

#[test]
fn random_notation_never_panics() {
    let pieces = Vec::from_iter(
        r"a b é 0 1 2 . , ( ) [ ] @ @( & $ # * | \ ? + = =split( =leftPad( =divideAndRound( ` -".split(' '),
    );
    let (mut random, mut results) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..4000 {
        let mut text = || String::from_iter((0..random.usize(1..6)).map(|_| pieces[random.usize(..pieces.len())]));
        let spec = serde_json::json!({"*": {text(): text()}}).to_string();
        for kind in [Kind::Shift, Kind::Default, Kind::ModifyOverwrite] {
            results += usize::from(run(kind, &spec, "{'a':[1,{'b':null}],'é':{'a':'éa','aéb':2.5}}").is_ok());
        }
    }
    assert!((4000..11_000).contains(&results), "both outcomes must be common: {results}");
}
