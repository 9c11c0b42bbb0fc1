cases:
  - name: both syntaxes
    repeats: true
    sls: |
      named:
        module.run: [{name: test.echo}, {text: hi}]
      rest:
        module.run: [{name: grains.item}, {args: [kernel]}]
      unknown:
        module.run: [{name: file.basename}, {path: /a/b}, {unknown: 1}]
      no shell:
        module.run: [{name: cmd.run}, {cmd: echo a | cat}]
      keywords:
        module.run: [{name: cmd.run}, {cmd: echo a | cat}, {python_shell: true}, {kwargs: {ignored: 1}}]
      keys:
        module.run:
          - test.echo: [one]
          - test.echo:again: [text: two]
          - test.true: []
      waits:
        module.wait: [{name: test.true}, {watch: [module: keys]}]
      watches:
        module.watch: [{test.echo: [seen]}, {watch: [module: keys]}]
      idle:
        module.wait: [name: test.false]
    changes:
      named: {ret: hi}
      rest: {ret: {kernel: Linux}}
      no shell: {ret: a | cat}
      keywords: {ret: a}
      keys: {test.echo: one, 'test.echo:again': two, test.true: true}
      waits: {ret: true}
      watches: {test.echo: seen}
      idle: {}
  - name: m_name stands for name
    repeats: true
    sls: |
      file.join:
        module.run: [args: [/a, b]]
      group.info:
        module.run: [m_name: no-such-group]
    changes:
      file.join: {ret: /a/b}
      group.info: {ret: {}}
  - name: False, a retcode and a missing argument fail
    sls: |
      test.false: module.run
      test.echo: module.run
      retcode:
        module.run: [cmd.run_all: ['false']]
      nothing.here: module.run
    fails: 'The following arguments are missing: text'
  - name: returner is refused
    differs: Brine has no returners
    sls: |
      test.true:
        module.run: [returner: syslog]
    fails: returner
