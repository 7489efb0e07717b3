Base64EncodeContent:
  untested: NiFi 2 has only EncodeContent
HashContent:
  untested: NiFi 2 has only CryptographicHashContent

CompressContent:
  relationships: [success, failure]
  cases:
    gzip: { set: { Compression Format: gzip, Update Filename: true }, read: gzip, in: [hello, "", !repeat [abc, 200000]] }
    deflate: { set: { Compression Format: deflate, Compression Level: 9, Update Filename: true }, read: zlib, in: [hello] }
    bzip2: { set: { Compression Format: bzip2, Update Filename: true }, read: bzip2, in: [hello, ""] }
    xz: { set: { Compression Format: xz-lzma2, Update Filename: true }, read: xz, in: [hello, ""] }
    lzma: { set: { Compression Format: lzma, Update Filename: true }, read: lzma, in: [hello] }
    snappy: { set: { Compression Format: snappy, Update Filename: true }, in: [hello, ""] }
    snappy-hadoop: { set: { Compression Format: snappy-hadoop, Update Filename: true }, in: [hello] }
    snappy framed: { set: { Compression Format: snappy framed, Update Filename: true }, in: [hello, ""] }
    there and back by the media type:
      set: { Update Filename: true }
      routes: { success: back }
      with: { back: { type: CompressContent, set: { Mode: decompress, Update Filename: true } } }
      in:
        - { content: zstd, mime.type: application/zstd }
        - { content: lz4, mime.type: application/x-lz4-framed }
        - { content: brotli, mime.type: application/x-brotli }
        - { content: snappy, mime.type: application/x-snappy }
        - { content: framed, mime.type: application/x-snappy-framed }
        - { content: gzip, mime.type: application/x-gzip }
        - { content: unknown, mime.type: text/plain }
        - none
    decompresses by the media type:
      set: { Mode: decompress, Update Filename: true }
      in:
        - { content: !gzip a, mime.type: application/gzip, filename: a.GZ }
        - { content: !join [!gzip b, !gzip c], mime.type: application/x-gzip, filename: b.tgz }
        - { content: !zlib d, mime.type: application/deflate, filename: d.zlib }
        - { content: !join [!bzip2 e, !bzip2 f], mime.type: application/x-bzip2, filename: e.bz2 }
        - { content: !lzma g, mime.type: application/x-lzma, filename: g.lzma }
        - { content: !hex 28b52ffd0058090000 68, mime.type: application/zstd, filename: h.zst }
        - { content: !hex 04224d18604082 0100008069 00000000, mime.type: application/x-lz4-framed, filename: i.lz4 }
        - { content: !hex 0b00806a03, mime.type: application/x-brotli, filename: j.br }
    decompresses xz: { set: { Mode: decompress, Compression Format: xz-lzma2 }, in: [!xz hello, nonsense] }
    xz by the media type:
      set: { Mode: decompress }
      in: [{ content: !xz hello, mime.type: application/x-xz }]
      differs: as in later versions of NiFi, `application/x-xz` names a format
    damaged gzip:
      set: { Mode: decompress, Compression Format: gzip }
      in: [nonsense, "", !hex 1f8b0800000000000203cb48cd, !hex 1f8b0800000000000203cb48cdc9c907000000000005000000]
    gzip with more after it: { set: { Mode: decompress, Compression Format: gzip }, in: [!join [!gzip a, junk]] }
    snappy-hadoop is not read: { set: { Mode: decompress, Compression Format: snappy-hadoop }, refused: true, in: [] }

CryptographicHashContent:
  relationships: [success, failure]
  cases:
    default: { in: [hello, "", !repeat [abc, 100000]] }
    empty fails: { set: { fail_when_empty: true, hash_algorithm: MD5 }, in: [hello, ""] }
    MD2: { set: { hash_algorithm: MD2 }, in: [hello] }
    SHA-1: { set: { hash_algorithm: SHA-1 }, in: [hello] }
    SHA-512/224: { set: { hash_algorithm: SHA-512/224 }, in: [hello] }
    SHA3-384: { set: { hash_algorithm: SHA3-384 }, in: [hello] }
    BLAKE2-160: { set: { hash_algorithm: BLAKE2-160 }, in: [hello] }

EncodeContent:
  relationships: [success, failure]
  cases:
    base64: { in: [hello, "", !repeat [é, 50]] }
    base64 in lines: { set: { Line Output Mode: MULTIPLE_LINES, Encoded Line Length: 10 }, in: [hello world!, a, ""] }
    base32: { set: { Encoding: base32 }, in: [hello!, !repeat [é, 50]] }
    base32 in lines: { set: { Encoding: base32, Line Output Mode: MULTIPLE_LINES, Encoded Line Length: 8 }, in: [hello!] }
    hex: { set: { Encoding: hex }, in: [héllo] }
    from base64: { set: { Mode: Decode }, in: [aGVsbG8=, aGVsbG8, "aGVs\r\nbG8=\n", -_-_, "!!!", ""] }
    base64 that NiFi drops: { set: { Mode: Decode }, in: [YQ==Yg==, a], differs: no text is passed over in silence }
    from base32: { set: { Mode: Decode, Encoding: base32 }, in: [NBSWY3DPEE======, nbswy3dp, "!!!"] }
    from hex: { set: { Mode: Decode, Encoding: hex }, in: [68c3A9, 686, zz, "68\n"] }

IdentifyMimeType:
  relationships: [success]
  cases:
    by content:
      read: size
      in:
        - plain words
        - héllo wörld, grüße
        - "a\r\nb\r\n"
        - ""
        - '{"a": 1}'
        - <?xml version="1.0"?><a/>
        - <!DOCTYPE html><html><body>hi</body></html>
        - <svg xmlns="http://www.w3.org/2000/svg"/>
        - "%PDF-1.4\n"
        - "#!/bin/sh\necho\n"
        - !hex 89504e470d0a1a0a0000000d49484452
        - !hex ffd8ffe000104a46494600
        - GIF89a..
        - !hex 0001020304fffe
        - !hex 4f626a0100
        - !gzip a
        - !bzip2 a
        - !xz a
        - !zip { a: b }
        - !tar { a: b }
        - !v3 [a]
    by name:
      in:
        - { content: "a,b\n1,2\n", filename: a.csv }
        - { content: '{"a": 1}', filename: a.json }
        - { content: "a: 1\n", filename: a.yaml }
        - { content: "started\n", filename: a.log }
        - { content: "# Title\n", filename: a.md }
        - { content: <a/>, filename: a.xml }
        - { content: not a picture, filename: a.png }
        - { content: GIF89a.., filename: a.txt }
    not by name: { set: { use-filename-in-detection: false }, in: [{ content: "a,b\n1,2\n", filename: a.csv }] }
    only custom types:
      set:
        config-strategy: Replace
        config-body: &types >-
          <mime-info><mime-type type="custom/abc"><magic priority="50"><match value="abc" type="string" offset="0"/></magic>
          <glob pattern="*.abc"/></mime-type></mime-info>
      in: [abcd, GIF89a.., { content: !hex 0001, filename: a.abc }]
    custom types too: { set: { config-strategy: Merge, config-body: *types }, in: [abcd, GIF89a..] }

MergeContent:
  relationships: [merged, original, failure]
  each: { set: { Minimum Number of Entries: 2, Maximum Number of Entries: 2 }, varies: [filename] }
  cases:
    common attributes:
      in: &pair
        - { content: a, filename: a.txt, path: x/y/, same: 1, other: 1, one: 1, mime.type: text/plain }
        - { content: b, filename: b.txt, same: 1, other: 2, mime.type: text/csv }
    unique attributes: { set: { Attribute Strategy: Keep All Unique Attributes }, in: *pair }
    text delimiters:
      set: { Delimiter Strategy: Text, Header File: "[${one}", Footer File: "]", Demarcator File: "\n" }
      in: *pair
    file delimiters:
      set: { Delimiter Strategy: Filename, Header File: <dir>/head, Demarcator File: "<dir>/${same}" }
      files: { head: "<", 1: "," }
      in: *pair
    a missing delimiter file: { set: { Delimiter Strategy: Filename, Header File: "<dir>/${same}" }, in: *pair }
    correlation:
      set: { Correlation Attribute Name: k }
      in: [{ content: a, k: 1 }, { content: b, k: 2 }, c, { content: d, k: 1 }, { content: e, k: 2 }, f]
    age: { set: { Max Bin Age: 1 sec }, in: [a] }
    the minimum is met: { set: { Maximum Number of Entries: 10 }, in: [a, b] }
    size:
      set: { Minimum Number of Entries: 1, Maximum Number of Entries: 10, Minimum Group Size: 4 B, Maximum Group Size: 4 B }
      in: [ab, larger, cd]
    # The limit is for each shard, and these keys are on one.
    too many bins:
      set: { Correlation Attribute Name: k, Maximum number of Bins: 1, Bin Termination Check: "${end:equals('y')}" }
      in: [{ content: a, k: 1 }, { content: b, k: "" }, !await 2, { content: c, k: "" }]
    ends last in bin:
      set: &ends { Minimum Number of Entries: 9, Maximum Number of Entries: 9, Bin Termination Check: "${end:equals('y')}" }
      in: &ending [a, { content: b, end: y }, c, { content: d, end: y }]
    ends first in new bin: { set: { <<: *ends, FlowFile Insertion Strategy: First in New Bin }, in: *ending }
    ends isolated: { set: { <<: *ends, FlowFile Insertion Strategy: Isolated }, in: *ending }
    tar:
      set: { Merge Format: TAR, Keep Path: true }
      read: tar
      in:
        - { content: a, filename: a, path: x/y/, file.lastModifiedTime: "2024-05-06T07:08:08+00:00" }
        - { content: b, filename: b, file.lastModifiedTime: nonsense }
    tar permissions:
      set: { Merge Format: TAR }
      read: tar
      in: [{ filename: a, tar.permissions: 600 }, { filename: b, tar.permissions: what }]
      differs: the digits are octal, where NiFi reads them as decimal
    zip: { set: { Merge Format: ZIP }, read: zip, in: *pair }
    zip with paths: { set: { Merge Format: ZIP, Keep Path: true, Compression Level: 0 }, read: zip, in: *pair }
    zip with one name twice: { set: { Merge Format: ZIP }, read: zip, in: [a, b] }
    package v3: { set: { Merge Format: "FlowFile Stream, v3" }, read: v3, in: *pair }
    package v2: { set: { Merge Format: "FlowFile Stream, v2" }, read: v2, in: *pair }
    package v1 and back:
      set: { Merge Format: "FlowFile Tar, v1", Minimum Number of Entries: 1, Maximum Number of Entries: 1 }
      routes: { merged: back }
      with: { back: { type: UnpackContent } }
      varies: [content wholly]
      in: [{ content: a, odd: "<é & \"b\">" }]
      differs: &labelled as in later versions of NiFi, unpacked FlowFiles are labelled as fragments
    avro:
      set: { Merge Format: Avro }
      read: avro
      in: [!avro { schema: '"long"', records: [2, 4] }, !avro { schema: '"long"', records: [6] }]
    avro of two schemas:
      set: { Merge Format: Avro }
      read: avro
      in: [!avro { schema: '"long"', records: [2] }, !avro { schema: '"int"', records: [4] }]
    defragment with the count on one piece:
      set: { Merge Strategy: Defragment }
      in:
        - { content: b, fragment.identifier: x, fragment.index: 2, segment.original.filename: whole }
        - { content: a, fragment.identifier: x, fragment.index: 1, segment.original.filename: whole }
        - { content: c, fragment.identifier: x, fragment.index: 10, segment.original.filename: whole, fragment.count: 3 }
    defragment fails:
      set: { Merge Strategy: Defragment, Max Bin Age: 1 sec }
      in:
        - { content: alone, fragment.identifier: x, fragment.index: 1, fragment.count: 2 }
        - { content: no number, fragment.identifier: y, fragment.index: one, fragment.count: 1 }
        - no fragment
    a minimum above the maximum: { set: { Minimum Number of Entries: 3 }, refused: true, in: [] }

ModifyBytes:
  relationships: [success]
  cases:
    both ends: { set: { Start Offset: 2 B, End Offset: "${end} B" }, in: [{ content: abcdef, end: 1 }, { content: abc, end: 5 }] }
    all: { set: { Remove All Content: true }, in: [abc] }
    no size: { set: { Start Offset: "${start}" }, in: [{ content: abc, start: some }] }

PackageFlowFile:
  relationships: [success, original]
  cases:
    one each: { read: v3, in: [{ content: a, k: é, mime.type: text/plain, path: d/ }, { content: "", long: !text [x, 70000] }] }

SegmentContent:
  relationships: [segments, original]
  cases:
    segments: { set: { Segment Size: 3 B }, in: [abcdefg, abcdef, ab, ""] }

SplitContent:
  relationships: [splits, original]
  cases:
    hexadecimal: { set: { Byte Sequence: 2c2C }, in: ["a,,b,,,,c,,", ",,,a", none, "", ",,"] }
    trailing: { set: { Byte Sequence Format: Text, Byte Sequence: é, Keep Byte Sequence: true }, in: [éaébééc, aé] }
    leading:
      set: { Byte Sequence Format: Text, Byte Sequence: ab, Keep Byte Sequence: true, Byte Sequence Location: Leading }
      in: [ab1aab2abab, 1ab]
    no hexadecimal: { set: { Byte Sequence: xyz }, refused: true, in: [] }

SplitText:
  relationships: [splits, original, failure]
  cases:
    lines: { set: { Line Split Count: 1 }, in: ["a\r\n\nb\rc\n", "", "\n\n"] }
    pairs: { set: { Line Split Count: 2 }, in: ["a\n\n\n\nb\r\nc\r\nd"] }
    untrimmed: { set: { Line Split Count: 2, Remove Trailing Newlines: false }, in: ["a\n\n\n\nb\r\nc\n"] }
    header: { set: { Line Split Count: 2, Header Line Count: 2 }, in: ["h\ni\na\nb\nc\n", "h\n", "h\ni\n\n\n"] }
    only a header:
      set: { Line Split Count: 2, Header Line Count: 2 }
      in: ["h\ni\n"]
      differs: the only split has its `fragment.count` too
    marked header: { set: &marked { Line Split Count: 1, Header Line Marker Characters: "#" }, in: ["#h\n#i\na\nb\n#c"] }
    no marked header: { set: *marked, in: ["a\nb"], differs: NiFi loses the last line }
    size: { set: { Line Split Count: 0, Maximum Fragment Size: 6 B }, in: ["a\nb\nc\nd\nvery long\ne\nf"] }
    size and header:
      set: { Line Split Count: 2, Maximum Fragment Size: 8 B, Header Line Count: 1 }
      in: ["h\na\nb\nc\ndddd\ne\n", "a long header\na\n"]
    no limit: { set: { Line Split Count: 0 }, refused: true, in: [] }

UnpackContent:
  relationships: [success, original, failure]
  each: { read: size }
  cases:
    tar:
      set: { Packaging Format: tar }
      in: [{ filename: in.tar, content: !tar { a: "1", d/: "", d/e/b: "22", ./c: "" } }, nonsense, !tar { d/: "" }]
    zip:
      set: { Packaging Format: zip }
      varies: &modes [file.permissions wholly]
      in: [{ filename: in.zip, content: !zip { a: "1", d/: "", d/é: "22" } }, nonsense, ""]
    zip permissions:
      set: { Packaging Format: zip }
      in: [!zip { a: "1" }]
      differs: an entry's permissions are read, where NiFi gives none
    filter:
      set: { Packaging Format: zip, File Filter: d/.*t }
      varies: *modes
      in: [!zip { a.txt: "1", d/b.txt: "22" }, !zip { c: "" }]
    by the media type:
      varies: *modes
      in:
        - { content: !tar { a: "1" }, mime.type: application/x-tar }
        - { content: !zip { b: "22" }, mime.type: application/zip }
        - { content: other, mime.type: text/plain }
        - none
    package v3:
      set: { Packaging Format: flowfile-stream-v3 }
      in: [!v3 [{ content: a, k: v, filename: a }, { content: bb, mime.type: text/plain }], nonsense]
      differs: *labelled
    package v2: { set: { Packaging Format: flowfile-stream-v2 }, in: [!v2 [{ content: a, k: v }]], differs: *labelled }
    packaged fragments:
      set: { Packaging Format: flowfile-stream-v3 }
      in: [!v3 [{ content: a, fragment.identifier: x, fragment.index: 7, fragment.count: 9 }]]
    names that climb:
      set: { Packaging Format: tar }
      in: [!tar { ../../a: "1", /etc/b: "22" }]
      differs: an entry's name cannot leave its directory
