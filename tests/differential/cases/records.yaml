ConvertRecord:
  relationships: &two [success, failure]
  each: &convert
    type: ConvertRecord
    set: &both { Record Reader: Reader, Record Writer: Writer }
    varies: [record.error.message wholly]
    services: &json
      Reader: { type: JsonTreeReader }
      Writer: { type: JsonRecordSetWriter }
  cases:
    no records: { in: ["[]", ""] }
    no records are dropped: { set: { Include Zero Record FlowFiles: false }, in: ["[]", '{"a":1}'] }
    projection and defaults:
      services:
        Writer:
          set:
            schema-access-strategy: schema-text-property
            schema-text: >-
              {"type":"record","name":"r","fields":[{"name":"b","type":"string"},{"name":"c","type":"int","default":7},
              {"name":"d","type":["null","long"],"aliases":["a"]}]}
      in: ['{"a":1,"b":2,"z":3}']

JsonTreeReader:
  relationships: []
  each: *convert
  cases:
    layouts: { in: ['{"a":1}', '[{"a":1},{"b":2}]', "{\"a\":1}\n{\"a\":2}\n", '[{"a":1}] [{"a":2}]', "\uFEFF { \"a\" : [ 1 , 2 ] }"] }
    values:
      in:
        - '{"i":1,"l":12345678901,"big":123456789012345678901234567890,"d":1.50,"t":true,"s":"é\u00e9\n\"\\\/","n":null}'
        - '{"e":[],"o":{},"m":[1,"a",null],"r":[{"x":1},{"y":2}],"n":null}'
    widening: { in: ['[{"a":1,"n":null},{"a":2.5,"n":null}]', '[{"a":1,"n":null},{"a":"x","n":null},{"a":[1],"n":null}]'] }
    nested shapes: { in: ['[{"p":{"a":1}},{"p":{"a":2,"b":3}}]'] }
    malformed: { in: ['{"a":', '{"a":1,}', "x", '{"a":1}}', '{"a":01}', '{/**/"a":1}'] }
    no objects: { in: ["[1,2]"], differs: NiFi finds no records }
    comments: { services: { Reader: { set: { Allow Comments: true } } }, in: ["/* x */ {\"a\": 1, // y\n \"n\":null}"] }
    long string: { services: { Reader: { set: { Max String Length: 5 B } } }, in: ['{"a":"123"}', '{"a":"1234567890"}'] }
    given schema:
      services:
        Reader:
          set: &typed
            schema-access-strategy: schema-text-property
            schema-text: &schema >-
              {"type":"record","name":"row","fields":[{"name":"id","type":"long"},{"name":"name","type":["null","string"]},
              {"name":"price","type":["null","double"]},{"name":"ok","type":["null","boolean"]}]}
      in: ['{"id":"7","name":8,"price":"1.5","ok":null}', '{"id":1,"name":null,"other":2}', '{"id":"x"}']
    given schema and no null:
      services: { Reader: { set: *typed } }
      in: ['{"id":"7","name":8}', '{"id":1,"other":2}', '{"ok":true,"id":1}', '{"id":1,"name":"x","price":1.50,"ok":true,"other":2}']
    members that the schema lacks:
      services: { Reader: { set: *typed } }
      in: ['{ "x": [1.50, {"y": null}], "z": 1, "id": 1, "w": "a b", "price": 2.00 }', '{"x":1}', '{"id":1,"x":null}']
    schema in an attribute:
      services: { Reader: { set: { schema-access-strategy: schema-text-property } } }
      in: [{ content: '{"id":1,"name":null}', avro.schema: *schema }, '{"id":1}']
    nested field:
      services: { Reader: { set: { starting-field-strategy: NESTED_FIELD, starting-field-name: rows } } }
      in: ['{"n":2,"x":{"rows":[{"a":1},{"a":2}]},"z":[{"b":1}]}', '{"rows":{"a":1}}', '{"a":1}']
    whole schema:
      services:
        Reader:
          set:
            starting-field-strategy: NESTED_FIELD
            starting-field-name: rows
            schema-application-strategy: WHOLE_JSON
            schema-access-strategy: schema-text-property
            schema-text: >-
              {"type":"record","name":"all","fields":[{"name":"rows","type":{"type":"array","items":
              {"type":"record","name":"row","fields":[{"name":"a","type":"string"},{"name":"n","type":["null","int"]}]}}}]}
      in: ['{"rows":[{"a":1,"n":null}]}']
    dates:
      services:
        Reader: { set: &dates { Date Format: MM/dd/yyyy, Time Format: "HH:mm:ss", Timestamp Format: "yyyy-MM-dd HH:mm:ss" } }
      in: ['{"d":"03/04/2020","t":"01:02:03","s":"2020-03-04 01:02:03","n":null}']

JsonPathReader:
  relationships: []
  each: *convert
  cases:
    paths:
      services:
        Reader: { type: JsonPathReader, set: { <<: *typed, id: $.a.id, name: "$.names[1]", price: $.nothing } }
      in: ['[{"a":{"id":"5"},"names":["x","y"]},{"a":{"id":6}}]', '{"a":{"id":"x"}}']
    inferred:
      services: { Reader: { type: JsonPathReader, set: { a: $.b } } }
      in: ['{"a":1,"b":2}']

JsonRecordSetWriter:
  relationships: []
  each: *convert
  cases:
    pretty:
      services: { Writer: { set: { Pretty Print JSON: true } } }
      in: ['[{"a":[1,2],"o":{"x":[{"y":1}]},"e":[]},{"a":null}]', "[]"]
    lines: { services: { Writer: { set: { output-grouping: output-oneline } } }, in: ['[{"a":1},{"a":2}]', "[]"] }
    no nulls: { services: { Writer: { set: { suppress-nulls: always-suppress } } }, in: &nulls ['[{"a":null,"b":[null,1]},{"c":{"d":null}}]'] }
    no missing: { services: { Writer: { set: { suppress-nulls: suppress-missing } } }, in: *nulls }
    plain numbers: { services: { Writer: { set: { Allow Scientific Notation: false } } }, in: &reals ['{"a":1e10,"b":0.00001,"c":-0.5,"n":null}'] }
    scientific numbers: { services: { Writer: { set: { Allow Scientific Notation: true } } }, in: *reals }
    dates:
      services:
        Reader: { set: *dates }
        Writer: { set: { Date Format: yyyy.MM.dd, Time Format: "HH'h'", Timestamp Format: "yyyy-MM-dd'T'HH:mm:ss.SSSXXX" } }
      in: ['{"d":"03/04/2020","t":"01:02:03","s":"2020-03-04 01:02:03","n":null}']
    dates and no null:
      services: { Reader: { set: *dates }, Writer: { set: { Date Format: yyyy.MM.dd } } }
      in: ['{"d":"03/04/2020"}']
    gzip: { services: { Writer: { set: { compression-format: gzip } } }, read: gzip, in: ['{"a":1}'] }
    bzip2: { services: { Writer: { set: { compression-format: bzip2 } } }, read: bzip2, in: ['{"a":1}'] }
    schema attribute:
      services: { Writer: { set: { Schema Write Strategy: full-schema-attribute } } }
      in: ['{"a":1,"b c":"x","r":{"s":[{"t":1.5}]},"l":[true]}']
    name attribute:
      services: { Reader: { set: *typed }, Writer: { set: { Schema Write Strategy: schema-name } } }
      in: ['{"id":1,"name":null}']

VolatileSchemaCache:
  relationships: []
  each: *convert
  cases:
    identifier:
      services: { Cache: { type: VolatileSchemaCache }, Writer: { set: { schema-cache: Cache } } }
      varies: [schema.cache.identifier wholly]
      in: ['{"a":1}']

CSVReader:
  relationships: []
  each:
    <<: *convert
    services: &csv { Reader: { type: CSVReader }, Writer: { type: JsonRecordSetWriter } }
  cases:
    inferred:
      in:
        - "i,l,f,b,s,e\n1,12345678901,1.5,true,x,\n-2,3,-2.25,FALSE,7,\n"
        - "m,z\n1,007\nx,1e3\n1.5,+4\n"
    endings: { in: ["a,b\r\n1,2\r\n", "a,b\r1,2", "\uFEFFa,b\n\n1,2\n\n", "a,b\n", ""] }
    quotes: { in: ["a,b\n\"x,y\",\"l\nm\"\n\"p\"\"q\", \"r\"\nit\"s,\" pad \"\n", "a\n\"x", "a\n\"x\"y\n"] }
    a quoted value keeps its own quotes:
      in: ["k,v\n1,\"\"\"\"\n2,\"\"\"hi\"\"\"\n"]
      differs: NiFi takes a second pair of quotes from a value
    short row: { in: ["x,y,z\n1,2\n3,4,5\n"], differs: NiFi cannot infer a schema from a short row }
    long row:
      in: ["x,y\n1,2,3\n", "x,y\n1,2,\n"]
      differs: NiFi drops the values that have no column
    another separator:
      in: ["x;y\n1;2\n"]
      differs: NiFi reads one column
    not UTF-8:
      in: [!latin1 "a\ncafé\n"]
      differs: NiFi replaces the bytes
    escapes: { in: &escapes ["a,b,c\nx\\,y,p\\tq,c:\\dir\n\"u\\\"v\",\\\\,\" w \"\n"] }
    jackson: { services: { Reader: { set: { csv-reader-csv-parser: jackson-csv } } }, in: *escapes }
    fast: { services: { Reader: { set: { csv-reader-csv-parser: fast-csv } } }, in: ["a,b\nc:\\temp,\"x\"\"y\"\n"] }
    strings: { services: { Reader: { set: { schema-access-strategy: csv-header-derived } } }, in: ["a,b\n1, true\n"] }
    custom:
      services:
        Reader:
          set: { Value Separator: "\\t", Quote Character: "'", Comment Marker: "#", Null String: NULL, Trim Fields: false, Escape Character: "" }
      in: ["# note\na\tb\tc\np\tq\tr\n' x\t'\tNULL\t y\\n\n#\n"]
    separator in an attribute:
      services: { Reader: { set: { Value Separator: "${separator}" } } }
      in: [{ content: "a¦b\n1¦©\n", separator: ¦ }, "a,b\n1,2\n"]
    by position: { services: { Reader: { set: *typed } }, in: ["1,x,2,true,more\n2\n", "x\n", ",x\n"] }
    by header: { services: { Reader: { set: { <<: *typed, Skip Header Line: true } } }, in: ["ok,other,id\ntrue,z,1\n"] }
    header ignored:
      services: { Reader: { set: { <<: *typed, Skip Header Line: true, ignore-csv-header: true } } }
      in: ["name,id\n1,x\n"]
    duplicates refused: { services: { Reader: { set: { csvutils-allow-duplicate-header-names: false } } }, in: ["a,a\n1,2\n"] }
    rfc 4180: { services: { Reader: { set: { CSV Format: rfc-4180 } } }, in: ["a,b\r\n x,y\\z\r\n"] }
    tabs: { services: { Reader: { set: { CSV Format: tdf } } }, in: ["a\tb\n x \t\"y\tz\"\n"] }
    mysql: { services: { Reader: { set: { CSV Format: mysql } } }, in: ["a\tb\nx\ty\\tz\nw\t\\N\n"] }
    latin 1: { services: { Reader: { set: { csvutils-character-set: ISO-8859-1 } } }, in: [!latin1 "a\ncafé\n"] }
    dates:
      services: { Reader: { set: *dates } }
      in: ["d,t,s\n03/04/2020,01:02:03,2020-03-04 01:02:03\n"]
      differs: NiFi infers strings

CSVRecordSetWriter:
  relationships: []
  each:
    <<: *convert
    services: { Reader: { type: JsonTreeReader }, Writer: { type: CSVRecordSetWriter } }
    in: ['[{"a":"","b":"x,y","c":"p\"q","d":"l\nm","e":" s ","f":"b\\s","g":"#h","h":1.5,"i":null,"j":true},{"a":"é"}]']
  cases:
    usual: {}
    empty: { in: ["[]"] }
    arrays: { in: ['{"a":[1,2],"b":1e10}'] }
    all quoted: { services: { Writer: { set: { Quote Mode: ALL, Null String: NULL } } } }
    numbers bare: { services: { Writer: { set: { Quote Mode: NON_NUMERIC, Trim Fields: false } } } }
    no quotes: { services: { Writer: { set: { Quote Mode: NONE } } } }
    custom:
      services:
        Writer:
          set: { Value Separator: "|", Quote Character: "'", Record Separator: "\\r\\n", Include Trailing Delimiter: true, Include Header Line: false }
    excel: { services: { Writer: { set: { CSV Format: excel } } } }
    mysql: { services: { Writer: { set: { CSV Format: mysql } } } }
    fast: { services: { Writer: { set: { csv-writer: fast-csv } } }, differs: NiFi fails }
    utf-16: { services: { Writer: { set: { csvutils-character-set: UTF-16 } } }, in: ['[{"a":"é"},{"a":"b"}]'] }

AvroReader:
  relationships: []
  each:
    <<: *convert
    services: { Reader: { type: AvroReader }, Writer: { type: JsonRecordSetWriter } }
  cases:
    codecs:
      in:
        - !join
          - !hex 4f626a0104146176726f2e636f6465630e6465666c617465
          - &head !hex "166176726f2e736368656d61e801
            7b2274797065223a20227265636f7264222c20226e616d65223a202272222c20226669656c6473223a205b7b226e616d65223a202261222c
            202274797065223a2022696e74227d2c207b226e616d65223a202262222c202274797065223a205b226e756c6c222c2022737472696e6722
            5d7d5d7d0030313233343536373839616263646566"
          - !hex 0410636262aa60660000
          - 0123456789abcdef
        - !join [!hex 4f626a0104146176726f2e636f6465630c736e61707079, *head, !hex 041806140202027803005d0cf168, 0123456789abcdef]
        - !join [!hex 4f626a0104146176726f2e636f646563086e756c6c, *head, !hex 040c020202780300, 0123456789abcdef]
        - not Avro
    bare: { services: { Reader: { set: *typed } }, in: [!hex 0202027802000000000000f83f020104000000] }

AvroRecordSetWriter:
  relationships: []
  each:
    <<: *convert
    services: { Reader: { type: JsonTreeReader }, Writer: { type: AvroRecordSetWriter, set: { Schema Write Strategy: no-schema } } }
  cases:
    inferred: { in: ['[{"a":1,"b":"é","c":[1.5],"d":{"e":true}},{"a":null,"b":"x"}]'], differs: &blocks NiFi also writes the size of an array or a map }
    logical types:
      services:
        Reader: { set: *dates }
        Writer:
          set:
            schema-access-strategy: schema-text-property
            schema-text: >-
              {"type":"record","name":"r","fields":[{"name":"d","type":{"type":"int","logicalType":"date"}},
              {"name":"s","type":{"type":"long","logicalType":"timestamp-micros"}},
              {"name":"n","type":{"type":"bytes","logicalType":"decimal","precision":6,"scale":2}},
              {"name":"e","type":{"type":"enum","name":"E","symbols":["A","B"]}},{"name":"m","type":{"type":"map","values":"int"}}]}
      in: ['{"d":"03/04/2020","s":"2020-03-04 01:02:03","n":-12.5,"e":"B","m":{"k":3}}', '{"d":null}']
      differs: *blocks
    there and back:
      services:
        Writer: { set: { Schema Write Strategy: avro-embedded, compression-format: SNAPPY } }
        Avro: { type: AvroReader }
        Json: { type: JsonRecordSetWriter }
      with: { back: { type: ConvertRecord, set: { Record Reader: Avro, Record Writer: Json } } }
      routes: { success: back }
      in: ['[{"a":1,"b":["x"],"c":{"d":2.5}},{"a":"y"}]']

XMLReader:
  relationships: []
  each:
    <<: *convert
    services: { Reader: { type: XMLReader }, Writer: { type: JsonRecordSetWriter } }
  cases:
    one record:
      in: ["<?xml version=\"1.0\"?>\n<!-- c --><r id=\"1\" xmlns:n=\"u\"><n:a>x &amp; y<![CDATA[<y>]]></n:a><b>1</b><b>2</b><c><d>true</d></c><e/></r>\n"]
    array: { services: { Reader: { set: { record_format: true } } }, in: ["<all><r><a>1</a></r>\n<r><b>2.5</b></r></all>", "<all/>"] }
    content field: { services: { Reader: { set: { content_field_name: text } } }, in: ['<r><a u="m">5</a></r>'] }
    no attributes: { services: { Reader: { set: { parse_xml_attributes: false } } }, in: ['<r id="1"><a u="m">5</a></r>'] }
    given schema: { services: { Reader: { set: *typed } }, in: ['<r id="1"><price>2</price><x>y</x></r>', "<r><id>x</id></r>"] }
    latin 1: { in: [!latin1 '<?xml version="1.0" encoding="ISO-8859-1"?><r><a>é</a></r>'] }
    malformed: { in: ["<r><a></r>", "<r>", "<r><a>&x;</a></r>", "<r><a>1</a></r><r/>", "text"] }

XMLRecordSetWriter:
  relationships: []
  each:
    <<: *convert
    services: { Reader: { type: JsonTreeReader }, Writer: { type: XMLRecordSetWriter, set: { root_tag_name: all, record_tag_name: r } } }
    in: ['[{"a":"<&>\"é","l":[1,2],"o":{"x":1},"n":null},{"a":"y","l":[]}]']
  cases:
    usual: {}
    pretty: { services: { Writer: { set: { pretty_print_xml: true } } } }
    no nulls: { services: { Writer: { set: { suppress_nulls: always-suppress, omit_xml_declaration: true } } } }
    wrapper: { services: { Writer: { set: { array_wrapping: use-property-as-wrapper, array_tag_name: w } } } }
    items: { services: { Writer: { set: { array_wrapping: use-property-for-elements, array_tag_name: w } } } }
    odd names: { in: ['{"1a":1,"b c":2}'], differs: NiFi's XML is not well-formed }
    no root:
      services: { Reader: { set: *typed }, Writer: { type: XMLRecordSetWriter } }
      in: ['{"id":1}', '[{"id":1},{"id":2}]']

FreeFormTextRecordSetWriter:
  relationships: []
  each: *convert
  cases:
    fields and attributes:
      services: { Writer: { type: FreeFormTextRecordSetWriter, set: { Text: "${a:plus(1)} ${b} ${c}" } } }
      in: [{ content: '[{"a":1,"b":"x"},{"a":2}]', b: outer, c: z }]

SyslogReader:
  relationships: []
  each: *convert
  cases:
    lines:
      services: { Reader: { type: SyslogReader, set: { syslog-5424-reader-raw-message: true } } }
      in: ["<13>Mar  4 01:02:03 h app: hi\n\n<34>1 2003-10-11T22:14:15.003Z a.b su - - - x\n", "nonsense"]

Syslog5424Reader:
  relationships: []
  each: *convert
  cases:
    lines:
      services: { Reader: { type: Syslog5424Reader } }
      in: ["<34>1 2003-10-11T22:14:15.003Z a.b su 7 ID [p@1 k=\"1\"] hi there\n<13>1 - - - - - - x\n", "<13>Mar  4 01:02:03 h x"]

GrokReader:
  relationships: []
  each:
    <<: *convert
    services:
      Reader: { type: GrokReader, set: { Grok Expression: "%{LOGLEVEL:level} %{INT:id} %{GREEDYDATA:name}" } }
      Writer: { type: JsonRecordSetWriter }
    in: ["INFO 1 one\nmore\nWARN 2 two\n"]
  cases:
    appended:
      in: ["INFO 1 one\nmore\n"]
    skipped:
      services: { Reader: { set: { no-match-behavior: skip-line } } }
      in: ["INFO 1 one\nmore\n"]
    several: {}
    raw: { services: { Reader: { set: { no-match-behavior: raw-line } } } }
    stack trace: { in: ["ERROR 1 bad\njava.io.IOException: no\n    at a.B.c(B.java:1)\nCaused by: x\nINFO 2 two\n"] }
    given schema: { services: { Reader: { set: *typed } } }

UpdateRecord:
  relationships: *two
  each:
    { set: *both, services: *json, varies: [record.error.message wholly], in: &people ['[{"name":"Ann","age":30,"home":{"city":"Oslo"},"tags":["a","b"]},{"name":"Bo","age":4,"home":{"city":"Rome"},"tags":["c"]}]'] }
  cases:
    literal: { set: { /name: x, /new: "${filename}", /home/zip: "0150" } }
    number: { set: { /age: "${field.value:plus(1)}" } }
    text in a number: { set: { /age: old } }
    variables: { set: { /name: "${field.name} ${field.type} ${record.index} ${field.value:toUpper()}" } }
    items: { set: { "/tags[*]": "${field.value}!" } }
    predicate: { set: { "/name[../age > 10]": adult } }
    descendants: { set: { //city: x } }
    copy: { set: { Replacement Value Strategy: record-path-value, /town: /home/city, /place: /home } }
    relative: { set: { Replacement Value Strategy: record-path-value, /home/city: ../../name } }
    root: { set: { Replacement Value Strategy: record-path-value, /: /home } }
    text functions:
      read: json
      set:
        Replacement Value Strategy: record-path-value
        /a: "concat(/name, '-', /age)"
        /b: "substring(/home/city, 1, -2)"
        /c: "replaceRegex(/name, '(.)(.*)', '$2$1')"
        /d: "padLeft(/name, 5, '0')"
        /e: "hash(/name, 'MD5')"
        /f: "base64Encode(/name)"
        /g: "toUpperCase(substringBefore(/home/city, 'o'))"
        /h: "uuid5(/name)"
        /i: "join('+', /tags)"
    value functions:
      read: json
      set:
        Replacement Value Strategy: record-path-value
        /a: "coalesce(/none, /age)"
        /b: "count(/tags[*])"
        /c: "escapeJson(/home)"
        /d: "fieldName(/home/*)"
        /e: "/tags[-1]"
    dates:
      set: { Replacement Value Strategy: record-path-value, /d: "format(toDate(/d, 'yyyy-MM-dd HH:mm', 'GMT+2'), 'dd.MM. HH', 'UTC')" }
      in: ['{"d":"2020-03-04 01:02"}']
    a field that only a later record gets:
      set: { "/home[./city = 'Rome']/zip": x }
      differs: NiFi loses the field
    malformed: { set: { /a: x }, in: ['{"a":', "[]"] }
    no rules: { refused: yes }

SplitRecord:
  relationships: [splits, original, failure]
  each: { set: *both, services: *json }
  cases:
    twos: { set: { Records Per Split: 2 }, in: ['[{"a":1},{"a":2},{"a":3}]', "[]", '[{"a":1},x'] }
    ones: { set: { Records Per Split: "${n}" }, in: [{ content: '[{"a":1},{"a":2}]', n: 1 }] }

PartitionRecord:
  relationships: [success, original, failure]
  each: { set: &older { record-reader: Reader, record-writer: Writer }, services: *json, varies: [fragment.index] }
  cases:
    values: { set: { k: /k, l: /l }, in: ['[{"k":"x","l":[1],"v":1},{"k":null,"l":[1],"v":2},{"k":"x","l":[1],"v":3}]', "[]", "x"] }
    test: { set: { young: "/age[. < 10]" }, in: *people }
    no paths: { in: [], refused: yes }

MergeRecord:
  relationships: [merged, original, failure]
  each: { set: *older, services: *json, varies: [filename wholly] }
  cases:
    by schema:
      set: { min-records: 3, max-records: 3 }
      in: [{ content: '[{"a":1},{"a":2}]', x: 1, y: 1 }, '{"b":1}', { content: '[{"a":3},{"a":4}]', x: 1, y: 2 }]
    by attribute:
      set: { min-records: 2, max-records: 2, correlation-attribute-name: k, Attribute Strategy: Keep All Unique Attributes }
      in: [{ content: '{"a":1}', k: x, p: 1 }, { content: '{"a":2}', k: y }, { content: '{"a":3}', k: x, q: 2 }]
    by age: { set: { min-records: 9, max-bin-age: 1 sec }, in: ['{"a":1}', "x"] }
    fragments:
      set: { merge-strategy: Defragment }
      in:
        - { content: '{"a":1}', fragment.identifier: f, fragment.index: 0, fragment.count: 2 }
        - { content: '{"a":2}', fragment.identifier: f, fragment.index: 1, fragment.count: 2 }

ValidateRecord:
  relationships: [valid, invalid, failure]
  each:
    set: { <<: *older, schema-access-strategy: schema-text-property, schema-text: *schema }
    services: *json
    varies: [why wholly]
    in: ['[{"id":1,"price":2},{"name":"x"},{"id":3,"more":1}]', '{"id":"4"}']
  cases:
    strict: { set: { validation-details-attribute-name: why } }
    lenient: { set: { strict-type-checking: false } }
    no extra fields: { set: { allow-extra-fields: false } }
    csv:
      set: { schema-access-strategy: reader-schema, allow-extra-fields: false }
      services: { Reader: { type: CSVReader, set: *typed }, Writer: { type: CSVRecordSetWriter } }
      in: ["1,a,2,true\nx,b,2,true\n,c,,\n", "1,a,2,true,more\n"]
    malformed: { in: ["[{", "[]"] }

LookupRecord:
  relationships: *two
  each:
    set: { <<: *older, lookup-service: Table, key: /k, result-record-path: /v }
    services: { <<: *json, Table: &table { type: SimpleKeyValueLookupService, set: { a: one, 2: two, blank: " " } } }
    in: ['[{"k":"z"},{"k":"a"},{"k":null}]']
  cases:
    together: {}
    apart: { set: { routing-strategy: route-to-matched-unmatched }, relationships: &apart [matched, unmatched, failure] }
    number: { in: ['{"k":2}', "[]", "x"] }
    in place: { set: { record-update-strategy: replace-existing-values, key: "/k[*]" }, in: ['{"k":["a","z","2"]}'] }
    nested: { set: { Root Record Path: /rows }, in: ['{"rows":[{"k":"a","v":"old"},{"k":"z","v":"old"}]}'] }

LookupAttribute:
  relationships: *apart
  each:
    set: { lookup-service: Table, found: "${k}" }
    services: { Table: *table }
    in: [{ content: "", k: a }, { content: "", k: z }, { content: "", k: blank }]
  cases:
    with empty values: {}
    without: { set: { include-empty-values: false } }

SimpleKeyValueLookupService:
  untested: NiFi's processors ran with a stand-in for it
SimpleCsvFileLookupService: &lacking
  untested: the NiFi that is assembled for the tests lacks it
CSVRecordLookupService: *lacking
AvroSchemaRegistry: *lacking
JoltTransformRecord: *lacking
SplitAvro: *lacking
ConvertAvroToJSON:
  untested: NiFi 2 no longer has it
