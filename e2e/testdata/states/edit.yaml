setup: |
  mkdir /srv/e; cd /srv/e
  for f in a b c d e f g h i; do printf '# settings\nport = 22\nlevel = info\n#debug = yes\n  indented = 1\nlast\n' > $f; done
cases:
  - name: replace
    setup: cd /srv/e; chmod 640 a; ln -s g link; printf 'one\r\ntwo' > h
    sls: |
      groups:
        file.replace: [name: /srv/e/a, pattern: '^(PORT) = (?P<n>\d+)$', repl: '\1: \g<n>0', flags: [IGNORECASE, MULTILINE]]
      appended:
        file.replace: [name: /srv/e/b, pattern: '^user = .*', repl: user = app, append_if_not_found: True, backup: .old]
      prepended:
        file.replace: [name: /srv/e/c, pattern: ^nothing, repl: x, prepend_if_not_found: True, not_found_content: top, backup: False]
      literal:
        file.replace: [name: /srv/e/d, pattern: info, repl: 'C:\1', backslash_literal: True, show_changes: False]
      number:
        file.replace: [name: /srv/e/e, pattern: '22', repl: 80]
      spanning:
        file.replace: [name: /srv/e/f, pattern: 'port.*?yes\n', repl: '', flags: DOTALL, bufsize: file]
      linked:
        file.replace: [name: /srv/e/link, pattern: last, repl: final]
      dos:
        file.replace: [name: /srv/e/h, pattern: two, repl: three]
      missing:
        file.replace: [name: /srv/e/missing, pattern: a, repl: b, ignore_if_missing: True]
    changes: {literal: {diff: true}, dos: {diff: "--- \n+++ \n@@ -1,2 +1,2 @@\n one\r\n-two+three"}}
    check: cd /srv/e; grep -qx 'port. 220' a; test "$(stat -c %a a a.bak | uniq)" = 640; test -L link; grep -q last link.bak

  - name: bytes that are not UTF-8 stay
    setup: printf 'caf\351 = 1\r\nport = 22\r\n' | tee /srv/e/a /srv/e/b /srv/e/c > /srv/e/d
    sls: |
      a: {file.replace: [name: /srv/e/a, pattern: '22', repl: '80']}
      b: {file.line: [name: /srv/e/b, mode: replace, match: '22$', content: port = 80]}
      c: {file.keyvalue: [name: /srv/e/c, key: port, value: 80, separator: ' = ']}
      d: {file.comment: [name: /srv/e/d, regex: '^port = 22$']}
    check: |
      for f in a b c; do printf 'caf\351 = 1\r\nport = 80\r\n' | cmp - /srv/e/$f; done
      printf 'caf\351 = 1\r\n#port = 22\r\n' | cmp - /srv/e/d
    differs: Salt fails on them, and replace leaves the file empty

  - name: a binary file is refused
    setup: printf 'a\0b' > /srv/e/a
    sls: '/srv/e/a: {file.replace: [pattern: a, repl: b]}'
    fails: binary file

  - name: a backup follows no link
    setup: ln -s /srv/e/b /srv/e/a.bak
    sls: '/srv/e/a: {file.blockreplace: [content: x, append_if_not_found: True]}'
    check: cd /srv/e; test ! -L a.bak; cmp a.bak c
    differs: Salt writes through the link

  - name: parallel edits of one file all land
    sls: |
      {% for i in range(20) %}
      line{{ i }}: {file.append: [name: /srv/e/a, text: line {{ i }}, parallel: True]}
      {% endfor %}
    check: test "$(grep -c '^line' /srv/e/a)" = 20
    differs: the order is not fixed

  - name: append and prepend
    setup: |
      echo 'from {{ who }}' > /srv/salt/one; printf 'two\nlines\n' > /srv/salt/two; printf open > /srv/e/b
    sls: |
      loose: {file.append: [name: /srv/e/a, text: ['port   = 22', 'indented=1', 'a: b', 7]]}
      open: {file.append: [name: /srv/e/b, text: "one\n\ntwo\n"]}
      new: {file.append: [name: /srv/e/new/deep/file, text: first, makedirs: True]}
      exact: {file.append: [name: /srv/e/c, text: ['port  = 22', level], ignore_whitespace: False]}
      sources: {file.append: [name: /srv/e/d, sources: ['salt://one', 'salt://two'], defaults: {who: x}, context: {who: y}]}
      top: {file.prepend: [name: /srv/e/e, text: [last, first, second]]}
      header: {file.prepend: [name: /srv/e/f, text: last, header: True]}
      source: {file.prepend: [name: /srv/e/fresh, source: 'salt://two']}
    check: cd /srv/e; test "$(tail -3 d | xargs)" = 'from y two lines'; test "$(head -2 e | xargs)" = 'first second'; test "$(head -1 f)" = last

  - name: append needs its folder
    sls: '/srv/e/no/file: {file.append: [text: x]}'
    fails: folder does not exist

  - name: comment and uncomment
    setup: printf '; a = 1\n;;b = 2\nc = 3\n' | tee /srv/e/c > /srv/e/d
    sls: |
      a: {file.comment: [name: /srv/e/a, regex: ^(port|level) =]}
      b: {file.uncomment: [name: /srv/e/b, regex: ^debug = yes$, backup: False]}
      c: {file.uncomment: [name: /srv/e/c, regex: a =, char: ;]}
      d: {file.comment: [name: /srv/e/d, regex: c =, char: ;, backup: .was]}
      done: {file.comment: [name: /srv/e/e, regex: ^debug]}
      undone: {file.uncomment: [name: /srv/e/e, regex: indented]}
      absent: {file.comment: [name: /srv/e/e, regex: ghost, ignore_missing: True]}
    check: cd /srv/e; grep -qx '#port = 22' a; grep -qx 'debug = yes' b; grep -qx ' a = 1' c; grep -qx ';c = 3' d

  - name: comment needs a match
    sls: '/srv/e/a: {file.comment: [regex: ghost]}'
    fails: Pattern not found

  - name: line
    sls: |
      after: {file.line: [name: /srv/e/a, mode: ensure, after: ^level, content: user = app]}
      before: {file.line: [name: /srv/e/b, mode: ensure, before: ^level, content: user = app, show_changes: False]}
      between: {file.line: [name: /srv/e/c, mode: ensure, after: ^port, before: debug, content: level = warn]}
      replace: {file.line: [name: /srv/e/d, mode: Replace, match: indented, content: indented = 2]}
      delete: {file.line: [name: /srv/e/e, mode: delete, content: last]}
      flush: {file.line: [name: /srv/e/f, mode: insert, after: indented, content: flush, indent: False]}
      start: {file.line: [name: /srv/e/g, mode: insert, location: start, content: top]}
      final: {file.line: [name: /srv/e/h, mode: insert, after: last, content: "one\ntwo"]}
      none: {file.line: [name: /srv/e/i, mode: replace, match: ghost, content: x]}
    check: cd /srv/e; grep -qx '  indented = 2' d; grep -qx 'level = warn' c; ! grep -q last e

  - name: line makes a file, and ends one
    sls: |
      new: {file.line: [name: /srv/e/new, mode: insert, location: start, content: x, create: True, user: nobody, file_mode: 600]}
      end: {file.line: [name: /srv/e/a, mode: insert, location: end, content: end, backup: True]}
      mode: {file.line: [name: /srv/e/b, mode: delete, match: ghost, file_mode: 600]}
    changes: {mode: {mode: '0600'}}
    check: cd /srv/e; test "$(stat -c %U%a new)" = nobody600; cmp a.2* c; echo end | cat c - | cmp - a
    differs: Salt fails test mode for a new file, puts a blank line before the last, and hides a change of mode

  - name: line needs one anchor
    sls: '/srv/e/a: {file.line: [mode: ensure, after: " = ", content: x]}'
    fails: more than expected

  - name: blockreplace
    setup: |
      printf 'head\r\n  # BEGIN x\r\nold\r\n  # END x\r\ntail\r\n' | tee /srv/e/a > /srv/e/f
      printf 'n = {{ n }}\n' > /srv/salt/block
    sls: |
      {% set markers = "marker_start: '# BEGIN', marker_end: '# END'" %}
      dos: {file.blockreplace: [name: /srv/e/a, {{ markers }}, content: "one\ntwo"]}
      top: {file.blockreplace: [name: /srv/e/b, content: "x\n", prepend_if_not_found: True, append_newline: True, backup: False]}
      before: {file.blockreplace: [name: /srv/e/c, {{ markers }}, insert_before_match: ^level, show_changes: False]}
      after: {file.blockreplace: [name: /srv/e/d, {{ markers }}, insert_after_match: ^level, source: 'salt://block', context: {n: 1}]}
      joined: {file.blockreplace: [name: /srv/e/f, {{ markers }}, content: x, append_newline: False]}
    check: |
      printf 'head\r\n  # BEGIN x\r\none\r\ntwo\r\n# END x\r\ntail\r\n' | cmp - /srv/e/a; grep -qx 'n = 1' /srv/e/d

  - name: blockreplace takes its own accumulators
    sls: |
      one: {file.accumulated: [filename: /srv/e/a, text: [a, b], require_in: [file: first]]}
      two: {file.accumulated: [filename: /srv/e/a, text: c, require_in: [file: second]]}
      first: {file.blockreplace: [name: /srv/e/a, marker_start: <1, marker_end: 1>, content: own, append_if_not_found: True]}
      second: {file.blockreplace: [name: /srv/e/a, marker_start: <2, marker_end: 2>, append_if_not_found: True]}
    check: test "$(tail -8 /srv/e/a | xargs)" = '<1 own a b 1> <2 c 2>'

  - name: an open block is left alone
    setup: echo '#-- start managed zone --' > /srv/e/a
    sls: '/srv/e/a: {file.blockreplace: [content: x, append_if_not_found: True]}'
    fails: nterminated

  - name: keyvalue
    setup: for f in a b c d e f; do printf '#Port 22\nPort 23\nport 24\nUsePAM Yes\nPort 25\n' > /srv/e/$f; done
    sls: |
      first: {file.keyvalue: [name: /srv/e/a, key: Port, value: 2222, separator: ' ', uncomment: '# ']}
      all: {file.keyvalue: [name: /srv/e/b, key: port, value: '1', separator: ' ', count: -1, key_ignore_case: True, uncomment: '#']}
      none: {file.keyvalue: [name: /srv/e/c, key: Port, value: x, separator: ' ', count: 0]}
      top: {file.keyvalue: [name: /srv/e/d, key_values: {A: 1, B: true, UsePAM: 'yes'}, separator: ' ', prepend_if_not_found: True, value_ignore_case: True]}
      hidden: {file.keyvalue: [name: /srv/e/e, key: new, value: secret, append_if_not_found: True, show_changes: False]}
      missing: {file.keyvalue: [name: /srv/e/missing, key: a, value: b, ignore_if_missing: True]}
    changes: {first: {diff: "- #Port 22\n+ Port 2222 (from int type)\n- Port 23\n- Port 25\n"}}
    check: test "$(xargs < /srv/e/c)" = '#Port 22 port 24 UsePAM Yes'

  - name: a value adds no line
    sls: '/srv/e/a: {file.keyvalue: [key: a, value: "1\nb=2", append_if_not_found: True]}'
    fails: single line
    differs: Salt adds the line, on every run
