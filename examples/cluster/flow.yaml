# The primary node lists a shared directory, and all nodes share the work on its files. See docs/cluster.md.
name: cluster
parameters: { in: ./in, out: ./out }
processors:
  List:
    type: ListFile
    primary-node-only: true
    schedule: 1 sec
    properties: { Input Directory: "#{in}" }
    routes:
      success: { to: Fetch, load-balance: round-robin }
  Fetch:
    type: FetchFile
    routes: { success: Compress, not.found: drop, permission.denied: Fetch, failure: Fetch }
  Compress:
    type: CompressContent
    properties: { Compression Format: gzip, Update Filename: true }
    routes: { success: Store, failure: Compress }
  Store:
    type: PutFile
    properties: { Directory: "#{out}", Conflict Resolution Strategy: replace }
    routes: { success: drop, failure: Store }
