a post goes to the hub as it came:
  send: { from: Web/success, content: valve open, attributes: { priority: 1 } }
  expect:
    Hub/Logs: [{ content: valve open, attributes: { priority: 1 } }]
