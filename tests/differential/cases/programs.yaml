ExecuteProcess:
  relationships: [success]
  each: { schedule: 1 hour, varies: [filename wholly] }
  cases:
    arguments: { set: { Command: printf, Command Arguments: '[%s] a  "b c" $HOME *', Output MIME type: text/plain } }
    environment and directory:
      set: { Command: sh, Command Arguments: "-c;echo $GREETING && pwd", Argument Delimiter: ;, Working Directory: <dir>, GREETING: hi }
    errors apart: { set: &noisy { Command: sh, Command Arguments: -c "echo out; echo err >&2; exit 3" } }
    errors too: { set: { <<: *noisy, Redirect Error Stream: true } }
    no output: { set: { Command: "true" } }
    no such program: { set: { Command: <dir>/absent } }

ExecuteStreamCommand:
  relationships: [original, output stream, nonzero status]
  cases:
    filters: { set: { Command Path: tr, Command Arguments: a-z;A-Z, Output MIME Type: text/plain }, in: [hello, ""] }
    arguments:
      set: { Command Path: printf, Command Arguments: '[%s];${k};"a;b";;$HOME', Ignore STDIN: true }
      in: [{ content: unread, k: x y }]
    dynamic arguments:
      set:
        Command Path: sh
        argumentsStrategy: Dynamic Property Arguments
        command.argument.1: -c
        command.argument.2: echo "$0" $GREETING; pwd
        command.argument.10: "${k}"
        GREETING: hi
        Working Directory: <dir>
      in: [{ k: 'a;"b' }]
    into an attribute:
      set: { Command Path: cat, Output Destination Attribute: out, Max Attribute Length: 4 }
      relationships: [original]
      in: [hello, "a\n"]
    fails: { set: &fails { Command Path: sh, Command Arguments: "-c|cat; echo bad >&2; exit 3", Argument Delimiter: "|" }, in: [hello] }
    fails into an attribute: { set: { <<: *fails, Output Destination Attribute: out }, relationships: [original], in: [hello] }
    no such program: { set: { Command Path: "<dir>/${filename}" }, in: [hello] }
