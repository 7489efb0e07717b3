# Takes syslog and HTTP, writes urgent messages out at once, and archives everything in gzip files.
name: edge-logs
parameters: { out: ./out, syslog-port: 5514, http-port: 8080 }
processors:
  Syslog:
    type: ListenSyslog
    properties: { Protocol: TCP, Port: "#{syslog-port}" }
    routes: { success: Triage, invalid: Merge }
  Web:
    type: ListenHTTP
    properties: { Listening Port: "#{http-port}", Base Path: logs }
    routes: { success: Merge }
  Triage:
    type: RouteOnAttribute
    properties: { urgent: "${syslog.severity:le(3)}" }
    routes: { urgent: [Alert, Merge], unmatched: Merge }
  Alert:
    type: PutFile
    properties: { Directory: "#{out}/urgent" }
    routes: { success: drop, failure: Alert }
  Merge:
    type: MergeContent
    properties:
      Minimum Number of Entries: 1000
      Maximum Number of Entries: 1000
      Max Bin Age: 2 sec
      Delimiter Strategy: Text
      Demarcator: "\n"
      Footer: "\n"
    routes: { merged: Compress, original: drop, failure: Merge }
  Compress:
    type: CompressContent
    properties: { Mode: compress, Compression Format: gzip, Update Filename: true }
    routes: { success: Archive, failure: Compress }
  Archive:
    type: PutFile
    properties: { Directory: "#{out}/archive" }
    routes: { success: drop, failure: Archive }
