openapi: 3.1.0
info:
  title: Brine's REST interface
  description: Salt's rest_cherrypy interface, and the routes that Brine adds. Send Accept application/x-yaml for replies in YAML.
security: [{header: []}, {cookie: []}]

operations:
  GET /:
    responses:
      '200':
        content: {application/json: {schema: {type: object, properties: {return: {const: Welcome}, clients: {type: array, items: {type: string}}}}}}
  POST /:
    description: Every command is checked before any runs. They then run in order, until the master refuses one.
    requestBody: {$ref: '#/components/requestBodies/Commands'}
    responses: &results
      '200':
        description: An item for each command; for local_batch, one for each minion
        content: {application/json: {schema: {$ref: '#/components/schemas/Results'}}}
  POST /run:
    description: Each command carries a token, or username, password and eauth.
    requestBody: {$ref: '#/components/requestBodies/Commands'}
    responses: *results
  POST /login:
    requestBody: {$ref: '#/components/requestBodies/Credentials'}
    responses:
      '200':
        headers:
          X-Auth-Token: {schema: {type: string}}
          Set-Cookie: {schema: {type: string}}
        content: {application/json: {schema: {type: object, properties: {return: {type: array, items: {$ref: '#/components/schemas/Grant'}}}}}}
  POST /token:
    requestBody: {$ref: '#/components/requestBodies/Credentials'}
    responses:
      '200':
        content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Grant'}}}}
  GET /minions: {responses: *results}
  GET /minions/{id}: {responses: *results}
  POST /minions:
    description: The client of each command is local_async.
    requestBody: {$ref: '#/components/requestBodies/Commands'}
    responses:
      '202':
        description: The jobs have been sent. _links.jobs has the path of each
        content: {application/json: {schema: {$ref: '#/components/schemas/Results'}}}
  GET /jobs:
    description: The query may hold any argument of the runner jobs.list_jobs.
    parameters:
      - {name: count, in: query, description: Only the latest so many, schema: {type: integer}}
      - {name: before, in: query, description: Only those before this jid, schema: {type: string}}
      - {name: search_function, in: query, description: Globs for the function, schema: {type: string}}
    responses: *results
  GET /jobs/{jid}:
    responses:
      '200':
        description: info holds what jobs.list_job returns, and return what each minion returned
        content: {application/json: {schema: {type: object, properties: {info: {type: array, items: {type: object}}, return: {type: array, items: {type: object}}}}}}
  GET /keys:
    responses:
      '200':
        content: {application/json: {schema: {type: object, properties: {return: {type: object, additionalProperties: {type: array, items: {type: string}}}}}}}
  GET /keys/{id}:
    responses:
      '200':
        content: {application/json: {schema: {type: object, properties: {return: {type: object, additionalProperties: {type: object}}}}}}
  POST /keys:
    description: It takes a login, or credentials in the body.
    requestBody:
      required: true
      content:
        application/json: &newKey
          schema: {type: object, required: [mid], properties: {mid: {type: string}, force: {type: boolean, description: Replace an accepted key}}}
        application/x-www-form-urlencoded: *newKey
    responses:
      '200': {description: minion.pub and minion.pem, content: {application/x-tar: {}}}
      '409': {$ref: '#/components/responses/Error'}
  POST /hook/{tag}:
    description: Fires salt/netapi/hook/{tag} with body, post and headers. The tag may hold slashes.
    requestBody:
      content: {application/json: {}, application/x-yaml: {}, application/x-www-form-urlencoded: {}, text/plain: {}}
  GET /events:
    security: [{header: []}, {cookie: []}, {query: []}]
    parameters:
      - {name: tagmatch, in: query, description: A glob or a regex for the tags to send, schema: {type: string}}
      - {name: after, in: query, description: 'A position to resume from, or oldest', schema: {type: string}}
      - {name: positions, in: query, description: Send each event's position as its id, schema: {type: string}}
      - {name: Last-Event-ID, in: header, description: The same as after, schema: {type: string}}
    responses:
      '200': {description: 'Each event is a tag line, a data line and a blank line', content: {text/event-stream: {}}}

components:
  securitySchemes:
    header: {type: apiKey, in: header, name: X-Auth-Token}
    cookie: {type: apiKey, in: cookie, name: session_id}
    query: {type: apiKey, in: query, name: token}
  requestBodies:
    Commands:
      required: true
      content:
        application/json: &commands
          schema:
            oneOf:
              - {$ref: '#/components/schemas/Command'}
              - {type: array, minItems: 1, maxItems: 1000, items: {$ref: '#/components/schemas/Command'}}
        application/x-yaml: *commands
        application/x-www-form-urlencoded: {schema: {$ref: '#/components/schemas/Command'}}
    Credentials:
      required: true
      content:
        application/json: &credentials {schema: {$ref: '#/components/schemas/Credentials'}}
        application/x-yaml: *credentials
        application/x-www-form-urlencoded: *credentials
  responses:
    Error:
      description: The request failed
      content:
        application/json:
          schema:
            type: object
            required: [status, return]
            properties:
              status: {type: integer}
              return: {type: string, description: The cause}
              completed: {type: array, description: The results of the commands that had run}
  schemas:
    Credentials:
      type: object
      required: [username, password, eauth]
      properties:
        username: {type: string}
        password: {type: string, format: password}
        eauth: {type: string, description: A section of external_auth}
        token_expire: {type: number, description: 'A shorter life for the token, in seconds'}
    Grant:
      type: object
      properties:
        token: {type: string}
        start: {type: number}
        expire: {type: number}
        eauth: {type: string}
        user: {type: string, description: From /login}
        name: {type: string, description: From /token}
        perms: {type: [array, object], description: From /login; an empty object for none}
    Results:
      type: object
      required: [return]
      properties:
        return: {type: array}
        notices: {type: array, items: {type: string}, description: 'What the command line would print on standard error, such as the names of unknown minions'}
    Command:
      type: object
      required: [fun]
      description: For a runner or a wheel function, any other field is a keyword argument.
      properties:
        client: {enum: [local, local_async, local_batch, local_subset, runner, runner_async, wheel, wheel_async]}
        fun: {type: [string, array], items: {type: string}, description: A function; for the local clients also a list}
        arg: {type: array, description: Text such as name=value is a keyword argument}
        kwarg: {type: object}
        full_return: {type: boolean}
        timeout: {type: number, description: Seconds that a connected minion has to acknowledge}
        deadline: {type: number, description: Seconds after which to reply; the job goes on}
        tgt: {type: [string, array], items: {type: string}}
        tgt_type: &kinds {enum: [glob, pcre, list, grain, grain_pcre, pillar, pillar_pcre, pillar_exact, ipcidr, nodegroup, compound]}
        expr_form: *kinds
        delimiter: {type: string}
        strict: {type: boolean, description: Send nothing if it is unknown whether some minion matches}
        expect: {type: [string, integer], description: 'Send nothing unless the target selects this many, such as 5 or 5-9'}
        subset: {type: integer, minimum: 1}
        batch: {type: [string, integer, 'null'], description: 'Such as 5, 10% or 1,10%,100%'}
        batch_wait: {type: number}
        failhard: {type: boolean}
        max_failures: {type: [string, integer]}
        wait_for_offline: {type: number, description: Seconds to hold the job for minions that are not connected}
        token: {type: string, description: For /run}
        username: {type: string, description: For /run}
        password: {type: string, format: password, description: For /run}
        eauth: {type: string, description: For /run}
