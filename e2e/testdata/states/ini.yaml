setup: |
  mkdir /srv/e
  for f in a b c d e f; do printf 'top = 1\n\n[main]\n# note\nport = 22\n#level = info\nuser = app\n\n[other]\nkey = value\n' > /srv/e/$f; done
cases:
  - name: options and sections
    sls: |
      set: {ini.options_present: [name: /srv/e/a, sections: {top: 2, main: {port: 80, level: warn, user: app, on_off: True}, new: {a: 1}}]}
      strict: {ini.options_present: [name: /srv/e/b, sections: {main: {port: 22}}, strict: True]}
      fresh: {ini.options_present: [name: /srv/e/fresh, sections: {s: {k: v}}, separator: ':']}
      unset: {ini.options_absent: [name: /srv/e/c, sections: {main: [port, ghost]}]}
      add: {ini.sections_present: [name: /srv/e/d, sections: [main, empty]]}
      remove: {ini.sections_absent: [name: /srv/e/e, sections: [other, ghost]]}
      same: {ini.options_present: [name: /srv/e/f, sections: {main: {port: 22}}]}
    changes:
      strict: {top: {before: '1', after: null}, main: {user: {before: app, after: null}}}
      unset: {main: {port: '22'}}
      remove: {other: {key: value}}
    check: grep -qx 'level = warn' /srv/e/a; ! grep -q '#level' /srv/e/a

  - name: the rest of the file stays
    setup: printf '[a]\r\n\tx=1\r\n\text=one\r\n\text=two\r\n\r\n\r\n[b]\r\nbare' > /srv/e/a
    sls: '/srv/e/a: {ini.options_present: [sections: {a: {x: 2, z: 3}}]}'
    check: printf '[a]\r\n\tx=2\r\n\text=one\r\n\text=two\r\n\tz = 3\r\n\r\n\r\n[b]\r\nbare' | cmp - /srv/e/a
    differs: Salt writes the whole file anew, and drops repeated and indented options

  - name: a value adds no section
    sls: '/srv/e/a: {ini.options_present: [sections: {main: {port: "1\n[admin]"}}]}'
    fails: must be indented
    differs: Salt adds it
