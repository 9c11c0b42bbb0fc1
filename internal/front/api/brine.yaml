# The operations under /brine/, as in openapi.yaml. Here a missing right is 403.
operations:
  GET /brine/eauth:
    responses:
      '200':
        content: {application/json: {schema: {type: object, properties: {eauth: &texts {type: array, items: &text {type: string}}}}}}
  GET /brine/session:
    responses:
      '200':
        content: {application/json: {schema: {type: object, properties: {user: *text, eauth: *text, expire: {type: number}}}}}
  GET /brine/fleet:
    parameters: [{name: watch, in: query, description: Go on with a line for each change, schema: {type: boolean}}]
    responses:
      '200':
        description: Each minion is a row of id, connected, facts, os, address, version, via and last_seen. Only a stream's first line has columns
        content:
          application/json: &fleet
            schema: {type: object, properties: {columns: *texts, minions: {type: array, items: {type: array}}, gone: *texts}}
          application/x-ndjson: *fleet
  GET /brine/minion:
    parameters: [{name: id, in: query, required: true, schema: *text}]
    responses:
      '200':
        description: The columns of /brine/fleet, with the key's fingerprint, and the grains or null
        content: {application/json: {schema: {type: object, properties: {id: *text, connected: {type: boolean}, fingerprint: *text, grains: {type: [object, 'null']}, imported_ms: {type: integer, description: "If the grains came from Salt's cache, when Salt wrote them"}}}}}
  GET /brine/topology:
    responses:
      '200':
        description: What manage.topology returns
        content: {application/json: {schema: {type: object, properties: {id: *text, role: *text, below: {type: array, items: {type: object}}}}}}
  POST /brine/preview:
    requestBody:
      required: true
      content: {application/json: {schema: {$ref: '#/components/schemas/Target'}}}
    responses:
      '200':
        content: {application/json: {schema: {$ref: '#/components/schemas/Selection'}}}
  POST /brine/explain:
    requestBody:
      required: true
      content: {application/json: {schema: {allOf: [{$ref: '#/components/schemas/Target'}, {required: [id], properties: {id: *text}}]}}}
    responses:
      '200':
        content: {application/json: {schema: {type: object, properties: {id: *text, text: *text, explanation: {type: object}}}}}
  GET /brine/jobs:
    parameters:
      - {name: count, in: query, schema: {type: integer, default: 100, minimum: 1, maximum: 1000}}
      - {name: before, in: query, description: Only those before this jid, schema: *text}
      - {name: fun, in: query, description: Globs for the function, schema: *text}
      - {name: user, in: query, description: Globs for the user, schema: *text}
      - {name: minion, in: query, description: Globs for a minion that was selected, schema: *text}
    responses:
      '200':
        content: {application/json: {schema: {type: object, properties: {jobs: {type: array, items: {$ref: '#/components/schemas/JobHeading'}}, more: {type: boolean}}}}}
  POST /brine/jobs:
    requestBody:
      required: true
      content:
        application/json:
          schema:
            allOf:
              - {$ref: '#/components/schemas/Target'}
              - required: [fun, confirmed]
                properties:
                  fun: *text
                  words: {type: array, items: *text, description: 'The arguments, read as on the command line'}
                  confirmed: {type: array, items: *text, description: The ids that the job may reach}
                  timeout: &seconds {type: number, description: In seconds}
                  batch: {type: [string, integer], examples: ['1,10%,100%']}
                  strict: {type: boolean}
                  expect: {type: [string, integer], examples: [5-9]}
                  subset: {type: integer}
                  failhard: {type: boolean}
                  batch_wait: *seconds
                  max_failures: {type: [string, integer], examples: [5%]}
                  wait_for_offline: *seconds
    responses:
      '200': &jobStream
        description: A line for the job and its selection, lines of outcomes and output, and last either done or an error
        content:
          application/x-ndjson:
            schema:
              anyOf:
                - allOf: [{$ref: '#/components/schemas/JobHeading'}, {$ref: '#/components/schemas/Selection'}]
                - {$ref: '#/components/schemas/JobProgress'}
                - {type: object, required: [done], properties: {done: {const: true}}}
                - {type: object, required: [status], properties: {status: {type: integer}, return: *text}}
      '409': &refused {$ref: '#/components/responses/Error'}
  GET /brine/jobs/{jid}:
    responses: {'200': *jobStream}
  POST /brine/jobs/{jid}/cancel:
    responses:
      '200':
        content: {application/json: {schema: {type: object, properties: {not started: *texts, running: *texts}}}}
  GET /brine/keys:
    responses:
      '200':
        content: {application/json: {schema: {type: object, properties: {keys: {type: array, items: {$ref: '#/components/schemas/Key'}}, master: *text}}}}
  POST /brine/keys/accept: &settle
    requestBody:
      required: true
      content: {application/json: {schema: {type: object, required: [id, fingerprint], properties: {id: *text, fingerprint: *text}}}}
    responses:
      '200':
        content: {application/json: {schema: {$ref: '#/components/schemas/Key'}}}
      '409': *refused
  POST /brine/keys/reject: *settle

components:
  schemas:
    Target: {type: object, required: [tgt], properties: {tgt: *text, tgt_type: {type: string, default: glob}, delimiter: {type: string, default: ':'}}}
    Selection: {type: object, required: [match], properties: {match: *texts, unknown: *texts, no_such: *texts, notices: *texts}}
    Key: {type: object, properties: {id: *text, state: {enum: [pending, accepted, rejected, denied]}, fingerprint: *text}}
    JobHeading: {type: object, required: [jid], properties: {jid: *text, fun: {type: [string, array]}, arg: {type: array}, tgt: *text, tgt_type: *text, user: *text}}
    JobProgress:
      type: object
      required: [outcomes]
      properties:
        outcomes:
          type: array
          items:
            type: object
            properties:
              id: *text
              outcome: {enum: [running, returned, not connected, lost, no such minion, left, not started, waiting]}
              retcode: {type: integer}
              group: {type: integer, description: 'Shared by like outcomes. Only the first of them has return, notices or reason'}
              return: {}
              notices: *texts
              reason: *text
        output: {type: array, items: {type: object, properties: {id: *text, offset: {type: integer}, text: *text}}}
