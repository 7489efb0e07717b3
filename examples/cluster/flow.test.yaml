a listed file is fetched, and stored compressed:
  send:
    - { from: List/success, attributes: { filename: a.log } }
  stand-ins:
    Fetch: { relationship: success, content: pump started }
  expect:
    Store: [{ gzip: true, content: pump started, attributes: { filename: a.log.gz } }]
a file that has gone since it was listed is passed over:
  send:
    - { from: List/success, attributes: { filename: a.log } }
  stand-ins:
    Fetch: { relationship: not.found }
  expect:
    Fetch: 1
    Store: 0
