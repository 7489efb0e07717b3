# Takes FlowFiles from edges over site-to-site, and writes each to a file. See docs/site-to-site.md.
name: hub
parameters: { out: ./received }
input-ports:
  Logs: { public: true, allow: [edge], route: Store }
processors:
  Store:
    type: PutFile
    properties: { Directory: "#{out}", Conflict Resolution Strategy: replace }
    routes: { success: drop, failure: Store }
