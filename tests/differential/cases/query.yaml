QueryRecord:
  relationships: [q, original, failure]
  each:
    set: { record-reader: Reader, record-writer: Writer }
    services: { Reader: { type: JsonTreeReader }, Writer: { type: JsonRecordSetWriter } }
    in:
      - >-
        [{"name":"Ann","age":30,"ok":true,"score":1.5,"zip":"0150","home":{"city":"Oslo"},"tags":["a"]},
        {"name":"bo","age":4,"ok":false,"score":null,"zip":"9","home":{"city":"Rome"},"tags":[]},
        {"name":"Cy","age":30,"ok":true,"score":4.0,"zip":"20","home":null,"tags":["b","c"]}]
  cases:
    everything: { set: { q: SELECT * FROM FLOWFILE } }
    filter: { set: { q: "select name, \"age\" as years from flowfile where ok = true and score is not null and name like 'A%'" } }
    like keeps to case: { set: { q: "SELECT name FROM FLOWFILE WHERE name LIKE 'B%'" } }
    no empty result: { set: { q: SELECT name FROM FLOWFILE WHERE age > 99, include-zero-record-flowfiles: false } }
    text against a number: { set: { q: SELECT zip FROM FLOWFILE WHERE zip > 10 } }
    groups: { set: { q: "SELECT age, COUNT(*) AS n, SUM(score) AS total, MAX(name) FROM FLOWFILE GROUP BY age ORDER BY age" } }
    nulls last: { set: { q: SELECT name FROM FLOWFILE ORDER BY score LIMIT 2 } }
    nulls first: { set: { q: "SELECT name FROM FLOWFILE ORDER BY score DESC, name" } }
    functions:
      set:
        q: >-
          SELECT UPPER(name) || '!' AS a, CHAR_LENGTH(name) AS b, SUBSTRING(name FROM 2 FOR 1) AS c, age / 4 AS d,
          MOD(age, 7) AS e, CAST(zip AS INTEGER) AS f, CASE WHEN age > 9 THEN 'old' ELSE 'kid' END AS g,
          POSITION('n' IN name) AS h, CAST(age AS VARCHAR) AS i, age > 9 AS j, FLOOR(score) AS k FROM FLOWFILE
    record paths:
      set: { q: "SELECT name, RPATH_STRING(home, '/city') AS city FROM FLOWFILE WHERE RPATH_STRING(home, '/city') = 'Rome'" }
    timestamps:
      set: { q: "SELECT t FROM FLOWFILE WHERE t > TIMESTAMP '2020-01-01 00:00:00'" }
      services: { Reader: { set: { Timestamp Format: "yyyy-MM-dd HH:mm" } } }
      in: ['[{"t":"2019-12-31 23:59"},{"t":"2020-03-04 01:02"}]']
    attribute: { set: { q: "SELECT a FROM FLOWFILE WHERE a = ${n}" }, in: [{ content: '[{"a":1},{"a":2}]', n: 2 }] }
    two queries: { set: { q: SELECT name FROM FLOWFILE WHERE age < 9, r: SELECT age FROM FLOWFILE }, also: [r] }
    bad cast: { set: { q: SELECT CAST(name AS INTEGER) AS n FROM FLOWFILE } }
    no such column: { set: { q: SELECT nothing FROM FLOWFILE } }
    names that SQLite reserves:
      set: { q: "SELECT index, transaction AS nothing FROM FLOWFILE WHERE index > 1" }
      in: ['[{"index":1,"transaction":"a"},{"index":2,"transaction":"b"}]']
    malformed: { set: { q: SELECT * FROM FLOWFILE }, in: ["[{"] }
    no query: { set: { q: SELECT FROM WHERE }, refused: yes }
