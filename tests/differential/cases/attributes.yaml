MapCacheClientService:
  untested: &stand-in NiFi's processors ran with a stand-in for it
MapCacheServer:
  untested: *stand-in

ControlRate:
  relationships: [success, failure]
  each: { set: { Time Duration: 1 hour } }
  cases:
    holds by count: { set: { Rate Control Criteria: flowfile count, Maximum Rate: 2 }, in: [a, b, c] }
    holds by size: { set: { Maximum Rate: 3 B }, in: [ab, cd, ef] }
    routes by group:
      set: { Rate Control Criteria: flowfile count, Maximum Rate: 1, Grouping Attribute: k, Rate Exceeded Strategy: Route to 'rate exceeded' }
      also: [rate exceeded]
      in: [{ content: a, k: 1 }, { content: b, k: 2 }, { content: c, k: 1 }, d, e]
    by an attribute:
      set: { Rate Control Criteria: attribute value, Maximum Rate: 5, Rate Controlled Attribute: n }
      in: [none, { n: x }, { n: -1 }, { n: 3 }, { n: 4 }, { n: 1 }]
    by size or count:
      set: { Rate Control Criteria: data rate or flowfile count, Maximum Data Rate: 1 MB, Maximum FlowFile Rate: 1 }
      in: [a, b]

DetectDuplicate:
  relationships: [duplicate, non-duplicate, failure]
  each:
    services: &cache
      server: { type: MapCacheServer, set: { Port: <port> } }
      cache: { type: MapCacheClientService, set: { Server Hostname: 127.0.0.1, Server Port: <port> } }
    set: { Distributed Cache Service: cache, FlowFile Description: "${filename}" }
  cases:
    detects: { in: [{ hash.value: 1, filename: first }, { hash.value: 2 }, { hash.value: 1 }, none] }
    only looks: { set: { Cache The Entry Identifier: false, Cache Entry Identifier: "${k}" }, in: [{ k: 1 }, { k: 1 }] }
    not yet aged off: { set: { Age Off Duration: 1 hour }, in: [{ hash.value: 1 }, { hash.value: 1 }] }

DistributeLoad:
  relationships: [1, 2]
  each: { set: { Number of Relationships: 2 } }
  cases:
    round robin: { in: [a, b, c] }
    weights: { set: { 1: 2 }, in: [a, b, c, d] }
    next available: { set: { Distribution Strategy: next available }, in: [a, b, c] }
    overflow: { set: { Distribution Strategy: overflow }, in: [a, b, c] }
    a weight for no relationship: { set: { 3: 1 }, refused: true, in: [] }

DuplicateFlowFile:
  relationships: [success]
  cases:
    copies: { set: { Number of Copies: "${n}" }, in: [{ content: a, n: 2 }, { content: b, n: 0 }] }
    no number: { set: { Number of Copies: "${n}" }, in: [{ n: some }] }

EnforceOrder:
  relationships: [success, failure, wait, overtook, skipped]
  each: { set: { order-attribute: n }, routes: { wait: subject } }
  cases:
    orders:
      set: { initial-order: 1 }
      routes: { wait: subject, success: forget }
      with:
        # The merge would keep this attribute whenever all three came in the same millisecond.
        forget: { type: UpdateAttribute, set: { Delete Attributes Expression: EnforceOrder.startedAt }, routes: { success: join } }
        join:
          type: MergeContent
          set: { Minimum Number of Entries: 3, Maximum Number of Entries: 3, Bin Termination Check: "${n:equals(3)}" }
          routes: { original: drop }
      varies: [filename]
      in: [{ content: c, n: 3 }, { content: b, n: 2 }, { content: a, n: 1 }]
    waits: { set: { group-id: "${g}" }, routes: {}, in: [{ g: a, n: 0 }, { g: b, n: 1 }] }
    overtakes and skips: { set: { wait-timeout: 1 sec }, in: [{ n: 2 }, !await 1, { n: 1 }, { n: 3 }] }
    fails: { set: { group-id: "${g}", maximum-order: 5 }, in: [{ n: 0 }, { g: a }, { g: a, n: x }, { g: a, n: 6 }] }

FetchDistributedMapCache:
  relationships: [success, not-found, failure]
  each:
    services: *cache
    set: { Distributed Cache Service: cache, Cache Entry Identifier: "${k}" }
    with: { put: { type: PutDistributedMapCache, set: &keyed { Distributed Cache Service: cache, Cache Entry Identifier: "${k}" } } }
    in: [!to { put: { content: héllo, k: a } }, !await 1, { content: old, k: a }, { k: b }, none]
  cases:
    into the content: {}
    into an attribute: { set: { Put Cache Value In Attribute: v, Max Length To Put In Attribute: 3 } }
    several keys: { set: { Cache Entry Identifier: "a, ${k}", Put Cache Value In Attribute: v, Character Set: ISO-8859-1 } }

FilterAttribute:
  relationships: [success]
  each: { in: [{ a: 1, ab: 2, b: 3 }] }
  cases:
    retains: { set: { Filtered Attributes: "a, filename,absent" } }
    removes: { set: { Filter Mode: Remove, Filtered Attributes: "a,uuid,path" } }
    retains by pattern: { set: { Attribute Matching Strategy: Use regular expression, Filtered Attributes Pattern: "a.?" } }
    removes by pattern: { set: { Filter Mode: Remove, Attribute Matching Strategy: Use regular expression, Filtered Attributes Pattern: "b|${b}" } }

GenerateFlowFile:
  relationships: [success]
  each: { schedule: 1 hour }
  cases:
    empty: {}
    text: { set: { generate-ff-custom-text: "é ${literal(1):plus(1)}", character-set: ISO-8859-1, mime-type: text/plain, Batch Size: 2, k: v } }
    random: { set: { File Size: 1 KB, Data Format: Binary, Unique FlowFiles: true }, read: size }
    custom text is not unique: { set: { generate-ff-custom-text: a, Unique FlowFiles: true }, refused: true }

LogAttribute:
  relationships: [success]
  cases:
    passes on: { set: { Log Level: debug, Log Payload: true, Attributes to Log: k }, in: [{ content: !hex ff00, k: v }] }

LogMessage:
  relationships: [success]
  cases:
    passes on: { set: { log-level: "${level}", log-message: "${filename}" }, in: [{ level: debug }, { level: loud }] }

MonitorActivity:
  relationships: [success, inactive, activity.restored]
  each: { set: { Threshold Duration: 1 sec, Inactivity Message: quiet, Activity Restored Message: "back ${k}" } }
  cases:
    falls quiet and recovers: { in: [!await 1, { content: a, k: v }] }
    copies attributes: { set: { Copy Attributes: true }, in: [!await 1, { content: a, k: v }] }
    waits for activity: { set: { Wait for Activity: true }, in: [{ content: a, k: v }] }

Notify:
  relationships: [success, failure]
  each: { services: *cache, set: &signal { distributed-cache-service: cache, release-signal-id: "${id}" } }
  cases:
    writes a signal:
      set: { signal-counter-name: "${c}", signal-counter-delta: "${n}", attribute-cache-regex: k }
      with: { fetch: { type: FetchDistributedMapCache, set: *keyed } }
      read: json
      in: [{ id: a, c: x, n: 2, k: v }, { id: a, c: x, n: 3 }, { id: a, c: y, n: 0 }, !await 3, !to { fetch: { k: a } }]
    fails: { set: { signal-counter-delta: "${n}" }, in: [{ n: 1 }, { id: a, n: some }] }

PutDistributedMapCache:
  relationships: [success, failure]
  each:
    services: *cache
    set: *keyed
    with: { fetch: { type: FetchDistributedMapCache, set: *keyed } }
    in: [{ content: one, k: a }, { content: second, k: a }, !await 2, !to { fetch: { k: a } }]
  cases:
    replaces: {}
    keeps the original: { set: { Cache update strategy: keeporiginal } }
    too large: { set: { Max cache entry size: 4 B } }
    no key or no content: { with: {}, in: [a, { k: a }] }

RetryFlowFile:
  relationships: [retry, retries_exceeded, failure]
  each: { varies: [flowfile.retries.uuid wholly, tries.uuid wholly] }
  cases:
    counts: { in: [first, { flowfile.retries: 2 }, { flowfile.retries: 3 }, { flowfile.retries: x }] }
    gives up: { set: { retry-attribute: tries, maximum-retries: 2, why: "${tries} tries" }, routes: { retry: out subject }, in: [a] }
    no number fails: { set: { Fail on Non-numerical Overwrite: true }, in: [{ flowfile.retries: x }] }
    reuse fails: { in: &reused [{ flowfile.retries: 2, flowfile.retries.uuid: other }] }
    reuse warns: { set: { reuse-mode: warn }, in: *reused }
    reuse resets: { set: { reuse-mode: reset }, in: *reused }

RouteOnAttribute:
  relationships: [unmatched]
  each: { set: { big: "${n:gt(5)}", odd: "${n:mod(2):equals(1)}" }, in: [{ n: 7 }, { n: 8 }, { n: 2 }, none] }
  cases:
    by name: { also: [big, odd] }
    all: { set: { Routing Strategy: Route to 'match' if all match }, also: [matched] }
    any: { set: { Routing Strategy: Route to 'match' if any matches }, also: [matched] }
    no condition: { set: { odd: "${n}" }, also: [big, odd], refused: true, in: [] }

UpdateAttribute:
  relationships: [success]
  cases:
    sets: { set: { a: "${b}", b: "${a:toUpper()}", empty: "${absent}", filename: "${filename}.txt", uuid: x }, in: [{ a: é, b: 2 }] }
    deletes: { set: { Delete Attributes Expression: "a.*|uuid|path", ab: new }, in: [{ a: 1, ab: 2, ba: 3 }] }
    deletes by an attribute: { set: { Delete Attributes Expression: "${gone}" }, in: [{ c: 4, gone: c }] }
    cannot evaluate: { set: { n: "${n:toNumber():divide(0)}" }, in: [{ n: 1 }] }
    state:
      set: { Store State: Store state locally, Stateful Variables Initial Value: 0, sum: "${getStateValue('sum'):plus(${n})}" }
      also: [set state fail]
      in: [{ n: 1 }, { n: 2 }, { n: 4 }]
    rules with clones:
      set: { size: unknown, basic: "${n}" }
      annotation-data: >-
        <criteria><flowFilePolicy>USE_CLONE</flowFilePolicy>
        <rules><id>1</id><name>big</name><conditions><id>2</id><expression>${n:gt(5)}</expression></conditions>
        <actions><id>3</id><attribute>size</attribute><value>big</value></actions></rules>
        <rules><id>4</id><name>huge</name><conditions><id>5</id><expression>${n:gt(50)}</expression></conditions>
        <actions><id>6</id><attribute>size</attribute><value>huge</value></actions></rules></criteria>
      in: [{ n: 1 }, { n: 6 }, { n: 60 }]
    rules on the original:
      annotation-data: >-
        <criteria><flowFilePolicy>USE_ORIGINAL</flowFilePolicy>
        <rules><id>1</id><name>big</name><conditions><id>2</id><expression>${n:gt(5)}</expression></conditions>
        <actions><id>3</id><attribute>size</attribute><value>big</value></actions></rules>
        <rules><id>4</id><name>huge</name><conditions><id>5</id><expression>${n:gt(50)}</expression></conditions>
        <actions><id>6</id><attribute>size</attribute><value>huge ${size}</value></actions></rules></criteria>
      in: [{ n: 60 }]

UpdateCounter:
  relationships: [success]
  cases:
    passes on: { set: { counter-name: "${filename}", delta: "${n}" }, in: [{ n: 2 }] }
    no number: { set: { counter-name: a, delta: "${n}" }, in: [{ n: some }] }

Wait:
  relationships: [success, failure, wait, expired]
  each:
    services: *cache
    set: *signal
    with: { notify: { type: Notify, set: { <<: *signal, signal-counter-name: "${c}", attribute-cache-regex: k|only } } }
  cases:
    releases one:
      in: &signalled [!to { notify: { id: a, c: x, k: theirs, only: 1 } }, !await 1, { id: a, k: own }, !await 2, { id: a }, none]
    replaces attributes: { set: { attribute-copy-mode: replace, releasable-flowfile-count: 2 }, in: *signalled }
    opens a gate: { set: { releasable-flowfile-count: 0 }, in: *signalled }
    counts:
      set: { target-signal-count: "${n}", signal-counter-name: x, wait-mode: keep }
      in: [{ id: a, n: 2 }, !to { notify: { id: a, c: y } }, !to { notify: { id: a, c: x } }, !to { notify: { id: a, c: x } }]
    expires:
      set: { expiration-duration: 1 sec }
      routes: { wait: subject }
      with: {}
      in: [{ id: a }, { id: b, wait.start.timestamp: x }]
