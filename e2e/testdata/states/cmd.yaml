cases:
  - name: settings reach the command
    repeats: true
    setup: install -d -o nobody /srv/out
    sls: |
      plain:
        cmd.run:
          - name: echo "$A $(id -un) $(pwd) $(umask)"; echo err >&2; touch made; exit 3
          - cwd: /srv/out
          - runas: nobody
          - umask: '027'
          - env: [{A: 1}]
          - success_retcodes: [3]
          - output_loglevel: quiet
      hidden:
        cmd.run: [{name: echo secret}, {hide_output: true}, {groups: misspelt}]
      merged:
        cmd.run: [{name: echo err >&2}, {redirect_stderr: true}]
      stdin:
        cmd.run: [{name: cat}, {stdin: 'a\nb'}]
      open umask:
        cmd.run: [{name: umask}, {umask: 0}]
      template:
        cmd.run: [{name: "{% raw %}echo {{ 1 + 1 }}{% endraw %}"}, {template: jinja}]
      background:
        cmd.run: [{name: 'true'}, {bg: true}]
    changes:
      plain: {retcode: 0, stdout: 1 nobody /srv/out 0027, stderr: err}
      hidden: {retcode: 0, stdout: '', stderr: ''}
      merged: {retcode: 0, stdout: err, stderr: ''}
      stdin: {retcode: 0, stdout: "a\nb", stderr: ''}
      open umask: {retcode: 0, stdout: '0000', stderr: ''}
      template: {retcode: 0, stdout: '2', stderr: ''}
      background: {retcode: null, stdout: '', stderr: ''}
    check: test "$(stat -c '%U %a' /srv/out/made)" = 'nobody 640'
  - name: waiting states run only after a change
    setup: |
      printf '#!/bin/sh\necho "{{ word }} $*" >>/srv/log\n' >/srv/salt/note.sh
    sls: |
      first:
        cmd.run: [{name: touch /srv/first}, {creates: /srv/first}]
      echo wait >>/srv/log:
        cmd.wait: [watch: [cmd: first]]
      echo watch >>/srv/log:
        cmd.watch: [watch: [cmd: first]]
      echo never >>/srv/log:
        cmd.wait: []
      note a b:
        cmd.wait_script:
          - source: salt://note.sh
          - template: jinja
          - defaults: {word: default}
          - context: {word: script}
          - watch: [cmd: first]
    check: test "$(echo $(cat /srv/log))" = 'wait watch script a b'
  - name: a stateful script, and its test_name
    setup: |
      cat >/srv/salt/once.sh <<'END'
      #!/bin/sh
      test -e /srv/done && exit
      test "$1" = test || touch /srv/done
      echo working; echo "changed=yes comment='made it' mode=$1"
      END
    sls: |
      once:
        cmd.script:
          - name: once real
          - source: salt://once.sh
          - stateful: [test_name: once test]
    changes:
      once: {changed: 'yes', mode: real, retcode: 0, stdout: working, stderr: ''}
  - name: ignore_timeout
    repeats: true
    sls: |
      sleep 9:
        cmd.run: [{timeout: 0.1}, {ignore_timeout: true}]
  - name: a timeout fails
    sls: |
      sleep 9:
        cmd.run: [timeout: 0.1]
    fails: Command "sleep 9" run
  - name: a missing script fails
    sls: |
      salt://none.sh: cmd.script
    fails: Unable to cache script salt://none.sh from saltenv 'base'
  - name: a missing cwd fails
    sls: |
      touch /srv/ran:
        cmd.run: [cwd: /srv/none]
    fails: Desired working directory "/srv/none" is not available
  - name: stateful output must give a verdict
    sls: |
      echo some words:
        cmd.run: [stateful: true]
    fails: Failed parsing script output
