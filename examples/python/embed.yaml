# Takes text files from a directory, and writes each one's passages with their embeddings, as lines of JSON.
#
#   penstock run examples/python/embed.yaml --extensions examples/python/extensions
#
# The first start installs onnxruntime and downloads a model of 90 MB.
name: embed
parameters: { in: ./documents, out: ./out, words: 120, overlap: 20 }
services:
  Reader: { type: JsonTreeReader }
  Writer:
    type: JsonRecordSetWriter
    properties: { Output Grouping: output-oneline }
processors:
  Take:
    type: GetFile
    properties: { Input Directory: "#{in}" }
    routes: { success: Chunk }
  Chunk:
    type: ChunkText
    properties: { Words: "#{words}", Overlap: "#{overlap}" }
    routes: { success: Embed, failure: Reject }
  Embed:
    type: EmbedText
    properties: { Record Reader: Reader, Record Writer: Writer }
    routes: { success: Name, failure: Reject }
  Name:
    type: UpdateAttribute
    properties: { filename: "${filename}.jsonl" }
    routes: { success: Store }
  Store:
    type: PutFile
    properties: { Directory: "#{out}/embeddings", Conflict Resolution Strategy: replace }
    routes: { success: drop, failure: Store }
  Reject:
    type: PutFile
    properties: { Directory: "#{out}/rejected", Conflict Resolution Strategy: replace }
    routes: { success: drop, failure: Reject }
