openapi: 3.1.0
info:
  title: Redial
  version: "1"
  description: >-
    Redial calls a merchant's notify_url until the merchant acknowledges.
    Each summary ends with the roles that may call the route; support may call what a viewer may, and an operator all.
    A later release may add fields to a reply.
security: [{token: []}, {}]
paths:
  /v1/notifications:
    post:
      operationId: submit
      summary: Submit a notification (producer)
      description: After a 503 it may still be sent, so repeat it with the same id.
      parameters:
        - {name: Idempotency-Key, in: header, description: "The id, if the document has none. A key that cannot be an id is replaced by its SHA-256 in hex.", schema: {type: string}}
        - {name: traceparent, in: header, schema: {type: string}}
        - {name: tracestate, in: header, schema: {type: string}}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Notification"}}}
      responses:
        "202": {$ref: "#/components/responses/Record", description: It is durable.}
        "200": {$ref: "#/components/responses/Record", description: The same content was accepted under this id before.}
        "409": {$ref: "#/components/responses/Problem", description: The id has other content.}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: list
      summary: List records, newest first, without bodies (producer for its own, viewer)
      parameters: &query
        - {name: state, in: query, schema: {$ref: "#/components/schemas/States"}}
        - {name: host, in: query, schema: {type: string}}
        - {name: merchant, in: query, schema: {type: string}}
        - {name: reference, in: query, schema: {type: string}}
        - {name: reference_prefix, in: query, description: "The start of a reference, with no wildcards. It needs a database.", schema: {type: string}}
        - {name: profile, in: query, schema: {type: string}}
        - {name: outcome, in: query, schema: {$ref: "#/components/schemas/Outcome"}}
        - {name: attempted, in: query, description: Leave out those with no attempt yet., schema: {type: boolean, const: true}}
        - {name: scheduled, in: query, schema: {$ref: "#/components/schemas/Scheduled"}}
        - {name: order, in: query, description: Newest first if left out., schema: {type: string, enum: [newest, oldest]}}
        - {name: total, in: query, description: Has a list count all that match., schema: {type: boolean, const: true}}
        - {name: keep_schedule, in: query, description: Has an export give deliver_at to those whose time is still to come., schema: {type: boolean, const: true}}
        - {name: since, in: query, description: Created at or after., schema: {$ref: "#/components/schemas/Time"}}
        - {name: until, in: query, description: Created before., schema: {$ref: "#/components/schemas/Time"}}
        - {name: limit, in: query, schema: {$ref: "#/components/schemas/Limit"}}
        - {name: cursor, in: query, schema: {type: string}}
      responses:
        "200":
          description: A page. It may be short or empty; only a missing next_cursor ends the list.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Record"}}
                  next_cursor: {type: string}
                  previous_cursor: {type: string, description: "Given with the other order, it leads back from the first item."}
                  total: {type: integer, description: "Of all pages, if it was asked for. Absent for none."}
                  total_is_at_least: {type: boolean, description: Counting all would have taken too long.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/notifications/batch:
    post:
      operationId: submitBatch
      summary: Submit up to 1,000 notifications (producer)
      parameters:
        - {name: Idempotency-Key, in: header, description: "A document with no id gets one that is made from this key and its content, so that the batch or a part of it can be sent again.", schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [notifications]
              additionalProperties: false
              properties:
                notifications: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Notification"}}
      responses:
        "200":
          description: A result for each, in order.
          content:
            application/json:
              schema:
                type: object
                required: [results]
                properties:
                  results: {type: array, items: {$ref: "#/components/schemas/BatchResult"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/notifications/{id}:
    parameters: &id
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: get
      summary: Read a record with its body and history (producer for its own, viewer)
      responses: &record
        "200": {$ref: "#/components/responses/Record"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/notifications/{id}/retry:
    parameters: *id
    post:
      operationId: retry
      summary: Try now, in any state (support; a new target needs an operator)
      description: A pending one that fails this attempt keeps its place; any other starts its ladder afresh. 409 if it is erased.
      parameters: &revision
        - {name: if_revision, in: query, description: "409 unless the record still has this revision, so that a repeat does nothing.", schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                notify_url: {type: string, description: A new URL.}
                origin: {type: string, description: A new scheme and host; the path and query stay.}
      responses: *record
  /v1/notifications/{id}/cancel:
    parameters: *id
    post:
      operationId: cancel
      summary: Cancel a pending or exhausted notification (producer for its own)
      description: 409 if it is delivered.
      parameters: *revision
      responses: *record
  /v1/notifications/{id}/erase:
    parameters: *id
    post:
      operationId: erase
      summary: Remove a notification's content, reference and replies for good (operator)
      description: It cancels one that is pending or exhausted, and answers with what is left once the database has committed. It is safe to repeat.
        It takes no parameter and no field, and has no dry run.
      responses: *record
  /v1/retry:
    post:
      operationId: retryMany
      summary: Retry or retarget one page of a filter, oldest first (operator)
      requestBody: {$ref: "#/components/requestBodies/Bulk"}
      responses: &bulk
        "200":
          description: What this page did. Call again with next_cursor until there is none or, with a pin, as its run says.
          content:
            application/json:
              schema:
                type: object
                required: [matched, changed]
                properties:
                  matched: {type: integer}
                  changed: {type: integer}
                  refused: {type: array, items: {$ref: "#/components/schemas/BatchResult"}}
                  next_cursor: {type: string}
                  run: {$ref: "#/components/schemas/Run"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/cancel:
    post:
      operationId: cancelMany
      summary: Cancel one page of a filter (operator)
      requestBody: {$ref: "#/components/requestBodies/Bulk"}
      responses: *bulk
  /v1/erase:
    post:
      operationId: eraseMany
      summary: Erase one page of a filter that names a merchant, a reference or a reference_prefix (operator)
      description: A filter that leaves out the state matches every state, and cancels what is pending or exhausted.
      requestBody: {$ref: "#/components/requestBodies/Bulk"}
      responses: *bulk
  /v1/export:
    get:
      operationId: export
      summary: Read whole notifications, with credentials masked (viewer)
      parameters: *query
      responses: &export
        "200":
          description: A page of documents that can be submitted again.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Notification"}}
                  next_cursor: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /v1/export/with-credentials:
    get:
      operationId: exportWithCredentials
      summary: Read whole notifications, unmasked (operator)
      parameters: *query
      responses: *export
  /v1/exhausted:
    get:
      operationId: causes
      summary: Count the exhausted by host and cause (viewer)
      responses:
        "200":
          description: The largest thousand groups.
          content:
            application/json:
              schema:
                type: object
                required: [items, total]
                properties:
                  total: {type: integer}
                  items:
                    type: array
                    items:
                      type: object
                      required: [host, outcome, count]
                      properties: {host: {type: string}, outcome: {$ref: "#/components/schemas/Outcome"}, count: {type: integer}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/rejected:
    get:
      operationId: rejected
      summary: Read the oldest rejected messages, and leave them (viewer)
      parameters:
        - {name: limit, in: query, schema: {$ref: "#/components/schemas/Limit"}}
        - {name: cursor, in: query, schema: {type: string}}
      responses: &rejected
        "200":
          description: The messages, and how many the queue held.
          content:
            application/json:
              schema:
                type: object
                required: [items, total]
                properties:
                  total: {type: integer}
                  items: {type: array, items: {$ref: "#/components/schemas/Rejected"}}
                  next_cursor: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /v1/rejected/messages/{key}:
    parameters: &key
      - {name: key, in: path, required: true, schema: {type: string}}
    get:
      operationId: getRejected
      summary: Read one rejected message whole, with credentials masked (viewer)
      responses:
        "200":
          description: The message.
          content: {application/json: {schema: {$ref: "#/components/schemas/Rejected"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/rejected/messages/{key}/body:
    parameters: *key
    get:
      operationId: downloadRejected
      summary: Download one rejected message, byte for byte (operator)
      responses:
        "200":
          description: The bytes.
          content: {application/octet-stream: {schema: {type: string, format: binary}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/rejected/resend:
    post:
      operationId: resendRejected
      summary: Give rejected messages to intake again, and remove those that it accepts (operator)
      requestBody: &keys
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [keys]
              additionalProperties: false
              properties:
                keys: {type: array, minItems: 1, maxItems: 1000, items: {type: string}}
      responses: &fates
        "200":
          description: What became of each, oldest first. The request is safe to repeat.
          content:
            application/json:
              schema:
                type: object
                required: [results]
                properties:
                  results:
                    type: array
                    items:
                      type: object
                      required: [key, fate]
                      properties:
                        key: {type: string}
                        fate: {type: string, enum: [removed, accepted, refused, kept, gone]}
                        id: {type: string, description: Of the notification that it became.}
                        error: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /v1/rejected/remove:
    post:
      operationId: removeRejected
      summary: Remove the rejected messages that have these keys (operator)
      requestBody: *keys
      responses: *fates
  /v1/rejected/clear:
    post:
      operationId: clearRejected
      summary: Remove the oldest rejected messages, whichever they are by now (operator)
      requestBody:
        content:
          application/json:
            schema: {type: object, additionalProperties: false, properties: {limit: {$ref: "#/components/schemas/Limit"}}}
      responses: *rejected
  /v1/hosts:
    get:
      operationId: hosts
      summary: List the hosts that are paused, have a backlog or were called lately (viewer)
      parameters:
        - {name: search, in: query, description: A part of the name., schema: {type: string}}
        - {name: limit, in: query, description: "5,000 if left out.", schema: {type: integer, minimum: 1, maximum: 1000}}
        - {name: cursor, in: query, schema: {type: string}}
      responses:
        "200":
          description: Those in most trouble first.
          content:
            application/json:
              schema:
                type: object
                required: [items, total]
                properties:
                  total: {type: integer}
                  items: {type: array, items: {$ref: "#/components/schemas/Host"}}
                  next_cursor: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /v1/hosts/{host}/pause:
    parameters: &host
      - {name: host, in: path, required: true, schema: {type: string}}
    post:
      operationId: pause
      summary: Hold a host's notifications (operator)
      responses: &hostReply
        "200":
          description: The host.
          content: {application/json: {schema: {$ref: "#/components/schemas/Host"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/hosts/{host}/resume:
    parameters: *host
    post:
      operationId: resume
      summary: Send what was held (operator)
      responses: *hostReply
  /v1/report:
    get:
      operationId: report
      summary: Count how the archived notifications ended (viewer)
      description: Each counts once, by its latest end. It needs a database.
      parameters:
        - {name: by, in: query, description: By day if left out., schema: {type: string, enum: [day, merchant, host]}}
        - {name: since, in: query, description: "Created at or after this time, or this date in UTC.", schema: {type: string}}
        - {name: until, in: query, description: "Created before this time, or this date in UTC.", schema: {type: string}}
      responses:
        "200":
          description: Days in their order, or merchants or hosts with the busiest first.
          content:
            application/json:
              schema:
                type: object
                required: [items, archive]
                properties:
                  archive: {$ref: "#/components/schemas/ArchiveProgress"}
                  items:
                    type: array
                    items:
                      type: object
                      required: [key, delivered, first_try, exhausted, cancelled]
                      properties:
                        key: {type: string, description: "A day in UTC, a merchant (empty for none) or a host."}
                        delivered: {type: integer}
                        first_try: {type: integer, description: Those of delivered whose first attempt was acknowledged.}
                        exhausted: {type: integer}
                        cancelled: {type: integer}
        default: {$ref: "#/components/responses/Problem"}
  /v1/archive/adopt:
    post:
      operationId: adoptDatabase
      summary: Make the answering instance's database the archive, and leave the old one behind (operator)
      responses:
        "200":
          description: The archive as it now is.
          content: {application/json: {schema: {$ref: "#/components/schemas/ArchiveProgress"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/reseal:
    post:
      operationId: reseal
      summary: Work for about a second on sealing all that is stored with the first encryption key (operator)
      description: It needs encryption.key_file. Repeat it, on any instance, until its stage is finished.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                again: {type: boolean, description: "Begins a new resealing if the last has finished. Leave it out once yours has begun."}
      responses:
        "200":
          description: How far it has come.
          content: {application/json: {schema: {$ref: "#/components/schemas/Resealing"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/audit:
    get:
      operationId: audit
      summary: Read the audit trail, newest first (operator)
      description: It needs a database.
      parameters:
        - {name: by, in: query, schema: {type: string}}
        - {name: action, in: query, schema: {type: string}}
        - {name: target, in: query, schema: {type: string}}
        - {name: since, in: query, schema: {$ref: "#/components/schemas/Time"}}
        - {name: until, in: query, schema: {$ref: "#/components/schemas/Time"}}
        - {name: limit, in: query, schema: {$ref: "#/components/schemas/Limit"}}
        - {name: cursor, in: query, schema: {type: string}}
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  next_cursor: {type: string}
                  items:
                    type: array
                    items:
                      type: object
                      required: [at, by, action, target]
                      properties:
                        at: {$ref: "#/components/schemas/Time"}
                        by: {type: string, description: "A token's or a person's name. Empty for a failed sign-in of someone unknown."}
                        action: {type: string, examples: [retry, erase, export_credentials, sign_in_failed, reload]}
                        target: {type: string, description: "An id, a host or the like. For a bulk run or an export, its filter, as in merchant=42 state=pending."}
                        detail: {type: string}
                        count: {type: integer, description: Of the notifications or messages that it changed or gave out.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/merchants/{merchant}/keys:
    parameters: [&merchant {name: merchant, in: path, required: true, schema: {type: string, maxLength: 128}}]
    post:
      operationId: addKey
      summary: Make or import a merchant's signing key, and perhaps retire its others (operator)
      description: >-
        It needs a database and an encryption key, as do the other routes about keys. After a 503 the key may have been made,
        so list the keys before you repeat it. A merchant can have 10 keys at once.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                scheme: {$ref: "#/components/schemas/Scheme"}
                secret: {type: [string, "null"], minLength: 1, maxLength: 8192, description: "A key to import, written as in a key file. Without it, one is made."}
                serial: {type: string, description: "Under wechatpay-v3, the name by which the merchant knows the key. An import needs it."}
                retire_others_after:
                  type: string
                  examples: [24h]
                  description: >-
                    When the merchant's other keys of the scheme expire. Without it, they stay. They sign beside the new key until then,
                    except under wechatpay-v3, where only the newest key signs, from the moment that it is added.
      responses:
        "201":
          description: The key. No other answer has its secret.
          content:
            application/json:
              schema:
                type: object
                required: [id, scheme, created_at]
                properties:
                  id: {type: string}
                  scheme: {$ref: "#/components/schemas/Scheme"}
                  secret: {type: string, description: Only under a scheme with a shared secret.}
                  public_key: {type: string, description: Only for a key pair.}
                  serial: {type: string}
                  unused: &unused
                    type: boolean
                    description: It signs nothing. Either no profile with merchant_keys has its scheme or, under wechatpay-v3, a newer key signs.
                  created_at: {$ref: "#/components/schemas/Time"}
        "409": {$ref: "#/components/responses/Problem", description: "The merchant has 10 keys, or has that secret already."}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listKeys
      summary: List a merchant's keys that have not expired, newest first (operator)
      responses:
        "200":
          description: The keys. One has an expires_at only once a rotation has retired it.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      required: [id, scheme, created_at]
                      properties:
                        id: {type: string}
                        scheme: {$ref: "#/components/schemas/Scheme"}
                        public_key: {type: string, description: Only for a key pair.}
                        serial: {type: string}
                        created_at: {$ref: "#/components/schemas/Time"}
                        expires_at: {$ref: "#/components/schemas/Time"}
                        unused: *unused
        default: {$ref: "#/components/responses/Problem"}
  /v1/merchants/{merchant}/keys/{id}:
    delete:
      operationId: deleteKey
      summary: End a merchant's key at once (operator)
      parameters: [*merchant, {name: id, in: path, required: true, schema: {type: string}}]
      responses:
        "204": {description: It is deleted.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/keys/import:
    post:
      operationId: importKeys
      summary: Give merchants the keys of their files in a secrets_dir (operator)
      description: It is safe to repeat. A file is refused if its merchant has other keys of the scheme.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                scheme: {$ref: "#/components/schemas/Scheme"}
                serial: {type: string, description: "Required under wechatpay-v3, and refused under any other scheme."}
                files:
                  type: array
                  maxItems: 1000
                  items: {type: object, required: [merchant, content], properties: {merchant: {type: string}, content: {type: string, maxLength: 8192}}}
      responses:
        "200":
          description: What became of the files.
          content:
            application/json:
              schema:
                type: object
                required: [imported, unchanged]
                properties:
                  imported: {type: integer}
                  unchanged: {type: integer, description: Their merchants had those keys already.}
                  refused:
                    type: array
                    items: {type: object, required: [merchant, error], properties: {merchant: {type: string}, error: {type: string}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/merchants/{merchant}/portal:
    parameters: [*merchant]
    post:
      operationId: portalLink
      summary: Make a link to a merchant's portal (operator)
      description: It needs portal.listen or portal.url.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                valid_for: {type: string, default: 1h, description: From 1s to 7d.}
      responses:
        "201":
          description: The link, which is a secret. It and the sessions that it begins last until expires_at.
          content:
            application/json:
              schema:
                type: object
                required: [url, expires_at]
                properties:
                  url: {type: string}
                  expires_at: {$ref: "#/components/schemas/Time"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: endPortalSessions
      summary: End all of a merchant's links and sessions (operator)
      responses:
        "200":
          description: They have ended.
          content:
            application/json:
              schema: {type: object, required: [ended], properties: {ended: {type: integer, description: "The links, each with its sessions."}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/status:
    get:
      operationId: status
      summary: Describe the whole namespace (viewer)
      responses:
        "200":
          description: The status.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/ladders/plan:
    post:
      operationId: plan
      summary: Say what these ladders would change, and change nothing (viewer)
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, additionalProperties: false, required: [ladders], properties: {ladders: {$ref: "#/components/schemas/Ladders"}}}
      responses:
        "200":
          description: The profiles that would change, and the queues to be made and retired.
          content:
            application/json:
              schema:
                type: object
                required: [profiles, create, retire]
                properties:
                  create: {type: array, items: {type: string}}
                  retire: {type: array, items: {type: string}}
                  profiles:
                    type: array
                    items:
                      type: object
                      required: [profile, old, new, pending, gain, lose, held]
                      properties:
                        profile: {type: string}
                        old: {$ref: "#/components/schemas/Ladder"}
                        new: {$ref: "#/components/schemas/Ladder"}
                        pending: {type: integer}
                        gain: {type: integer}
                        lose: {type: integer}
                        held: {type: integer}
        default: {$ref: "#/components/responses/Problem"}
  /v1/ladders/prune:
    post:
      operationId: prune
      summary: Remove the retired tiers that are provably empty (operator)
      requestBody:
        content:
          application/json:
            schema: {type: object, additionalProperties: false, properties: {dry_run: {type: boolean}}}
      responses:
        "200":
          description: What became of each retired tier.
          content:
            application/json:
              schema:
                type: object
                required: [items, total]
                properties:
                  total: {type: integer}
                  items:
                    type: array
                    items:
                      type: object
                      required: [queue, removed]
                      properties: {queue: {type: string}, removed: {type: boolean}, reason: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /healthz:
    get:
      operationId: alive
      summary: The process is alive (anyone)
      security: []
      responses: &text
        "200": {description: Text., content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /readyz:
    get:
      operationId: ready
      summary: It is connected to both stores and consuming (anyone)
      security: []
      responses: *text
  /metrics:
    get:
      operationId: metrics
      summary: Prometheus metrics (anyone)
      security: []
      responses: *text

webhooks:
  result:
    post:
      operationId: receiveResult
      summary: Redial tells results.url how a notification has ended
      security: []
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Result"}}}
      responses:
        "2XX": {description: "By default this acknowledges it. Redial repeats a result until the profile in results.profile finds it acknowledged."}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "Needed once the config has a token or [oidc]. A sign-in through [oidc] opens only the console."}
  requestBodies:
    Bulk:
      required: true
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            properties:
              filter: &filter
                description: Required, but for a later request of a pinned run. A value that is null or empty is refused.
                  For a retry or a cancel it must name a state. For an erasure it must name a merchant, a reference or a reference_prefix,
                  and with no state it matches every state.
                type: object
                additionalProperties: false
                properties:
                  state: {$ref: "#/components/schemas/States"}
                  host: {type: string}
                  merchant: {type: string}
                  reference: {type: string}
                  reference_prefix: {type: string}
                  profile: {type: string}
                  outcome: {$ref: "#/components/schemas/Outcome"}
                  attempted: {type: boolean}
                  scheduled: {$ref: "#/components/schemas/Scheduled"}
                  since: {$ref: "#/components/schemas/Time"}
                  until: {$ref: "#/components/schemas/Time"}
              dry_run: {type: boolean}
              pin:
                type: string
                pattern: "^[A-Za-z0-9_:-]{1,128}$"
                description: >-
                  A new name for a run that changes exactly what it counted, and each of those once. Repeat a dry run until
                  run.counted, and then the real request until run.left is 0. Each request is safe to repeat, and takes no cursor.
              limit: {$ref: "#/components/schemas/Limit"}
              cursor: {type: string}
              notify_url: {type: string, description: A retry's new URL.}
              origin: {type: string, description: A retry's new scheme and host.}
  responses:
    Record:
      description: The record.
      content: {application/json: {schema: {$ref: "#/components/schemas/Record"}}}
    Problem:
      description: "400 or 413: bad input. 401 or 403: the token. 404: no such notification, message or key. 409: a conflict. 501: a config key is not set. 503: a store is away, limits.pending is reached, or the instance is at its memory limit for notifications (limits.bytes_in_hand)."
      headers:
        Retry-After: {description: With a 503., schema: {type: integer}}
      content:
        application/problem+json:
          schema:
            type: object
            required: [title, status, detail]
            properties:
              title: {type: string}
              status: {type: integer}
              detail: {type: string, description: Names the field and the cause.}
  schemas:
    State: {type: string, enum: [pending, delivered, exhausted, cancelled]}
    States:
      description: A state, or several with commas.
      type: string
      anyOf: [{$ref: "#/components/schemas/State"}, {type: string, pattern: "^[a-z]+(,[a-z]+)+$"}]
    Scheduled: {type: string, enum: [only, exclude], description: What to do with those that still wait for their delay or deliver_at.}
    Outcome: {type: string, enum: [acknowledged, status, not_acknowledged, timeout, dns, connect, tls, blocked, interrupted, retired]}
    Scheme:
      type: string
      enum: [standard, standard-ed25519, stripe, wechatpay-v3]
      description: A request may leave it out if all the profiles that have merchant_keys sign under the same one.
    Time: {type: string, format: date-time}
    Limit: {type: integer, minimum: 1, maximum: 1000, description: 100 if left out.}
    Ladder: {type: array, items: {type: string, examples: [30s]}}
    Ladders: {type: object, description: By profile., additionalProperties: {$ref: "#/components/schemas/Ladder"}}
    Notification:
      type: object
      description: null means absent.
      required: [notify_url]
      additionalProperties: false
      properties:
        notify_url: {type: string, maxLength: 8192}
        id: {type: [string, integer, "null"], pattern: "^[A-Za-z0-9_:-]{1,128}$"}
        body: {description: "A string is sent as its UTF-8 bytes, and any other value as the very bytes it was written with."}
        body_base64: {type: [string, "null"], description: For bytes that are not UTF-8. Not together with body.}
        content_type: {type: [string, "null"]}
        method: {enum: [POST, PUT, GET, null]}
        headers: {type: [object, "null"], maxProperties: 64, additionalProperties: {type: [string, "null"]}}
        profile: {type: [string, "null"]}
        merchant: {type: [string, integer, "null"], maxLength: 128}
        reference: {type: [string, integer, "null"], maxLength: 128}
        delay: {type: [string, "null"], description: "With a unit, up to 365d.", examples: [30m, 15d]}
        deliver_at: {type: [string, "null"], format: date-time}
        after: {type: [string, integer, "null"], pattern: "^[A-Za-z0-9_:-]{1,128}$", description: Another notification's id. This one is not sent while that one is pending.}
        start_rung: {type: [integer, "null"], minimum: 0, description: "The rung to begin on, with no wait of its own. Past the ladder's end it means the last."}
    Record:
      type: object
      required: [id, notify_url, method, profile, host, state, attempts, rung, created_at]
      properties:
        id: {type: string}
        notify_url: {type: string, description: "Empty if the record is erased, damaged, or sealed with a missing key."}
        body: {type: string}
        body_base64: {type: string}
        body_sha256: {type: string, description: "The body's hash in hex, which outlasts an erasure. A list lacks it for what the first release stored."}
        body_text: {type: string, description: "The body decoded by the charset that content_type declares, where that reads differently from body."}
        content_type: {type: string}
        method: {type: string}
        headers: {type: object, additionalProperties: {type: string}}
        profile: {type: string}
        merchant: {type: string}
        reference: {type: string}
        delay: {type: string}
        deliver_at: {$ref: "#/components/schemas/Time"}
        after: {type: string}
        start_rung: {type: integer}
        host: {type: string, description: "Under a standing move, the one that is really called."}
        state: {$ref: "#/components/schemas/State"}
        attempts: {type: integer, description: All that were begun.}
        rung: {type: integer, description: "Its position on the ladder, from 0."}
        created_at: {$ref: "#/components/schemas/Time"}
        next_attempt_at: {$ref: "#/components/schemas/Time"}
        finished_at: {$ref: "#/components/schemas/Time"}
        erased_at: {$ref: "#/components/schemas/Time"}
        outcome: {$ref: "#/components/schemas/Outcome"}
        last_error: {type: string}
        held: {type: string, enum: [busy, paused, rate, profile, key, sealed, after]}
        submitted_by: {type: string}
        revision: {type: string, description: Changes with the state and with each operator's action.}
        history: {type: array, items: {$ref: "#/components/schemas/Event"}}
    Event:
      type: object
      description: An attempt or, if it has an action, something that an operator did. Only break_cycle is Redial's own action.
      required: [at, trigger]
      properties:
        number: {type: integer}
        at: {$ref: "#/components/schemas/Time"}
        url: {type: string}
        remote_ip: {type: string}
        duration_ms: {type: integer}
        status: {type: integer}
        outcome: {$ref: "#/components/schemas/Outcome"}
        error: {type: string}
        reply: {type: string, description: "The first 1 KiB as text: decoded by reply_charset if it is valid in that, or else UTF-8."}
        reply_base64: {type: string, description: "The bytes, unless reply is those very bytes."}
        reply_charset: {type: string, description: "As the reply's Content-Type declared it. Absent for none, and for UTF-8."}
        reply_cut: {type: boolean, description: "The merchant sent more, or had not finished."}
        trigger: {type: string, enum: [ladder, operator, catch_up]}
        action: {type: string, enum: [retry, retarget, cancel, erase, break_cycle]}
        by: {type: string}
    Result:
      description: What goes to the queue redial.results and to results.url when a notification ends.
      type: object
      required: [result_id]
      properties:
        result_id: {type: string, description: "The same on a repeat, and new when a replayed notification ends again."}
      oneOf:
        - {$ref: "#/components/schemas/Record"}
        - type: object
          description: An intake message that was set aside.
          required: [state, last_error]
          properties: {state: {const: rejected}, id: {type: string}, last_error: {type: string}}
    BatchResult:
      type: object
      required: [id, status]
      properties:
        id: {type: string}
        status: {type: integer, description: The HTTP status that it would have had alone.}
        error: {type: string}
    Run:
      type: object
      description: How far a pinned run has got, over all of its requests.
      required: [filter, counted, counted_at, matched, scheduled, lose_credentials, lose_query, left, changed, held, skipped, refused]
      properties:
        filter: *filter
        notify_url: {type: string}
        origin: {type: string}
        counted: {type: boolean, description: matched is final.}
        counted_at: {$ref: "#/components/schemas/Time"}
        next: {type: array, items: {type: string}, description: The ids of the oldest few that are left.}
        matched: {type: integer, description: "The sum of left, changed, skipped and refused."}
        scheduled: {type: integer, description: Those of matched that wait for their delay or deliver_at.}
        lose_credentials: {type: integer, description: Those of matched whose credentials the new target does not get.}
        lose_query: {type: integer, description: Those of matched whose query the new target replaces.}
        left: {type: integer}
        changed: {type: integer}
        held: {type: integer, description: "Those of changed whose host was paused, or whose profile or key was missing."}
        skipped: {type: integer, description: They had changed since they were counted.}
        refused: {type: integer}
        last_refusal: {type: string}
    Rejected:
      type: object
      required: [key, reason, size]
      properties:
        key: {type: string}
        reason: {type: string}
        message_id: {type: string}
        at: {$ref: "#/components/schemas/Time"}
        size: {type: integer}
        body: {type: string, description: "With credentials masked. In a list, only the first 64 KiB."}
        body_base64: {type: string}
    Host:
      type: object
      required: [host, pending, held, exhausted, failure_rate, paused]
      properties:
        host: {type: string}
        pending: {type: integer}
        held: {type: integer}
        exhausted: {type: integer}
        failure_rate: {type: number, minimum: 0, maximum: 1}
        last_error: {type: string}
        last_error_at: {$ref: "#/components/schemas/Time"}
        paused: {type: boolean}
        pause_changed_by: {type: string}
        unseen: {type: boolean, description: "No notification names it, and none was sent to it in the last day."}
        failing_since: {$ref: "#/components/schemas/Time"}
        catch_up:
          type: object
          description: Present while a host that is back gets its waiting notifications.
          required: [since, tried, left]
          properties:
            since: {$ref: "#/components/schemas/Time"}
            tried: {type: integer}
            left: {type: integer, description: "At most. Those that are scheduled, or whose profile lacks catch_up, will be skipped."}
        moved_to: {type: string, description: The origin at the end of its standing moves.}
        retired: {type: boolean}
    ArchiveProgress:
      type: object
      description: How far the archive is behind Redis.
      required: [database, waiting, lag]
      properties:
        database: {type: string, description: The namespace's. Empty until an instance has reached it.}
        waiting: {type: integer, description: Ended notifications that are still to be archived.}
        lag: {type: string, description: How long the oldest of them has waited., examples: [1s200ms]}
        backfill:
          type: object
          description: Present while the records that Redis already held are archived.
          required: [done, total]
          properties: {done: {type: integer}, total: {type: integer}}
    Resealing:
      type: object
      description: How far all that is stored has been sealed with the key that seals now.
      required: [key, stage, total, looked, resealed, unopened]
      properties:
        key: {type: string}
        stage: {type: string, enum: [records, results, hosts, exhausted, rejected, keys, archive, finished]}
        waiting_for: {type: string, description: Why the last step could not go on. Ask again in a moment.}
        total: {type: integer, description: "The records, rows and rejected messages that there were at its start."}
        looked: {type: integer}
        resealed: {type: integer, description: "Those of looked that were under another key, or under none."}
        unopened: {type: integer, description: "Those that stay as they are, because they are sealed with one of missing_keys."}
        missing_keys: {type: array, items: {type: string}}
    Status:
      type: object
      required: [namespace, ladders, queues, counts, held, rungs, recent, instances, warnings]
      properties:
        namespace: {type: string}
        ladders: {$ref: "#/components/schemas/Ladders"}
        counts: {type: object, description: "By state, without those that have moved to the archive.", additionalProperties: {type: integer}}
        archive: {$ref: "#/components/schemas/ArchiveProgress"}
        encryption:
          type: object
          description: Absent unless the answering instance has encryption keys.
          required: [keys]
          properties:
            resealing: {$ref: "#/components/schemas/Resealing"}
            keys:
              type: array
              items:
                type: object
                required: [id, use]
                properties:
                  id: {type: string}
                  use: {type: string, enum: [next, seals, needed, not_needed]}
                  needed_until: {$ref: "#/components/schemas/Time"}
        held: {type: integer}
        followers: {type: integer, description: Those of held that wait for the notification that their after names.}
        results:
          type: object
          description: The results that have not reached the producer. Absent while results are off.
          required: [limit, outbox, in_queue, for_url, dropped]
          properties:
            limit: {type: integer, description: "Of the next three, each by itself."}
            outbox: {type: integer}
            in_queue: {type: integer}
            for_url: {type: integer}
            dropped: {type: integer}
            last_dropped_at: {$ref: "#/components/schemas/Time"}
        oldest_pending: {$ref: "#/components/schemas/Time"}
        warnings: {type: array, items: {type: string}}
        format: {type: integer, description: The newest stored format that the namespace may hold.}
        outages:
          type: array
          description: Names RabbitMQ and the database while they are away. Without Redis the status is a 503.
          items:
            type: object
            required: [store, meaning, error]
            properties: {store: {type: string, enum: [redis, rabbitmq, database]}, meaning: {type: string}, error: {type: string}}
        one_copy:
          type: array
          description: The stores that lost data and are not rebuilt yet. Absent while both copies are whole.
          items:
            type: object
            required: [lost, since]
            properties:
              lost: {type: string, enum: [redis, rabbitmq]}
              since: {$ref: "#/components/schemas/Time"}
              until: {$ref: "#/components/schemas/Time"}
        queues:
          type: array
          items:
            type: object
            required: [name, depth]
            properties: {name: {type: string}, depth: {type: integer}, delay: {type: string}, retired: {type: boolean}}
        rungs:
          type: array
          items:
            type: object
            required: [profile, rung, pending]
            properties:
              profile: {type: string}
              rung: {type: integer}
              pending: {type: integer}
              scheduled: {type: integer, description: Those of pending that wait for their delay or deliver_at.}
              retired: {type: integer, description: Those of pending that have the wait of an earlier ladder.}
        recent:
          type: array
          description: The last hour's attempts, by the minute.
          items:
            type: object
            required: [at, acknowledged, failed]
            properties: {at: {$ref: "#/components/schemas/Time"}, acknowledged: {type: integer}, failed: {type: integer}}
        instances:
          type: array
          items:
            type: object
            required: [name, version, started_at, config, in_flight]
            properties:
              name: {type: string}
              version: {type: string}
              started_at: {$ref: "#/components/schemas/Time"}
              config: {type: string, description: Equal on instances that have the same profiles and host limits.}
              keys: {type: string, description: Equal on instances that have the same signing keys.}
              config_problem: {type: string}
              in_flight: {type: integer}
              not_consuming: {type: string, description: Why it takes no messages from the ready queue.}
              database: {type: string, description: Which one it has.}
              database_problem: {type: string, description: Why it cannot use the archive.}
              encryption_keys: {type: string, description: "The ids of those in its key file, with spaces between them."}
              sealing_key: {type: string, description: The one of those that it seals with.}
