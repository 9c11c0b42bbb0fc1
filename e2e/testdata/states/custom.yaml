needs: [python3]
setup: |
  mkdir -p /srv/salt/_states /srv/salt/_modules /opt/custom
  cat >/srv/salt/_modules/words.py <<'END'
  def shout(text):
      return text.upper()
  END
  cat >/srv/salt/_states/note.py <<'END'
  import os

  def _result(name, changes):
      return {'name': name, 'result': None if changes and __opts__['test'] else True, 'changes': changes, 'comment': ''}

  def mod_init(low):
      __context__['note.first'] = low['__id__']
      __context__['note.starts'] = __context__.get('note.starts', 0) + 1
      return True

  def written(name, text='hello'):
      if os.path.exists(name):
          return _result(name, {})
      if not __opts__['test']:
          with open(name, 'w') as file:
              file.write(__salt__['words.shout'](text))
      return _result(name, {'text': text})

  def seen(name):
      return _result(name, {
          'env': __env__, 'id': __low__['__id__'], 'sls': __low__['__sls__'], 'port': __pillar__.get('port'),
          'kernel': __grains__['kernel'], 'first': __context__['note.first'], 'starts': __context__['note.starts']})

  def managed(name, text):
      return __states__['file.managed'](name, contents=text, mode='0640')

  def relayed(name):
      return __states__['note.written'](name, text='relayed')

  def tried(name):
      before, __opts__['test'] = __opts__['test'], True
      try:
          trial = __states__['cmd.run']('touch ' + name)
      finally:
          __opts__['test'] = before
      return dict(_result(name, {}), result=trial['result'] is None)

  def broken(name):
      raise ValueError('no such note')

  def mod_watch(name, sfun=None, **kwargs):
      if not __opts__['test']:
          open(name + '.seen', 'w').close()
      return _result(name, {'reacted': sfun})
  END
  salt-call --local saltutil.sync_all
cases:
  - name: a custom state heeds test mode and calls a custom module
    sls: |
      /opt/custom/a: {note.written: [text: quiet]}
    changes: {/opt/custom/a: {text: quiet}}
    check: grep -qx QUIET /opt/custom/a
  - name: it sees its state and keeps a context for the run
    setup: |
      echo "base: {'*': [port]}" >/srv/pillar/top.sls
      echo 'port: 80' >/srv/pillar/port.sls
    sls: |
      one: note.seen
      between: test.nop
      two: note.seen
    changes:
      two: {env: base, id: two, sls: case, port: 80, kernel: Linux, first: one, starts: 1}
    repeats: true
  - name: it calls built-in and custom states
    sls: |
      /opt/custom/a: {note.managed: [text: built in]}
      /opt/custom/b: note.relayed
    check: |
      test "$(stat -c %a /opt/custom/a)" = 640
      grep -qx RELAYED /opt/custom/b
  - name: it tries a state out in test mode
    sls: |
      /opt/custom/a: note.tried
    unchanged: true
    differs: in Salt each module has its own __opts__, so the command runs
  - name: mod_watch reacts
    setup: touch /opt/custom/b
    sls: |
      /opt/custom/a: note.written
      /opt/custom/b: {note.written: [watch: [note: /opt/custom/a]]}
    changes: {/opt/custom/b: {reacted: written}}
    check: test -e /opt/custom/b.seen
  - name: a umask holds for its own state only
    sls: |
      /opt/custom/a: {note.written: [umask: '077']}
      /opt/custom/b: note.written
    check: test "$(stat -c %a /opt/custom/a /opt/custom/b | xargs)" = '600 644'
  - name: it replaces a built-in function
    setup: |
      cat >/srv/salt/_states/test.py <<'END'
      def nop(name):
          return {'name': name, 'result': False, 'changes': {}, 'comment': 'our own nop'}
      END
      salt-call --local saltutil.sync_states
    sls: |
      a: test.nop
    fails: our own nop
  - name: an exception fails the state
    sls: |
      a: note.broken
    fails: no such note
  - name: an unknown argument fails the state
    sls: |
      /opt/custom/a: {note.written: [txet: x]}
    fails: txet
    differs: Salt ends the whole run
  - name: an executable is told of test mode
    setup: |
      cat >/srv/salt/_states/flag <<'END'
      #!/bin/sh
      [ -n "$1" ] || exec echo '["raised"]'
      [ ! -e "$BRINE_ARG_name" ] || exec echo '{"name": "", "result": true, "changes": {}, "comment": ""}'
      [ "$BRINE_TEST" = true ] && result=null || { result=true; touch "$BRINE_ARG_name"; }
      echo '{"name": "", "result": '$result', "changes": {"raised": true}, "comment": ""}'
      END
      salt-call --local saltutil.sync_states
    sls: |
      /opt/custom/a: flag.raised
    check: test -e /opt/custom/a
    differs: Salt has no executable states
  - name: py renders the SLS, the pillar and a template
    setup: |
      echo "base: {'*': [port]}" >/srv/pillar/top.sls
      printf '#!py\ndef run():\n    return {"port": 40 * 2}\n' >/srv/pillar/port.sls
      printf 'def run():\n    return "%%s %%s %%s\\n" %% (context["word"], __pillar__["port"], __env__)\n' >/srv/salt/page.py
    sls: |
      #!py
      def run():
          arguments = {'source': 'salt://page.py', 'template': 'py', 'context': {'word': __salt__['words.shout'](__sls__)}}
          return {'/opt/custom/a': {'file.managed': [{key: value} for key, value in arguments.items()]}}
    check: grep -qx 'CASE 80 base' /opt/custom/a
