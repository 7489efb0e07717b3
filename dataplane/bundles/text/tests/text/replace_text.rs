use crate::{Pairs, held, one, refused};
use penstock_api::{Entry, Setup};
use penstock_text::ReplaceText;

const WHOLE: (&str, &str) = ("Evaluation Mode", "Entire text");

#[track_caller]
fn edit(properties: Pairs, content: &str) -> String {
    one::<ReplaceText>(
        properties,
        content,
        &[("who", "Ann"), ("price", "$1.50"), ("dot", "."), ("hi", "hi ${who}")],
        "success",
    )
    .text()
}

#[track_caller]
fn replace(search: &str, replacement: &str, content: &str) -> String {
    edit(&[("Search Value", search), ("Replacement Value", replacement)], content)
}

#[test]
fn each_strategy_works_by_line_and_on_the_whole() {
    let new = ("Replacement Value", "<${who}>");
    let cases: [(&str, Pairs, &str, &str); 7] = [
        ("Prepend", &[new], "<Ann>a.\r\n<Ann>b\r<Ann>c", "<Ann>a.\r\nb\rc"),
        ("Append", &[new], "a.<Ann>\r\nb<Ann>\rc<Ann>", "a.\r\nb\rc<Ann>"),
        ("Surround", &[("Text to Prepend", "["), ("Text to Append", "${dot}")], "[a..\r\n[b.\r[c.", "[a.\r\nb\rc."),
        ("Always Replace", &[new], "<Ann>\r\n<Ann>\r<Ann>", "<Ann>"),
        ("Literal Replace", &[new, ("Search Value", ".")], "a<Ann>\r\nb\rc", "a<Ann>\r\nb\rc"),
        ("Regex Replace", &[new, ("Search Value", "^.")], "<Ann>.\r\n<Ann>\r<Ann>", "<Ann>.\r\nb\rc"),
        ("Regex Replace", &[new, ("Regular Expression", ".*")], "<Ann>\r\n<Ann>\r<Ann>", "<Ann>"),
    ];
    for (strategy, own, by_line, whole) in cases {
        let properties = [own, &[("Replacement Strategy", strategy)]].concat();
        assert_eq!(edit(&properties, "a.\r\nb\rc"), by_line, "{strategy}");
        assert_eq!(edit(&[&properties[..], &[WHOLE]].concat(), "a.\r\nb\rc"), whole, "{strategy}");
    }
}

#[test]
fn the_defaults_change_nothing_and_empty_content_has_no_lines() {
    assert_eq!(edit(&[], "a\nb\n"), "a\nb\n");
    assert_eq!(edit(&[("Replacement Value", "x")], ""), "");
    assert_eq!(edit(&[("Replacement Value", "x"), WHOLE], ""), "x");
    assert_eq!(edit(&[("Replacement Value", ""), ("Maximum Buffer Size", "1 B"), WHOLE], "long"), "");
}

#[test]
fn only_the_chosen_lines_are_edited() {
    for (lines, three, single) in [
        ("All", "x\nx\nx\n", "x"),
        ("First-Line", "x\nb\nc\n", "x"),
        ("Last-Line", "a\nb\nx\n", "x"),
        ("Except-First-Line", "a\nx\nx\n", "a"),
        ("Except-Last-Line", "x\nx\nc\n", "a"),
    ] {
        let properties = [("Search Value", r"\w"), ("Replacement Value", "x"), ("Line-by-Line Evaluation Mode", lines)];
        assert_eq!([edit(&properties, "a\nb\nc\n"), edit(&properties, "a")], [three, single], "{lines}");
    }
}

#[test]
fn groups_are_references_but_attributes_are_text() {
    assert_eq!(replace(r"(\w)=(\w)", "$2=$1", "a=b c=d"), "b=a d=c");
    assert_eq!(replace(r"(\w)=", "${'$1':toUpper()}:", "a=b c=d"), "A:b C:d");
    assert_eq!(replace("(a)", "$1 ${price}", "a"), "a $1.50");
    assert_eq!(replace("(a)", "$1 $7 $10", "a"), "a $7 a0");
    assert_eq!(replace("(a)", "$1 $x", "a"), "$1 $x");
    assert_eq!(replace("a${dot}", "-", "a. ab"), "- ab");
    assert_eq!(replace(r"(?<=a)(.)\1", "", "abb cbb"), "a cbb");
}

#[test]
fn variables_are_filled_in_from_attributes() {
    let properties = [("Replacement Strategy", "Substitute Variables")];
    assert_eq!(edit(&properties, "${hi}, ${no}, ${no:-x}, $${who}"), "hi Ann, ${no}, x, ${who}");
    held::<ReplaceText>(&properties, "${a}", &[("a", "${b}"), ("b", "${a}")], "refers to itself");
}

#[test]
fn text_is_read_and_written_in_the_character_set() {
    let properties = [("Search Value", "é"), ("Replacement Value", "ü"), ("Character Set", "ISO-8859-1")];
    assert_eq!(one::<ReplaceText>(&properties, b"caf\xe9", &[], "success").content, b"caf\xfc");
}

#[test]
fn what_does_not_fit_the_buffer_fails_unchanged() {
    let small = [("Search Value", "a"), ("Replacement Value", "b"), ("Maximum Buffer Size", "4 B")];
    let whole = [&small[..], &[WHOLE]].concat();
    assert_eq!(edit(&whole, "aaaa"), "bbbb");
    assert_eq!(one::<ReplaceText>(&whole, "aaaaa", &[], "failure").text(), "aaaaa");
    let long = format!("a\n{}\n", "a".repeat(9000));
    assert_eq!(one::<ReplaceText>(&small, &long, &[], "failure").text(), long);
}

#[test]
fn large_content_streams_with_characters_and_endings_across_pieces() {
    let properties = [("Replacement Strategy", "Append"), ("Replacement Value", "!"), ("Maximum Buffer Size", "1 KB")];
    let mut runner = Setup::new(Entry::processor::<ReplaceText>(), &properties).tiny().start();
    assert_eq!(runner.enqueue("€é\r\n".repeat(20_000), &[]).run().texts("success"), ["€é!\r\n".repeat(20_000)]);
}

#[test]
fn faults_in_expressions_and_patterns_lose_nothing() {
    assert_eq!(
        one::<ReplaceText>(&[("Replacement Value", "${n:toDate('yyyy')}")], "a", &[("n", "x")], "failure").text(),
        "a"
    );
    held::<ReplaceText>(&[("Search Value", "(${a}")], "a", &[], "(");
    held::<ReplaceText>(&[("Search Value", "a"), ("Replacement Value", "$1")], "a", &[], "group");
    refused::<ReplaceText>(&[("Search Value", "(")], "Search Value");
    refused::<ReplaceText>(&[("Replacement Strategy", "Literal Replace"), ("Search Value", "")], "is empty");
    refused::<ReplaceText>(&[("Replacement Strategy", "Surround")], "Text to Prepend: it is required");
}
