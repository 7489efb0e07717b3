ConsumeJournald:
  untested: only MiNiFi C++ has it

DeleteFile:
  relationships: [success, not found, failure]
  cases:
    deletes:
      files: { d/a: x, d/empty/: "", d/full/b: x, outside: x }
      in:
        - { absolute.path: <dir>/d, filename: a }
        - { absolute.path: <dir>/d, filename: empty }
        - { absolute.path: <dir>/d, filename: full }
        - { absolute.path: <dir>/d, filename: absent }
        - { absolute.path: <dir>/absent, filename: a }
        - { absolute.path: <dir>/d, filename: ../outside }
    by properties: { set: { Directory Path: <dir>, Filename: "${name}" }, files: { a: x, b: x }, in: [{ name: a }] }

FetchFile:
  relationships: [success, not.found, permission.denied, failure]
  each: { files: { a.txt: new, done/a.txt: old, b.txt: b }, in: [{ absolute.path: <dir>, filename: a.txt }] }
  cases:
    fetches:
      set: { File to Fetch: "<dir>/${name}" }
      in: [{ content: replaced, name: a.txt }, { content: kept, name: absent }, { name: done }]
    deletes: { set: { Completion Strategy: Delete File } }
    moves: { set: { Completion Strategy: Move File, Move Destination Directory: "<dir>/new/${filename}" } }
    renames: { set: &move { Completion Strategy: Move File, Move Destination Directory: <dir>/done } }
    replaces: { set: { <<: *move, Move Conflict Strategy: Replace File } }
    keeps: { set: { <<: *move, Move Conflict Strategy: Keep Existing } }
    fails: { set: { <<: *move, Move Conflict Strategy: Fail } }
    cannot move: { set: { <<: *move, Move Destination Directory: <dir>/b.txt/below } }

GetFile:
  relationships: [success]
  each:
    set: { Input Directory: <dir> }
    files: &tree { a.txt: a, .hidden: h, d/b.csv: bbb, d/e/c.txt: ccccc }
    varies: &times [file.creationTime, file.lastAccessTime]
  cases:
    takes all: {}
    keeps: { set: { Keep Source File: true, Recurse Subdirectories: false }, schedule: 1 hour }
    filters: { set: &filters { File Filter: .*\.txt, Path Filter: d/.* } }
    hidden: { set: &hidden { File Filter: .*, Ignore Hidden Files: false, Recurse Subdirectories: false } }
    sizes: { set: &sizes { Minimum File Size: 2 B, Maximum File Size: 4 B } }
    too old: { set: { Maximum File Age: 1 hour } }
    no directory:
      set: { Input Directory: <dir>/absent }
      refused: true
      differs: it starts, and reports the directory until that exists

ListFile:
  relationships: [success]
  each: { set: { Input Directory: <dir> }, files: *tree, varies: *times }
  cases:
    lists once: {}
    filters: { set: { <<: *filters, Include File Attributes: false } }
    hidden: { set: *hidden }
    sizes: { set: *sizes }
    too young: { set: { Minimum File Age: 9999 days } }
    no tracking: { set: { listing-strategy: none, Recurse Subdirectories: false }, schedule: 1 hour }
    a new file:
      set: { Recurse Subdirectories: false, Include File Attributes: false }
      varies: [file.lastModifiedTime]
      in: [!await 1, !write { .new: new }, !move { .new: new }]

PutFile:
  relationships: [success, failure]
  each: { set: { Directory: <dir> } }
  cases:
    writes: { set: { Directory: "<dir>/${path}" }, in: [a, { content: "", filename: é b, path: d/e/ }] }
    fails on a conflict: { files: &old { input: old }, in: [new] }
    replaces: { set: { Conflict Resolution Strategy: replace }, files: *old, in: [new] }
    ignores: { set: { Conflict Resolution Strategy: ignore }, files: *old, in: [new] }
    creates no directory: { set: { Directory: "<dir>/${filename}", Create Missing Directories: false }, in: [a] }
    a file in the directory's place: { set: { Directory: "<dir>/${filename}" }, files: *old, in: [a] }
    a full directory: { set: { Maximum File Count: 2 }, files: *old, in: [{ filename: a }, { filename: b }] }
    permissions and time:
      set: { Directory: <dir>/d, Permissions: rw-r-----, Last Modified Time: "${time}" }
      in: [{ filename: a, time: "2024-05-06T09:08:08+0200" }, { filename: b, time: nonsense }]
    octal permissions: { set: { Permissions: "${mode}" }, in: [{ filename: a, mode: 600 }, { filename: b, mode: what }] }
    a filename with a slash:
      files: { e/: "", .e/: "" }
      in: [{ content: a, filename: e/a }]
      differs: a filename cannot lead to another directory

TailFile:
  relationships: [success]
  each: { set: { File to Tail: <dir>/app.log }, schedule: 100 ms }
  cases:
    whole lines:
      files: { app.log: "a\r\nb\npart" }
      in: [!await 1, !append { app.log: "ial\rc\nrest" }]
    a file that comes later: { in: [!write { new: "a\n" }, !move { new: app.log }] }
    truncation: { files: { app.log: "one\ntwo\n" }, in: [!await 1, !write { app.log: "3\n" }] }
    rotation:
      set: { Rolling Filename Pattern: app.log.* }
      files: { app.log: "a\nunfinished" }
      in: [!await 1, !move { app.log: app.log.1 }, !write { new: "b\n" }, !move { new: app.log }]
    from the beginning of time:
      set: { Rolling Filename Pattern: "${filename}.log.*", Initial Start Position: Beginning of Time }
      files: &rolled { app.log.1: "old\n", app.log: "new\n" }
      older: [app.log.1]
    from the beginning of the file: { set: { Rolling Filename Pattern: app.log.* }, files: *rolled, older: [app.log.1] }
    from the current time: { set: { Initial Start Position: Current Time }, files: { app.log: "old\n" } }
    many files:
      set:
        tail-mode: Multiple files
        tail-base-directory: <dir>
        File to Tail: (d/)?[ab]\.log
        tailfile-recursive-lookup: true
        tailfile-maximum-age: 99999 days
      files: { a.log: "id\n", d/b.log: "id\n", c.log: "no\n" }
    messages of several lines:
      set: { Line Start Pattern: \d }
      files: { app.log: "1 a\n b\n2 c\n d\n" }
      in: [!await 1, !append { app.log: "3 e\n" }]
      differs: the range in the filename is that of the content, without the message that is held back
    many files need a directory: { set: { tail-mode: Multiple files }, refused: true }
