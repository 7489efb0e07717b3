name: Plant telemetry
parameter-contexts:
  Plant:
    description: What differs from site to site.
    parameters: { site: north, archive: ./archive, token: { sensitive: true, value: not shown } }
parameter-context: Plant
services:
  Readings: { type: JsonTreeReader }
  Rows: { type: CSVRecordSetWriter }
labels:
  - { text: Alarms wait here until someone starts the pager., position: [1000, 212], size: [384, 188] }
processors:
  Pump sensors:
    type: GenerateFlowFile
    position: [-168, 0]
    schedule: 100 ms
    properties:
      Batch Size: 6
      Custom Text: '{"pump":"P-7","bar":${random():mod(9)},"open":true}'
      Unique FlowFiles: false
    routes: { success: Tag readings }
  Tag readings:
    type: UpdateAttribute
    position: [-168, 256]
    properties: { site: '#{site}', pressure: '${random():mod(10)}' }
    routes: { success: Triage }
  Triage:
    type: RouteOnAttribute
    position: [424, 256]
    properties: { alarm: '${pressure:gt(7)}' }
    routes:
      alarm: { to: Page the operator, back-pressure: 600 }
      unmatched: To rows
  Page the operator:
    type: LogMessage
    enabled: false
    position: [1016, 256]
    routes: { success: drop }
  To rows:
    type: ConvertRecord
    position: [424, 536]
    properties: { Record Reader: Readings, Record Writer: Rows }
    routes: { success: Archive/In, failure: drop }
groups:
  Archive:
    position: [1016, 512]
    input-ports: { In: { route: Bundle } }
    processors:
      Bundle:
        type: MergeContent
        properties: { Minimum Number of Entries: 200, Max Bin Age: 5 sec }
        routes: { merged: Store, original: drop, failure: drop }
      Store: { type: PutFile, properties: { Directory: '#{archive}' }, routes: { success: drop, failure: drop } }
