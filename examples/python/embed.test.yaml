# penstock test examples/python/embed.yaml --extensions examples/python/extensions
a long paragraph is divided with an overlap:
  parameters: { words: 4, overlap: 1 }
  real: [Chunk]
  send:
    - { from: Take/success, content: "one two three four five six\n\nseven", attributes: { filename: a.txt } }
  expect:
    Embed:
      - attributes: { chunk.count: 3 }
        content: |
          {"document": "a.txt", "index": 0, "text": "one two three four"}
          {"document": "a.txt", "index": 1, "text": "four five six"}
          {"document": "a.txt", "index": 2, "text": "seven"}

each chunk gets 384 numbers from the model:
  real: [Chunk, Embed]
  send:
    - { from: Take/success, content: "The pump failed.\n\nThe valve is open.", attributes: { filename: a.txt } }
  expect:
    Store:
      - attributes: { filename: a.txt.jsonl, record.count: 2 }
        matches: '(\{"document":"a.txt","index":\d,"text":"[^"]+","embedding":\[[^,\]]+(,[^,\]]+){383}\]\}\n?){2}'
    Reject: 0

a chunk with no text is rejected:
  real: [Embed]
  send:
    - { to: Embed, content: '{"index": 0}' }
  expect:
    Store: 0
    Reject: ['{"index": 0}']
