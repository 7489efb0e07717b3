PutEmail:
  untested: it needs a server, so tests/connectors runs it against aiosmtpd
