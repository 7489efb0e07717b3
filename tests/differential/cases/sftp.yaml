FetchSFTP: &server
  untested: it needs a server, so tests/connectors runs it against OpenSSH and AsyncSSH
GetSFTP: *server
ListSFTP: *server
PutSFTP: *server
