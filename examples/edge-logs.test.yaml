an urgent message is written at once, and archived with the rest:
  send:
    - { from: Syslog/success, content: pump started, attributes: { syslog.severity: 6 } }
    - { from: Syslog/success, content: pump failed, attributes: { syslog.severity: 3 } }
    - { from: Web/success, content: valve open }
  expect:
    Alert: [pump failed]
    Archive:
      - { gzip: true, content: "pump started\npump failed\nvalve open\n", attributes: { merge.count: 3 } }

a bin is closed when it is two seconds old:
  send:
    - { to: Merge, content: early }
    - { to: Merge, content: late, after: 3 sec }
  expect:
    Merge/merged: ["early\n", "late\n"]

what is not syslog is archived all the same:
  send: { from: Syslog/invalid, content: "?" }
  expect: { Alert: [], Archive: 1 }
