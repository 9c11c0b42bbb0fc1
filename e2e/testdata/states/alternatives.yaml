needs: [update-alternatives]
ignore: [/var/log/*]
setup: |
  mkdir -p /opt/tools; touch /opt/tools/a /opt/tools/ab /opt/tools/b
  update-alternatives --install /usr/bin/tool tool /opt/tools/ab 10
cases:
  - name: install
    sls: |
      tool: {alternatives.install: [link: /usr/bin/tool, path: /opt/tools/b, priority: 20]}
    changes: {tool: {name: tool, link: /usr/bin/tool, path: /opt/tools/b, priority: 20}}
    check: test "$(readlink -f /usr/bin/tool)" = /opt/tools/b
  - name: install and set a path that starts like another
    sls: |
      add: {alternatives.install: [name: tool, link: /usr/bin/tool, path: /opt/tools/a, priority: 5]}
      choose: {alternatives.set: [name: tool, path: /opt/tools/a]}
    changes: {choose: {path: /opt/tools/a}}
    check: test "$(readlink -f /usr/bin/tool)" = /opt/tools/a
    differs: Salt takes the longer path for it
  - name: auto
    setup: update-alternatives --install /usr/bin/tool tool /opt/tools/b 5; update-alternatives --set tool /opt/tools/b
    sls: |
      tool: alternatives.auto
    check: test "$(readlink -f /usr/bin/tool)" = /opt/tools/ab
  - name: remove
    setup: update-alternatives --install /usr/bin/tool tool /opt/tools/b 20
    sls: |
      tool: {alternatives.remove: [path: /opt/tools/b]}
    changes: {tool: {path: /opt/tools/ab}}
  - name: remove the last
    sls: |
      tool: {alternatives.remove: [path: /opt/tools/ab]}
    check: test ! -L /usr/bin/tool
    differs: Salt reports no change, and fails on the next run
  - name: a path that does not exist
    sls: |
      tool: {alternatives.install: [link: /usr/bin/tool, path: /opt/tools/none, priority: 20]}
    fails: doesn't exist
