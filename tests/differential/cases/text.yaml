ConvertCharacterSet:
  relationships: [success]
  cases:
    to latin-1: { set: { Input Character Set: UTF-8, Output Character Set: ISO-8859-1 }, in: [café €😀, !hex 61ff62, ""] }
    to UTF-16: { set: { Input Character Set: windows-1252, Output Character Set: UTF-16 }, in: [!hex 6180] }
    from an attribute:
      set: { Input Character Set: "${from}", Output Character Set: UTF-8 }
      in: [{ content: !hex fffe6100, from: UTF-16 }, { content: !hex 82a0, from: Shift_JIS }, { content: !hex 80, from: ISO-8859-1 }]
    no such character set: { set: { Input Character Set: "${from}", Output Character Set: UTF-8 }, in: [{ from: none }] }

CountText:
  relationships: [success, failure]
  cases:
    lines: { in: ["a\nb", "a\r\n\rb\n", ""] }
    everything:
      set: &counts { text-line-nonempty-count: true, text-word-count: true, text-character-count: true }
      in: &prose ["one two-three  é😀\n\n \n four_five.six\t7\n", !hex 61ff]
    words at symbols: { set: { <<: *counts, split-words-on-symbols: true, text-line-count: false }, in: *prose }
    UTF-16: { set: { <<: *counts, character-encoding: UTF-16LE }, in: [!hex 61000a006200] }

ExtractGrok:
  relationships: [matched, unmatched]
  each: { set: { Grok Expression: "%{IP:client} %{WORD:verb} %{NUMBER:bytes:int}( %{WORD:extra})?" }, in: [see 10.0.0.1 GET 15, nonsense] }
  cases:
    into attributes: {}
    named and not empty: { set: { Named captures only: true, Keep Empty Captures: false } }
    into the content: { set: { Destination: flowfile-content, Named captures only: true }, read: json }
    an access log:
      set: { Grok Expression: "%{COMMONAPACHELOG}", Named captures only: true }
      in: ['10.0.0.1 - bob [07/Mar/2004:16:05:49 -0800] "GET /a?b=c HTTP/1.1" 401 12846']
    own patterns: { set: { Grok Expression: "%{CODE:a} %{CODE:a}", Grok Pattern file: <dir>/own }, files: { own: "CODE [A-Z]\\d\n" }, in: [A1 B2] }
    no such pattern: { set: { Grok Expression: "%{ABSENT:a}" }, refused: true, in: [] }

ExtractText:
  relationships: [matched, unmatched]
  cases:
    groups: { set: { pair: '(\w)=(\d)?', whole: \d+ }, in: [a=1 b=2, c=, none] }
    repeated: { set: { pair: (\w)=(\d), Enable repeating capture group: true }, in: [a=1 b=2] }
    no group 0: { set: { pair: (\w)=(\d), Include Capture Group 0: false, Enable repeating capture group: true }, in: [a=1 b=2] }
    named groups: { set: { pair: '(?<key>\w)=(?<value>\d)', Enable named group support: true }, in: [a=1 b=2] }
    named and repeated: { set: { pair: '(?<key>\w)=(?<value>\d)', Enable named group support: true, Enable repeating capture group: true }, in: [a=1 b=2] }
    flags:
      set: { a: "^B (.*) $ # rest", Enable Case-insensitive Matching: true, Enable Multiline Mode: true, Enable DOTALL Mode: true, Permit Whitespace and Comments in Pattern: true }
      in: ["a\nbc\nd"]
    unicode: { set: { a: (É\w), Enable Case-insensitive Matching: true, Enable Unicode Predefined Character Classes: true }, in: [éü] }
    limits: { set: { a: (x+), b: (y), Maximum Capture Group Length: 2, Maximum Buffer Size: 4 B }, in: [xxxxy] }
    latin-1: { set: { a: (é), Character Set: ISO-8859-1 }, in: [!latin1 é] }
    no pattern: { set: { a: ( }, refused: true, in: [] }

ReplaceText:
  relationships: [success, failure]
  each: { in: [&lines { content: "a1 a2\r\nb3\n\nc4", k: $1\x }] }
  cases:
    default: { set: { Replacement Value: "<$1>" } }
    regex in lines: { set: { Regular Expression: '([a-z])(\d)', Replacement Value: '$2$1$9 \$ ${k}' } }
    regex in all: { set: { Regular Expression: '(?m)^(?<first>\w)', Replacement Value: "${'$1':toUpper()}", Evaluation Mode: Entire text }, in: [*lines, "", "-"] }
    look-around: { set: { Regular Expression: '(?<=a)\d(?! )|(\w)\1', Replacement Value: "" }, in: [*lines, xxy] }
    literal: { set: { Replacement Strategy: Literal Replace, Regular Expression: a1, Replacement Value: "$1${k}" } }
    literal in all: { set: { Replacement Strategy: Literal Replace, Regular Expression: "\n\n", Replacement Value: ., Evaluation Mode: Entire text } }
    prepend: { set: { Replacement Strategy: Prepend, Replacement Value: "> ", Line-by-Line Evaluation Mode: Except-First-Line }, in: [*lines, ""] }
    append: { set: { Replacement Strategy: Append, Replacement Value: ; }, in: [*lines, "a\n", ""] }
    append to all: { set: { Replacement Strategy: Append, Replacement Value: ;, Evaluation Mode: Entire text }, in: ["a\n", ""] }
    surround: { set: { Replacement Strategy: Surround, Text to Prepend: (, Text to Append: ), Line-by-Line Evaluation Mode: Last-Line } }
    always in lines: { set: { Replacement Strategy: Always Replace, Replacement Value: "${k}", Line-by-Line Evaluation Mode: Except-Last-Line } }
    always in all: { set: { Replacement Strategy: Always Replace, Replacement Value: é, Evaluation Mode: Entire text, Character Set: ISO-8859-1 }, in: [*lines, ""] }
    first line: { set: { Regular Expression: \d, Replacement Value: "#", Line-by-Line Evaluation Mode: First-Line } }
    variables: { set: { Replacement Strategy: Substitute Variables }, in: [{ content: "${k} ${absent} $${k} ${k:toUpper()}", k: v }] }
    too large: { set: { Regular Expression: a, Replacement Value: b, Maximum Buffer Size: 4 B, Evaluation Mode: Entire text }, in: [abcde, abcd] }
    a line too long: { set: { Regular Expression: a, Replacement Value: b, Maximum Buffer Size: 4 B }, in: ["a\na\na\n", aaaaaaaaa] }
    cannot evaluate:
      set: { Replacement Value: "${k:toNumber():divide(0)}" }
      in: [{ content: a, k: 1 }]
      differs: it goes to `failure`, where NiFi tries again for ever

RouteOnContent:
  relationships: [unmatched, digits, own]
  each: { set: { digits: \d+, own: "${k}" }, in: [{ content: 12, k: 1. }, { content: a1, k: x }, { content: "12\n", k: x }, { content: é, k: é }] }
  cases:
    exactly: {}
    contains: { set: { Match Requirement: content must contain match } }
    only the start: { set: { Content Buffer Size: 2 B, Character Set: ISO-8859-1 } }

RouteText:
  relationships: [original, unmatched]
  each: { in: [{ content: "ab 1\n  Ab 2 \r\n\nb 1", k: b }] }
  cases:
    starts with: { set: { Matching Strategy: Starts With, a: a, b: "${k}" }, also: [a, b] }
    ends with: { set: { Matching Strategy: Ends With, a: 2, Ignore Leading/Trailing Whitespace: false }, also: [a] }
    equals: { set: { Matching Strategy: Equals, a: AB 2, Ignore Case: true }, also: [a] }
    contains all: { set: { Matching Strategy: Contains, Routing Strategy: Route to 'matched' if line matches all conditions, a: a, b: 1 }, also: [matched] }
    matches any:
      set: { Matching Strategy: Matches Regular Expression, Routing Strategy: Route to 'matched' if lines matches any condition, a: b, b: A.* }
      also: [matched]
    groups: { set: { Matching Strategy: Contains Regular Expression, a: b, Grouping Regular Expression: '.*(b) (1)' }, also: [a] }
    expression: { set: { Matching Strategy: Satisfies Expression, a: "${lineNo:gt(1):and(${line:contains(${k})})}" }, also: [a] }
    empty: { set: { Matching Strategy: Contains, a: a }, also: [a], in: [""] }

ScanContent:
  relationships: [matched, unmatched]
  each: { set: { Dictionary File: <dir>/terms } }
  cases:
    text: { files: { terms: "héllo\r\nworld\n" }, in: [say héllo, world héllo, World, ""] }
    binary: { set: { Dictionary Encoding: binary }, files: { terms: !hex 000000026162 }, in: [cab, ba] }
    no dictionary: { refused: true, in: [] }
