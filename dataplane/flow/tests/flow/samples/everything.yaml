# Uses every key of the native format.
name: everything
comments: A tour
parameter-contexts:
  base:
    description: Shared settings
    parameters: { host: localhost, port: 80 }
  site:
    inherits: [base]
    parameters:
      port: 8080
      token: { sensitive: true, description: For the API }
      region: { required: true }
external-services: [Vault]
parameters: { out: ./archive, tasks: 3 }
variables: { colour: red }
connection-defaults: { back-pressure: 500 }
services:
  Csv: { type: CSVReader, properties: { Skip Header Line: true } }
  Spare: { type: CSVReader, enabled: false }
processors:
  Receive:
    type: ListenHTTP
    bundle: org.apache.nifi:nifi-standard-nar:2.3.0
    properties: { Listening Port: 8081, Reader: Csv, Mode: 0777, Version: 1.10, Answer: no, Unset: null, Empty: "" }
    annotation-data: <criteria/>
    bulletin-level: error
    cron: 0 0 12 ? * 2
    cron-dialect: quartz
    concurrent-tasks: "#{tasks}"
    run-duration: 25 ms
    penalty: 5 sec
    yield: 2 sec
    primary-node-only: true
    retry: { relationships: [failure], attempts: 3, back-off: yield, max-back-off: 1 min }
    position: [10, -20]
    routes:
      success:
        - Inner/In
        - to: Hub/Logs
          also: [original]
          name: uplink
          back-pressure: 7
          back-pressure-size: 2 GB
          expiration: 1 hour
          prioritizers: [OldestFlowFileFirst, PriorityAttributePrioritizer]
          load-balance: by-attribute
          partition-attribute: tenant
          load-balance-compression: all
          bends: [[1, 2], [3, 4]]
      failure: drop
  Store:
    type: PutFile
    id: store-1
    enabled: false
    schedule: 5 sec
    properties: { Directory: "#{out}" }
    routes: { failure: { to: Store, id: again } }
funnels:
  Join: { route: Store }
remote-groups:
  Hub:
    urls: ["https://localhost:8443/nifi"]
    protocol: http
    timeout: 1 min
    yield: 3 sec
    network-interface: lo
    proxy: { host: localhost, port: 3128, user: me, password: pass }
    input-ports:
      Logs: { target-id: far, concurrent-tasks: 2, compress: true, batch-count: 5, batch-size: 1 MB, batch-duration: 1 sec }
    output-ports:
      Orders: { enabled: false }
    routes: { Orders: Join }
groups:
  Inner:
    parameter-context: site
    flowfile-concurrency: single-flowfile
    outbound-policy: batch
    engine: stateless
    stateless: { concurrent-tasks: 2, timeout: 5 min, enabled: false }
    input-ports:
      In: { route: Work, public: true, concurrent-tasks: 2 }
    processors:
      Work: { type: UpdateAttribute, routes: { success: Out } }
    output-ports:
      Out:
      Failed: { failure: true }
    routes: { Out: Join }
labels:
  - { text: Hello, position: [0, 0], size: [100, 50] }
