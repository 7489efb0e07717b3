# Takes HTTP posts and forwards them to a hub, exactly once and the most urgent first. See docs/site-to-site.md.
name: edge
parameters: { hub: "quic://localhost:10443", http-port: 8080 }
processors:
  Web:
    type: ListenHTTP
    properties:
      Listening Port: "#{http-port}"
      Base Path: logs
      HTTP Headers to receive as Attributes (Regex): priority
    routes:
      success: { to: Hub/Logs, back-pressure: 1000000, back-pressure-size: 10 GB, prioritizers: [PriorityAttribute] }
remote-groups:
  Hub:
    urls: ["#{hub}"]
    input-ports:
      Logs: { compress: true }
