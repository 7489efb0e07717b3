MiNiFi Config Version: 3
Flow Controller: { name: edge }
Processors:
  - name: Tail
    class: org.apache.nifi.minifi.processors.TailFile
    scheduling strategy: CRON_DRIVEN
    scheduling period: "*/5 * * * *"
    Properties: { File to Tail: [value: app.log], Unset: }
  - { name: Put, class: PutFile, auto-terminated relationships list: [success] }
Connections:
  - { name: lines, source name: Tail, source relationship name: success, destination name: Put }
