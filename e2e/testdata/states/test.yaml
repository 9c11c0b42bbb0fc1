cases:
  - name: made-up results, and the reaction to watch
    repeats: true
    setup: |
      echo 'base: {"*": [p]}' >/srv/pillar/top.sls
      echo '{a: {n: 1}, s: text, l: [1], b: false}' >/srv/pillar/p.sls
    sls: |
      changed: test.succeed_with_changes
      same:
        test.succeed_without_changes: [comment: fine]
      shown:
        test.show_notification: [text: hello]
      configured:
        test.configurable_test_state: [{changes: false}, {warnings: careful}]
      pillar:
        test.check_pillar: [{integer: 'a:n'}, {string: s}, {listing: [l]}, {dictionary: a}, {boolean: b}, {verbose: true}]
      watcher:
        test.nop: [watch: [{test: changed}, {test: same}]]
    changes:
      changed: {testing: {old: Unchanged, new: Something pretended to change}}
      configured: {}
      watcher: {Requisites with changes: ['test: changed']}
  - name: made-up failures
    sls: |
      a: test.fail_with_changes
      b: test.fail_without_changes
      c:
        test.configurable_test_state: [{changes: false}, {result: false}]
      d:
        test.check_pillar: [present: nothing]
    fails: Pillar key "nothing" is missing.
