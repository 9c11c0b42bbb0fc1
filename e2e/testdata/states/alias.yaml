setup: |
  printf '# aliases\npostmaster: root\nroot: old # who reads it\ngone: x\n' > /etc/aliases
  printf '#!/bin/sh\necho ran >> /run/newaliases\n' > /usr/local/sbin/newaliases; chmod +x /usr/local/sbin/newaliases
cases:
  - name: present and absent
    sls: |
      root: {alias.present: [target: [a@example.com, b]]}
      new: {alias.present: [target: root]}
      postmaster: {alias.present: [target: root]}
      gone: {alias.absent: []}
      ghost: {alias.absent: []}
    changes: {root: {alias: root}, gone: {alias: gone}}
    check: |
      printf '# aliases\npostmaster: root\nroot: a@example.com, b # who reads it\nnew: root\n' | cmp - /etc/aliases
      test "$(wc -l < /run/newaliases)" = 3

  - name: continuation lines
    setup: "printf 'team: a,\\n\\tb\\nold: c,\\n d\\npipe:\\t\"|tag #1\"' > /etc/aliases"
    sls: |
      team: {alias.present: [target: [a, b]]}
      old: {alias.absent: []}
      pipe: {alias.present: [target: '"|tag #1"']}
    check: "printf 'team: a,\\n\\tb\\npipe:\\t\"|tag #1\"' | cmp - /etc/aliases"
    differs: Salt drops them

  - name: a target adds no line
    sls: 'x: {alias.present: [target: "a\nroot: b"]}'
    fails: single line
    differs: Salt adds it
