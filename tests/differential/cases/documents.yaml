StandardJsonSchemaRegistry:
  untested: the NiFi that is assembled for the tests lacks it

AttributesToCSV:
  relationships: [success, failure]
  each: { in: [{ content: kept, a: 1, "b,c": "x,\"y\"\n", empty: "" }] }
  cases:
    listed: { set: { attribute-list: 'a,"b,c",absent,empty', include-core-attributes: false, include-schema: true } }
    with core attributes: { set: { attribute-list: a, destination: flowfile-content, include-schema: true } }
    nulls: { set: { attribute-list: "absent,a,empty", null-value: true, include-core-attributes: false, destination: flowfile-content } }
    by pattern: { set: { attributes-regex: a|e.*, include-core-attributes: false, include-schema: true } }
    all: { set: { include-schema: true }, in: [{ content: kept, empty: "" }] }

AttributesToJSON:
  relationships: [success, failure]
  each: { in: [{ content: kept, a: é"1, nested: '{"b": [1, 2.50]}', empty: "" }] }
  cases:
    all: { set: { Destination: flowfile-content }, read: json }
    into an attribute: { set: { Include Core Attributes: false } }
    listed: { set: { Attributes List: "nested, a,absent", Include Core Attributes: false, Destination: flowfile-content } }
    nulls: { set: { Attributes List: "absent,empty", Null Value: true } }
    by pattern: { set: { attributes-to-json-regex: a|f.*, Include Core Attributes: false } }
    nested and pretty: { set: { Attributes List: "nested,a", JSON Handling Strategy: NESTED, Pretty Print: true, Destination: flowfile-content } }
    nested and broken: { set: { Attributes List: a, JSON Handling Strategy: NESTED }, in: [{ a: "{b}" }] }

EvaluateJsonPath:
  relationships: [matched, unmatched, failure]
  each:
    in:
      - &json '{"s": "é\"", "n": 1.50, "big": 12345678901234567890, "t": true, "z": null, "o": {"b": 1, "a": [1, {"c": "/"}]}, "l": [{"p": 5}, {"p": 15}]}'
  cases:
    scalars: { set: { Destination: flowfile-attribute, s: $.s, n: $.n, big: $.big, t: $.t, z: $.z, absent: $.absent, length: $.l.length() } }
    json into attributes:
      set: { Destination: flowfile-attribute, Return Type: json, o: $.o, s: $.s, deep: $..p, some: "$.l[?(@.p > 9)].p", none: "$.l[?(@.p > 99)]" }
    no scalar: { set: { Destination: flowfile-attribute, o: $.o } }
    skips and nulls: { set: { Destination: flowfile-attribute, Path Not Found Behavior: skip, Null Value Representation: the string 'null', z: $.z, absent: $.absent } }
    into the content: { set: { a: $.o }, in: [*json, '{"o": "text"}', "{}"] }
    not json: { set: { a: $.o }, in: ["", "{", nonsense, "{'o': 1}", '{"o": 1} more'] }
    a byte-order mark: { set: { a: $.o }, in: ["\uFEFF{\"o\": 1}"], differs: a byte-order mark is accepted }
    two paths into the content: { set: { a: $.a, b: $.b }, refused: true, in: [] }

EvaluateXPath:
  relationships: [matched, unmatched, failure]
  each: { in: [&xml '<?xml version="1.0"?><r a="1"><i id="x">é &amp; b</i><i id="y"><j/><![CDATA[<c>]]></i><!-- note --></r>'] }
  cases:
    into attributes:
      set: { Destination: flowfile-attribute, a: /r/@a, first: //i, count: count(//i), test: /r/@a = 1, absent: /r/k, last: "concat(//i[last()]/@id, '!')" }
    a node into the content: { set: { a: "//i[@id='y']" }, in: [*xml, <r/>] }
    a string into the content: { set: { Return Type: string, a: //i } }
    a node into an attribute: { set: { Destination: flowfile-attribute, Return Type: nodeset, a: "//i[1]" } }
    several nodes: { set: { a: //i } }
    namespaces:
      set: { Destination: flowfile-attribute, plain: /r/i, local: "//*[local-name()='i']" }
      in: ['<r xmlns="urn:a"><i>1</i></r>', '<n:r xmlns:n="urn:a"><n:i>2</n:i></n:r>']
    not xml: { set: { a: /r }, in: ["", <r>, nonsense] }
    a document type: { set: { Destination: flowfile-attribute, a: /r }, in: ['<!DOCTYPE r [<!ENTITY e "v">]><r>&e;</r>'] }

FlattenJson:
  relationships: [success, failure]
  each: { in: [&nested '{"a": {"b": 1.50, "c.d": "é/\n"}, "l": [1, {"e": {"f": null}}], "p": [1, 2], "none": {}, "no": []}'] }
  cases:
    keeps arrays: { in: [*nested, '[{"a": {"b": 1}}]', "1", "{"] }
    no content: { in: [""], differs: "it fails, where NiFi writes `null`" }
    normal: { set: { flatten-mode: normal, flatten-json-separator: _ } }
    dot notation: { set: { flatten-mode: dot notation }, in: [*nested, '{"a": [{"b": 1}, 2]}'] }
    keeps primitive arrays: { set: { flatten-mode: keep primitive arrays, ignore-reserved-characters: true, flatten-json-pretty-print-json: true } }
    unflattens: { set: { flatten-json-return-type: unflatten, flatten-mode: normal }, in: ['{"a.b": 1, "l[1].c": 2, "a[\"x.y\"]": 3}'] }

# Recorded from the Jolt library that NiFi uses, behind a stand-in for the processor.
JoltTransformJSON:
  relationships: [success, failure]
  each: { in: ['{"b": {"x": 1, "y": [1, 2.50]}, "a": "é", "l": [{"k": "p", "v": 1}, {"k": "q", "v": 2}], "z": null}'] }
  cases:
    shift:
      set:
        Jolt Transform: jolt-transform-shift
        Jolt Specification: '{"b": {"*": "out.&1_&", "$": "key"}, "l": {"*": {"v": "by.@(1,k)", "k": "keys[&1]", "#on": "flags[]"}}, "a|z": "either"}'
    default: { set: { Jolt Transform: jolt-transform-default, Jolt Specification: '{"a": 1, "z": 2, "b": {"new": [3]}, "l[]": {"*": {"w": 0}}}' } }
    remove: { set: { Jolt Transform: jolt-transform-remove, Jolt Specification: '{"a": "", "l": {"*": {"v": ""}}, "b": {"y": {"0": ""}}}' } }
    cardinality: { set: { Jolt Transform: jolt-transform-card, Jolt Specification: '{"a": "MANY", "l": "ONE"}' } }
    sort: { set: { Jolt Transform: jolt-transform-sort, Pretty Print: true } }
    overwrite:
      set:
        Jolt Transform: jolt-transform-modify-overwrite
        Jolt Specification: '{"a": "=toUpper", "s": "=concat(@(1,a), ''-'', @(1,b.x))", "n": "=size(@(1,l))", "sum": "=doubleSum(@(1,b.y))"}'
    modify by default: { set: { Jolt Transform: jolt-transform-modify-default, Jolt Specification: &fill '{"a": 1, "z": 2, "new": 3}' } }
    define: { set: { Jolt Transform: jolt-transform-modify-define, Jolt Specification: *fill } }
    chain:
      set: { Jolt Specification: '[{"operation": "shift", "spec": {"a": "${k}"}}, {"operation": "default", "spec": {"d": true}}]' }
      in: [{ content: '{"a": 1}', k: b }, { content: "{}", k: b }, { content: "{", k: b }]

SplitJson:
  relationships: [original, split, failure]
  cases:
    splits: { set: { JsonPath Expression: $.l }, in: ['{"l": [{"a": 1.50}, "é", [1], null, 2]}', '{"l": []}'] }
    values: { set: { JsonPath Expression: $.*, Null Value Representation: the string 'null' }, in: ['{"a": null, "b": {"c": 1}}'] }
    fails: { set: { JsonPath Expression: $.l }, in: ['{"l": 1}', "{}", "{"] }

SplitXml:
  relationships: [original, split, failure]
  cases:
    children: { in: [*xml, <r/>] }
    deeper with namespaces:
      set: { Split Depth: 2 }
      in: ['<r xmlns="urn:a" xmlns:n="urn:n"><g><n:i n:a="&quot;&lt;">1</n:i></g><g><i> <j/> </i></g></r>']
    not xml: { in: ["<r><a/><b></r>", ""] }

ValidateJson:
  relationships: [valid, invalid, failure]
  each:
    set:
      JSON Schema: '{"type": "object", "required": ["a"], "properties": {"a": {"type": "integer", "minimum": 1}, "b": {"enum": ["x"]}}}'
    varies: [json.validation.errors wholly]
  cases:
    validates: { in: ['{"a": 1}', '{"a": 1.0}', '{"a": 0, "b": "y"}', "[]", "{", '{"a": 1 /* note */}'] }
    from a file: { set: { JSON Schema: <dir>/schema, Schema Version: DRAFT_4 }, files: { schema: '{"type": "integer"}' }, in: ["1", "1.5"] }
