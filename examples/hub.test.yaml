what an edge sends is stored:
  send: { from: Logs, content: valve open }
  expect: { Store: [valve open] }

what cannot be stored is kept, and tried again:
  stand-ins: { Store: { relationship: failure } }
  send: { from: Logs, content: valve open }
  wait: 75 sec
  expect: { Store/failure: 2, Store/success: 0 }
