GetHTTP:
  untested: NiFi 2 has only InvokeHTTP
PostHTTP:
  untested: NiFi 2 has only InvokeHTTP
StandardHttpContextMap:
  untested: &stand-in NiFi's processors ran with a stand-in for it
StandardProxyConfigurationService:
  untested: *stand-in

HandleHttpRequest:
  relationships: [success]
  each:
    services: &contexts { contexts: { type: StandardHttpContextMap } }
    set: &listens { Listening Port: <port>, Hostname: 127.0.0.1, HTTP Context Map: contexts }
    routes: { success: out answer }
    with:
      answer: &answer { type: HandleHttpResponse, set: { HTTP Context Map: contexts, HTTP Status Code: 200 }, routes: { success: drop } }
    varies: [http.context.identifier wholly]
  cases:
    get:
      in:
        - !http { line: "GET /a%20b/c?x=1&y=%C3%A9+z&x=2&flag", X-Own: é, accept-language: "de-CH,de", Cookie: a=1; b=2 }
    post:
      set: { parameters-to-attributes: "x,y" }
      in:
        - !http { line: POST /, Content-Type: text/plain; charset=ISO-8859-1, body: [ab, c] }
        - !http { line: "PUT /json?x=1", Content-Type: application/json, body: "{}" }
    form:
      set: { parameters-to-attributes: "x,y" }
      in: [!http { line: "POST /?x=1", Content-Type: application/x-www-form-urlencoded, body: y=2+3&z=4 }]
      differs: the fields of a form become attributes, as NiFi documents
    character sets:
      routes: { success: keep answer }
      with:
        answer: *answer
        keep: { type: FilterAttribute, set: { Filtered Attributes: "mime.type,http.character.encoding" } }
      in:
        - !http { line: POST /, Content-Type: text/plain, body: a }
        - !http { line: POST /, Content-Type: text/html, body: a }
        - !http { line: POST /, Content-Type: text/json, body: a }
        - !http { line: POST /, Content-Type: text/xml, body: a }
        - !http { line: POST /, Content-Type: application/vnd.api+json, body: a }
        - !http { line: POST /, Content-Type: application/json; charset=utf-8, body: a }
        - !http { line: POST /, Content-Type: text/plain;charset=iso-8859-1, body: a }
        - !http { line: POST /, Content-Type: text/xml; charset=utf-8, body: a }
        - !http { line: POST /, Content-Type: application/x-www-form-urlencoded; charset=utf-8, body: a }
        - !http { line: POST /, Content-Type: text/csv; charset=utf-8, body: a }
    multipart:
      routes: { success: out first }
      with:
        first:
          type: RouteOnAttribute
          set: { first: "${http.multipart.name:equals('a')}" }
          also: [first]
          routes: { first: answer, unmatched: drop }
        answer: *answer
      in:
        - &form !http
          line: POST /contentListener
          Content-Type: multipart/form-data; boundary=B
          body: "--B\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\n1\r\n--B\r\n\
            Content-Disposition: form-data; name=\"b\"; filename=\"b.txt\"\r\nContent-Type: text/plain\r\n\r\n22\r\n--B--\r\n"
    methods and paths:
      set: { Allow GET: false, Additional HTTP Methods: PATCH, Allowed Paths: /in.* }
      in: [!http { line: GET /in }, !http { line: HEAD /in }, !http { line: PATCH /out }, !http { line: PATCH /in/a }]
    tls:
      services:
        <<: *contexts
        ssl: &ssl
          type: StandardSSLContextService
          set: { Keystore Filename: <keys>/server.p12, Keystore Password: secret, Truststore Filename: <keys>/ca.pem }
      set: { SSL Context Service: ssl, Client Authentication: Need Authentication }
      with:
        answer: *answer
        client: &client
          type: InvokeHTTP
          set:
            HTTP Method: POST
            HTTP URL: https://127.0.0.1:<port>/contentListener
            HTTP/2 Disabled: "True"
            Request User-Agent: test
            SSL Context Service: ssl
            Connection Timeout: 1 hour
            Socket Read Timeout: 1 hour
          routes: { Original: drop }
      differs: a response has a `Content-Length`, and is not chunked
      in: &calls [!bound <port>, !to { client: hello }]
    too large:
      set: { multipart-request-max-size: 10 B, Request Header Maximum Size: 1 KB }
      in: [*form, !http { line: GET /, X-Long: !text [x, 2000] }]
      differs: a multipart request that is too large gets 413

HandleHttpResponse:
  relationships: [success, failure]
  each: { services: *contexts, set: { HTTP Context Map: contexts, HTTP Status Code: "${http.query.param.status}" } }
  cases:
    status and headers:
      set: { X-Flow: "${http.method}", X-Empty: "${absent}", Attributes to add to the HTTP Response (Regex): http\.protocol }
      routes: { success: drop }
      with: { listen: { type: HandleHttpRequest, set: *listens, routes: { success: subject } } }
      in: [!http { line: "POST /?status=201", body: echo }, !http { line: "POST /?status=404", body: absent }]
    no such request:
      in: [{ http.query.param.status: 200 }, { http.context.identifier: x, http.query.param.status: 200 }]

InvokeHTTP:
  relationships: [Original, Response, Retry, No Retry, Failure]
  each:
    set: { HTTP URL: "http://127.0.0.1:<http>/${to}", Request User-Agent: test, Connection Timeout: 1 hour, Socket Read Timeout: 1 hour }
  cases:
    get:
      set: { X-Own: "${k}", Request Header Attributes Pattern: "k|to|path" }
      replies: [{ Content-Type: text/plain, X-Twice: "a\nb", body: hello }]
      in: [{ content: unsent, k: v, to: "a/b?q=1" }]
    no user agent: { set: { Request User-Agent: "${absent}", Request Date Header Enabled: "False" }, in: [""] }
    as a source:
      set: { HTTP URL: "http://127.0.0.1:<http>/a/b.txt", Response FlowFile Naming Strategy: URL_PATH }
      schedule: 1 hour
      replies: [{ body: hello }]
    statuses:
      replies:
        - { if: /none, status: 204 No Content }
        - { if: /absent, status: 404 Not Found, body: no such page }
        - { if: /broken, status: 503 Try Later, Content-Type: text/plain; charset=ISO-8859-1, body: !latin1 café }
      in: [{ to: none }, { to: absent }, { to: broken }]
    always a response:
      set: { Response Generation Required: true, Response Header Request Attributes Enabled: true, Response Header Request Attributes Prefix: h. }
      replies: [{ status: 400 Bad, X-Why: because, body: bad }]
      in: [""]
    body in an attribute:
      set: { Response Body Attribute Name: body, Response Body Attribute Size: 4 }
      replies: [{ body: hello }]
      in: [kept]
    body ignored: { set: { Response Body Ignored: true }, replies: [{ Content-Type: text/plain, body: hello }], in: [kept] }
    methods:
      set: { HTTP Method: "${to}" }
      in: [{ content: a, to: POST, mime.type: text/csv }, { content: b, to: PUT }, { content: c, to: PATCH }, { content: d, to: DELETE }, { to: HEAD }]
    no body: { set: { HTTP Method: POST, Request Body Enabled: false }, in: [unsent] }
    chunked: { set: { HTTP Method: POST, Request Chunked Transfer-Encoding Enabled: true, Request Content-Type: a/b }, in: [hello] }
    gzip both ways:
      set: { HTTP Method: POST, Request Content-Encoding: GZIP }
      replies: [{ Content-Encoding: gzip, body: !gzip hello }]
      in: [hello]
    form:
      set: { HTTP Method: POST, Request Multipart Form-Data Name: file, "post:form:field": "${filename}" }
      in: [hello]
    redirect:
      set: { HTTP Method: POST, Response Cookie Strategy: ACCEPT_ALL }
      replies: &moved [{ if: /old, status: 302 Found, Location: /new, Set-Cookie: a=1 }, { body: here }]
      in: [{ content: a, to: old }]
    no redirect: { set: { Response Redirects Enabled: "False" }, replies: *moved, in: [{ to: old }] }
    basic login: { set: { Request Username: zoë, Request Password: secret }, in: [""] }
    digest login:
      set: { Request Username: zoe, Request Password: secret, Request Digest Authentication Enabled: true }
      replies: [{ if: Digest }, { status: 401 Who, WWW-Authenticate: 'Digest realm="r", nonce="n"' }]
      varies: [Authorization wholly]
      in: [""]
    cache:
      set: { Response Cache Enabled: true }
      replies: [{ if: If-None-Match, status: 304 Not Modified }, { ETag: '"a"', body: hello }]
      in: ["1", !await 3, "2"]
    failures:
      set: { HTTP URL: "${url}" }
      replies: [{ if: /cut, raw: "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nab" }, { raw: "nonsense\r\n\r\n" }]
      varies: [invokehttp.java.exception.message wholly]
      in: [{ url: "http://127.0.0.1:<closed>/" }, { url: nonsense }, { url: "http://127.0.0.1:<http>/other" }]
    a response that is cut short:
      replies: [{ raw: "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nab" }]
      varies: [invokehttp.java.exception.message wholly]
      in: [""]
    proxy:
      services: { proxy: { type: StandardProxyConfigurationService, set: { proxy-type: HTTP, proxy-server-host: 127.0.0.1, proxy-server-port: <http> } } }
      set: { HTTP URL: "http://127.0.0.1:<closed>/a", proxy-configuration-service: proxy }
      in: [""]

ListenHTTP:
  relationships: [success]
  each: { set: { Listening Port: <port> } }
  cases:
    posts:
      in:
        - !http { line: "POST /contentListener?q=1", Content-Type: text/plain, body: a }
        - !http { line: POST /contentListener, filename: named, body: ['{"n', '":1}'] }
        - !http { line: POST /contentListener, body: "" }
        - !http { line: POST /contentListener, Content-Encoding: gzip, body: !gzip b }
    headers and status:
      set: { Base Path: a/b, Return Code: 204, HTTP Headers to receive as Attributes (Regex): "(?i)x-.*|content-type" }
      in: [!http { line: POST /a/b, X-One: 1, x-two: 2, Other: 3, content-type: a/b, body: a }]
    other requests:
      in:
        - !http { line: GET /contentListener }
        - !http { line: PUT /contentListener, body: a }
        - !http { line: GET /contentListener/healthcheck }
    what it takes: { in: [!http { line: HEAD /contentListener }], differs: version 1 packages are not taken }
    other paths:
      in: [!http { line: POST /other, body: a }, !http { line: POST /contentListener/below, body: a }]
      differs: another path gets 404
    a port for health:
      set: { health-check-port: <port2> }
      in: [!http { line: GET /contentListener/healthcheck, port: <port2> }]
    multipart: { in: [*form] }
    packages:
      in:
        - !http { line: POST /contentListener, Content-Type: application/flowfile-v3, body: !v3 [{ content: a, k: v }, b] }
        - !http { line: POST /contentListener, Content-Type: application/flowfile-v2, body: !v2 [c] }
    bad bodies:
      set: { multipart-request-max-size: 10 B }
      in:
        - *form
        - !http { line: POST /contentListener, Content-Encoding: gzip, body: nonsense }
        - !http { line: POST /contentListener, Content-Type: application/flowfile-v3, body: nonsense }
      differs: a client's fault gets 400 or 413, which tells it not to try again
    tls: { services: { ssl: *ssl }, set: &mutual { SSL Context Service: ssl, client-authentication: REQUIRED }, with: { client: *client }, in: *calls }
    tls from another subject:
      services: { ssl: *ssl }
      set: { <<: *mutual, Authorized DN Pattern: CN=other }
      with: { client: *client }
      varies: [invokehttp.response.body wholly]
      in: *calls
    a path with a slash: { set: { Base Path: /a }, refused: true }

ListenSyslog:
  relationships: [success, invalid]
  each: { set: { Protocol: TCP, Port: <port> } }
  cases:
    tcp:
      in:
        - !tcp
          - "<34>Oct 11 22:14:15 mymachine su: 'su root' failed\n"
          - "<165>1 2003-10-11T22:14:15.003Z a.example app 7 ID [p@1 k=\"1\"] é\n"
          - "<13>Mar  4 01:02:03 2001:db8::7 app: hi\n"
          - "2031-04-05 door open\n7 fans running\n\n"
    udp: { set: { Protocol: UDP }, in: [!udp ["<13>Mar  4 01:02:03 h a: x\n", "<13>1 - h a - - - y", nonsense]] }
    unparsed: { set: { Parse Messages: false }, in: [!tcp "nonsense\n"] }
    latin-1: { set: { Character Set: ISO-8859-1 }, in: [!tcp [!latin1 "<13>Mar  4 01:02:03 h café\n"]] }
    CR LF: { in: [!tcp "<13>Mar  4 01:02:03 h a\r\n"], differs: a carriage return may end a message }
    no last delimiter: { in: [!tcp "<13>Mar  4 01:02:03 h last"], differs: &last the end of a connection ends a message }
    counted frames:
      in: [!tcp "21 <13>1 - h a - - - x\ny22 <13>1 - h a - - - x\ny\n"]
      differs: counted frames are understood
    batches are not parsed: { set: { Max Batch Size: 2 }, refused: true }

ListenTCP:
  relationships: [success]
  each: { set: { Port: <port> } }
  cases:
    lines: { in: [!tcp "a\nb\r\n\nc\n"] }
    another delimiter: { set: { Message Delimiter: "||" }, in: [!tcp "a\nb||c||"] }
    no last delimiter: { in: [!tcp "a\nlast"], differs: *last }
    tls:
      services: { ssl: *ssl }
      set: { SSL Context Service: ssl }
      with: { client: { type: PutTCP, set: { Hostname: 127.0.0.1, Port: <port>, SSL Context Service: ssl, Timeout: 1 hour } } }
      in: [!bound <port>, !to { client: "hello\n" }]
    too long: { set: { Receive Buffer Size: 64 B }, in: [!tcp ["a\n", !repeat [x, 100], "\n"]] }

ListenUDP:
  relationships: [success]
  each: { set: { Port: <port> } }
  cases:
    datagrams: { in: [!udp ["a\nb\n", !hex 00ff, ""]], differs: "as in later versions of NiFi, it writes `udp.sender.port`" }
    too long:
      set: { Receive Buffer Size: 4 B }
      in: [!udp [abcdefgh, ok]]
      differs: a datagram that is too long is dropped with a bulletin, where NiFi cuts it in silence
    another sender: { set: { Sending Host: 127.0.0.1, Sending Host Port: <closed> }, in: [!udp a] }
    a sender needs a port: { set: { Sending Host: 127.0.0.1 }, refused: true }

ParseSyslog:
  relationships: [success, failure]
  cases:
    formats:
      in:
        - "<34>Oct 11 22:14:15 mymachine su: failed\n"
        - <13>Mar  4 01:02:03 2001:db8::7 app hi
        - <165>1 2003-10-11T22:14:15.003+02:00 a.example app 7 ID [p@1 k="1"] é
        - <191>1 - - a - - -
        - <007>2003-10-11T22:14:15Z h x
    not syslog: { in: ["", nonsense, <1234>Oct 11 22:14:15 h x, <13>Oct 11 22:14 h x] }
    a line break in the body: { in: ["<13>Mar  4 01:02:03 h a\nb"], differs: a body may have line breaks }
    latin-1: { set: { Character Set: ISO-8859-1 }, in: [!latin1 "<13>Mar  4 01:02:03 h café"] }

ParseSyslog5424:
  relationships: [success, failure]
  cases:
    fields:
      in:
        - &full <165>1 2003-10-11T22:14:15.003Z a.example app 7 ID [p@1 k="1" e="a\"\]b"][q@1 k="2"] é b
        - &nils <13>1 - - - - - - x
        - <13>1 - h a - - [p@1 k="1"][q@1 k="2"]
        - "<13>1 - h a - - - \uFEFFmarked\n"
    dashes and no body: { set: { nil_policy: DASH, include_policy: false }, in: [*nils] }
    omitted: { set: { nil_policy: OMIT }, in: [*nils] }
    latin-1: { set: { Character Set: ISO-8859-1 }, in: [!latin1 "<13>1 - h a - - - café"] }
    not the format: { in: ["", "<34>Oct 11 22:14:15 h su: x", <13>1 - h, '<13>1 - h a - - [p k="1] x'] }

PutSyslog:
  relationships: [success, failure, invalid]
  each:
    set: { Hostname: 127.0.0.1, Message Priority: "${p}", Message Timestamp: "Mar  4 01:02:03", Message Hostname: h, Message Body: "${b}" }
  cases:
    udp: { set: { Port: <udp> }, in: [{ p: 13, b: é }, { p: high, b: a }, { p: 13 }] }
    tcp: { set: { Protocol: TCP, Port: <tcp>, Message Version: 1, Message Timestamp: "2003-10-11T22:14:15.003Z" }, in: [{ p: 13, b: a }] }
    a line break: { set: { Port: <udp> }, in: [{ p: 13, b: "a\nb" }] }
    nobody listens: { set: { Protocol: TCP, Port: <closed> }, in: [{ p: 13, b: a }] }

PutTCP:
  relationships: [success, failure]
  each: { set: { Hostname: 127.0.0.1, Port: <tcp>, Timeout: 1 hour, Idle Connection Expiration: 1 hour } }
  cases:
    sends: { in: [!repeat [abc, 100000]] }
    a connection each: { set: { Connection Per FlowFile: true, Outgoing Message Delimiter: '${k}\r\n' }, in: [{ content: a, k: é }, b] }
    nobody listens: { set: { Port: <closed> }, in: [a] }

PutUDP:
  relationships: [success, failure]
  each: { set: { Hostname: 127.0.0.1, Port: <udp> } }
  cases:
    sends: { in: ["a\nb", !hex 00ff] }
    too long: { in: [!repeat [x, 70000]] }
