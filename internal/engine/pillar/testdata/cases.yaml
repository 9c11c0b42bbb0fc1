# Each case is compiled for web1, whose role grain is front. The base environment is the folder p.
# It has want (the pillar, keys in order), fails (a part of the brief error) or refused (at start).
# No brief error may hold the word s3cret.

no folder: {want: '{}'}
blank top: {files: {p/top.sls: ''}, want: '{}'}
every type of target:
  config: 'nodegroups: {g: [web1, gone]}'
  files:
    p/top.sls: |
      base:
        web1,db1: [match: list, a]
        'w.b\d': [match: pcre, b]
        'role:fr.*': [match: grain_pcre, c]
        10.0.0.0/24: [match: ipcidr, d]
        g: [match: nodegroup, e]
        'N@g and not G@role:front': [ghost]
        'a:1': [match: pillar, ghost]
    p/a.sls: 'a: 1'
    p/b.sls: 'b: 1'
    p/c.sls: 'c: 1'
    p/d.sls: 'd: 1'
    p/e/init.sls: 'e: 1'
  want: '{a: 1, b: 1, c: 1, d: 1, e: 1}'
order and repeated names:
  files:
    p/top.sls: "base: {'*': [order: 2, a, b], 'w*': [order: '1', b], web1: [c]}"
    p/a.sls: 'v: a'
    p/b.sls: '{v: b, b: 1}'
    p/c.sls: '{c: 1, v: c}'
  want: '{c: 1, v: a, b: 1}'
included tops replace a target:
  files:
    p/top.sls: "{include: ['tops.*'], base: {'*': [ghost]}}"
    p/tops/one.sls: "{include: [top], base: {'*': [a]}}"
    p/a.sls: 'a: 1'
  want: 'a: 1'
another name for the top:
  config: 'state_top: salt://t.sls'
  files: {p/t.sls: "base: {'*': [a]}", p/a.sls: 'a: 1'}
  want: 'a: 1'
ignore_missing and empty files:
  files: {p/top.sls: "base: {'*': [ignore_missing: true, ghost, 'no.*', a, b]}", p/a.sls: '', p/b.sls: '# nothing'}
  want: '{}'
marks and line ends:
  files: {p/top.sls: "\ufeffbase:\r\n  '*':\r\n    - a", p/a.sls: "\ufeff#!yaml\r\na: |\r\n  x\r\nb: 1"}
  want: '{a: "x\n", b: 1}'

recursive merge:
  files: &two
    p/top.sls: "base: {'*': [a, b]}"
    p/a.sls: '{m: {x: 1, l: [1, 2]}, s: {k: v}}'
    p/b.sls: '{s: flat, m: {z: 2, l: [2, 3]}}'
  want: '{m: {x: 1, l: [2, 3], z: 2}, s: flat}'
merged lists: {config: 'pillar_merge_lists: true', files: *two, want: '{m: {x: 1, l: [1, 2, 3], z: 2}, s: flat}'}
overwrite: {config: 'pillar_source_merging_strategy: overwrite', files: *two, want: '{m: {z: 2, l: [2, 3]}, s: flat}'}
override: {files: *two, override: {m: {x: 9}}, want: '{m: {x: 9, l: [2, 3], z: 2}, s: flat}'}
inline pillar of a master is only seen:
  config: 'pillar: {k: v}'
  files: {p/top.sls: "base: {'I@k:v': [a]}", p/a.sls: 'a: 1'}
  want: 'a: 1'
inline pillar is merged on request: {config: '{pillar: {m: {i: 0, x: 0}}, ssh_merge_pillar: true}', files: *two, want: '{m: {i: 0, x: 1, l: [2, 3], z: 2}, s: flat}'}

includes yield to their file:
  files: &including
    p/top.sls: "base: {'*': [main]}"
    p/main.sls: '{v: main, include: [a, b]}'
    p/a.sls: '{a: 1, v: a}'
    p/b.sls: '{v: b, include: [main]}'
  want: '{a: 1, v: main}'
includes override their file: {config: 'pillar_includes_override_sls: true', files: {<<: *including, p/b.sls: 'v: b'}, want: '{v: b, a: 1}'}
relative includes:
  files:
    p/top.sls: "base: {'*': [app.sub]}"
    p/app/sub/init.sls: "include: [.near, ..up, .far, '.d.*']"
    p/app/sub/near.sls: 'near: 1'
    p/near.sls: 'wrong: 1'
    p/app/up.sls: 'up: 1'
    p/far.sls: 'far: 1'
    p/app/sub/d/x.sls: 'x: 1'
  want: '{near: 1, up: 1, far: 1, x: 1}'
one file under two keys:
  files:
    p/top.sls: "base: {'*': [main, later]}"
    p/main.sls: '{include: [a: {key: "x:y"}, a: {key: z}], z: {own: 1}}'
    p/a.sls: 'a: 1'
    p/later.sls: 'x: {y: {b: 2}}'
  want: '{x: {y: {a: 1, b: 2}}, z: {a: 1, own: 1}}'

all environments:
  config: &envs "pillar_roots: {dev: [@ROOT@/d], base: [@ROOT@/p, @ROOT@/q]}\n"
  files: &envfiles
    p/top.sls: "base: {'*': [a]}"
    q/a.sls: '{from: base, base: 1}'
    d/top.sls: "dev: {'*': [a]}"
    d/a.sls: 'from: dev'
  want: '{from: dev, base: 1}'
a pillarenv: {config: *envs, files: *envfiles, pillarenv: dev, want: 'from: dev'}
an unknown pillarenv: {config: *envs, files: *envfiles, pillarenv: qa, want: '{}'}
pillarenv from saltenv: {config: '{pillar_roots: {base: [@ROOT@/p], dev: [@ROOT@/d]}, pillarenv_from_saltenv: true}', files: *envfiles, saltenv: dev, want: 'from: dev'}
strategy none: {config: '{pillar_roots: {base: [@ROOT@/p, @ROOT@/q], dev: [@ROOT@/d]}, pillar_source_merging_strategy: none}', files: *envfiles, want: '{from: base, base: 1}'}
any environment:
  config: &any 'pillar_roots: {__env__: [@ROOT@/e/__env__]}'
  files: {e/qa/top.sls: "qa: {'*': [a]}", e/qa/a.sls: 'a: qa'}
  pillarenv: qa
  want: 'a: qa'
an environment is no path: {config: *any, pillarenv: ../p, fails: cannot be the name of an environment}
an environment is no option: {pillarenv: --help, fails: cannot be the name of an environment}

templates:
  files:
    p/top.sls: "{{ saltenv }}: {'{{ grains.id }}': [a, b]}"
    p/a.sls: '{include: [c: {defaults: {who: ann}}], a: 1}'
    p/c.sls: 'who: {{ who }} in {{ sls }}'
    p/b.sls: "sees: {{ [pillar.keys() | list, salt['pillar.get']('a', 'no'), salt['pillar.items'](), salt['match.pillar']('o:1')] }}"
  override: {o: 1}
  want: '{o: 1, who: ann in c, a: 1, sees: [[o], "no", {o: 1}, true]}'
a template cannot change what it sees:
  files: {p/top.sls: "base: {'*': [a, b]}", p/a.sls: "{% do pillar.o.append(2) %}", p/b.sls: 'b: {{ pillar.o }}'}
  override: {o: [1]}
  want: '{o: [1], b: [1]}'
a failing template:
  files: {p/top.sls: "base: {'*': [a]}", p/a.sls: "a: s3cret\nb: {{ ghost.x }}"}
  fails: a.sls:2

a malformed target:
  files: {p/top.sls: "base:\n  '*': [a]\n  'I@a:* and or': [a]", p/a.sls: 'a: s3cret'}
  fails: "top.sls:3: target 'I@a:* and or': column"
an undefined nodegroup: {files: {p/top.sls: "base:\n  N@ghost: [a]"}, fails: "top.sls:2: target 'N@ghost'"}
an unknown type: {files: {p/top.sls: "base:\n  a: [match: grian, a]"}, fails: is not a target type}
a missing file: {files: {p/top.sls: "base:\n  db: [a]\n  '*':\n    - a"}, fails: "top.sls:4: SLS 'a' is not available in environment 'base'"}
a glob that matches nothing: {files: {p/top.sls: "base: {'*': ['a.*']}"}, fails: "SLS 'a.*' is not available"}
a missing include: {files: {p/top.sls: "base: {'*': [a]}", p/a.sls: "k: s3cret\ninclude:\n  - ghost"}, fails: "a.sls:3: an included SLS is not available"}
a missing top: {files: {p/top.sls: 'include: [ghost]'}, fails: "top.sls:1: SLS 'ghost'"}
a name is no path: {files: {p/top.sls: "base: {'*': [../out]}", out.sls: 'a: 1'}, fails: is not available}
a missing environment: {files: {p/top.sls: "qa: {'*': [a]}"}, fails: "there is no pillar environment 'qa'"}
bad YAML: {config: *envs, files: {<<: *envfiles, d/a.sls: "a: s3cret\n b: 1"}, fails: "environment 'dev': a.sls, line 2"}
not a map: {files: {p/top.sls: "base: {'*': [a]}", p/a.sls: s3cret}, fails: "a.sls: SLS 'a' does not render to a dictionary"}
an include that is no list: {files: {p/top.sls: "base: {'*': [a]}", p/a.sls: 'include: b'}, fails: 'a.sls:1: include: got str'}
a message that cannot be decrypted:
  config: "decrypt_pillar: ['no:such', 'a:b': gpg]"
  files: {p/top.sls: "base: {'*': [a]}", p/a.sls: 'a: {b: "-----BEGIN PGP MESSAGE----- s3cret"}'}
  fails: "decrypt_pillar: key 'a:b'"
another decrypter: {config: 'decrypt_pillar: {a: nacl}', refused: must be gpg}

external pillars come in order:
  config: |
    exclude_ext_pillar: [broken]
    ext_pillar:
      - cmd_json: "echo '{\"v\": \"json\", \"j\": \"$HOME\"}'"
      - broken: x
      - cmd_yaml: {command: "echo 'v: x' | tr x z; echo noise >&2"}
      - echo: [1, 2]
  files: &one {p/top.sls: "base: {'*': [a]}", p/a.sls: 'v: sls'}
  want: '{v: z, j: $HOME, before: [v, j], args: [1, 2], kwargs: {}}'
external pillars first:
  config: |
    ext_pillar_first: true
    ext_pillar: [cmd_yaml: "echo '{v: ext, k: 1}'"]
  files: {<<: *one, p/top.sls: "base: {'I@k:1': [a]}"}
  want: '{v: sls, k: 1}'
arguments by name: {config: 'ext_pillar: [echo: {a: 1}]', want: '{before: [], args: [], kwargs: {a: 1}}'}
a failing custom pillar: {config: 'ext_pillar: [broken: x]', fails: 'ext_pillar broken: it failed'}
an unknown external pillar: {config: 'ext_pillar: [ghost: x]', fails: 'ext_pillar ghost: it is not built in'}
a failing command: {config: 'ext_pillar: [cmd_yaml: "echo s3cret >&2; exit 3"]', fails: exited with code 3}
output that is not JSON: {config: 'ext_pillar: [cmd_json: echo s3cret]', fails: is not JSON}
output that is no map: {config: 'ext_pillar: [cmd_yaml: echo s3cret]', fails: want a map}
a slow command: {config: '{pillar_cmd_timeout: 1, ext_pillar: [cmd_json: sleep 60]}', fails: timed out}
a bare name: {config: 'ext_pillar: [nodegroups]', refused: 'ext_pillar: got an item of type str'}
a misspelt option: {config: 'ext_pillar: [file_tree: {root_dri: /x}]', refused: 'file_tree: unknown argument "root_dri"'}

nodegroups come last:
  config: |
    ext_pillar_first: true
    ext_pillar: [nodegroups: {pillar_name: in}, cmd_yaml: "echo 'k: 1'"]
    nodegroups:
      listed: [web1, gone]
      spaced: L@db1, web1
      ors: [db1, or, web1]
      single: ['L@web1,db1']
      grain: G@role:front
      pillar: I@v:sls and I@k:1
      other: db*
      broken: web1 and
      cycle: N@cycle
  files: *one
  want: '{k: 1, v: sls, in: [listed, spaced, ors, single, grain, pillar]}'
no nodegroups: {config: "ext_pillar:\n  - nodegroups:", want: 'nodegroups: []'}

a file tree:
  config: |
    nodegroups: {g: web1, h: db1}
    ext_pillar: [file_tree: {root_dir: @ROOT@/t, keep_newline: ['keys/*']}]
  files:
    t/nodegroups/g/keys/a: "a\n"
    t/nodegroups/g/v: group
    t/nodegroups/h/no: x
    t/nodegroups/undefined/no: x
    t/hosts/web1/keys/b: "b\n"
    t/hosts/web1/v: "{{ host }}\n"
    t/hosts/db1/no: x
  want: '{keys: {a: "a\n", b: "b\n"}, v: "{{ host }}"}'
a file tree of templates:
  config: 'ext_pillar: [file_tree: {root_dir: t, template: true}]'
  pillarenv: base
  files: {p/t/hosts/web1/a: "#!yaml\nk: 1", p/t/hosts/web1/b: "#!/bin/sh\n"}
  want: '{a: {k: 1}, b: "#!/bin/sh"}'
a file tree that is not there: {config: 'ext_pillar: [file_tree: {root_dir: @ROOT@/t}]', fails: no such file}
