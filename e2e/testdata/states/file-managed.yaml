needs: [setfacl, chattr, python3]
setup: |
  mkdir -p /srv/t && cd /srv/t
  echo 'base: {"*": [p]}' > /srv/pillar/top.sls
  printf 'app: {key: "one\\ntwo", more: three, map: {b: [x], a: "1"}}\n' > /srv/pillar/p.sls
  printf 'new\n' > /srv/salt/plain; chmod 751 /srv/salt/plain
  printf 'old\n' > old
cases:
  - name: new files of each kind
    setup: |
      printf '{{ name }} {{ source }} {{ user }} {{ mode }} {{ extra }} {{ a }} {{ b }} {{ pillar.app.more }}\n' > /srv/salt/t.j2
      printf '\0\1' > /srv/salt/bin
    sls: |
      /srv/t/empty: file.managed
      /srv/t/empty640: {file.managed: [mode: 640]}
      /srv/t/text: {file.managed: [contents: hello, user: daemon, group: daemon, mode: '4750']}
      /srv/t/lines: {file.managed: [contents: [a, 1, "b\r\nc"], contents_newline: False]}
      /srv/t/blank: {file.managed: [contents: '']}
      /srv/t/binary: {file.managed: [contents: !!binary /wA=]}
      /srv/t/pillar: {file.managed: [contents_pillar: ['app:key', 'app:more'], mode: 600]}
      /srv/t/grain: {file.managed: [contents_grains: kernel]}
      /srv/t/inline: {file.managed: [contents: '{% raw %}{{ a }}{% endraw %}', template: jinja, context: {a: 1}]}
      /srv/t/latin: {file.managed: [contents: "caf\xe9 \u20ac", encoding: latin-1, encoding_errors: replace]}
      /srv/t/kept: {file.managed: [source: salt://plain, mode: keep]}
      /srv/t/bin: {file.managed: [source: salt://bin, user: 1]}
      /srv/t/first: {file.managed: [source: [salt://ghost, /ghost, salt://plain, salt://bin]]}
      /srv/t/local: {file.managed: [source: 'file:///srv/t/old', source_hash: md5=814fa5ca98406a903e22b43d9b610105]}
      /srv/t/a/b/deep: {file.managed: [source: salt://plain, makedirs: True, mode: 640, group: daemon]}
      /srv/t/not: {file.managed: [source: salt://ghost, create: False]}
      /srv/t/template:
        file.managed: [source: salt://t.j2, template: jinja, user: root, mode: 644, extra: x, defaults: {a: 1, b: 2}, context: {b: 3}]
    changes:
      /srv/t/text: {diff: New file, user: daemon, group: daemon, mode: "4750"}
    check: |
      cd /srv/t
      test "$(cat template)" = '/srv/t/template salt://t.j2 root 0644 x 1 3 three'
      test "$(stat -c '%a %G' text kept a/b | xargs)" = '4750 daemon 751 root 750 daemon'
      test "$(xargs < pillar)" = 'one two three' && cmp first kept && test ! -e not
  - name: files that differ
    setup: |
      cd /srv/t; for f in text source hidden mode kept real; do cp old $f; done
      printf '\0' > binary; printf 'caf\351\n' > latin; ln -s real through; chmod 4755 kept
    sls: |
      /srv/t/text: {file.managed: [contents: new, user: daemon]}
      /srv/t/source: {file.managed: [source: salt://plain, mode: 600]}
      /srv/t/hidden: {file.managed: [contents: secret, show_changes: False]}
      /srv/t/mode: {file.managed: [contents: other, replace: False, mode: 640]}
      /srv/t/kept: {file.managed: [user: daemon]}
      /srv/t/binary: {file.managed: [source: salt://plain]}
      /srv/t/latin: {file.managed: [source: salt://plain]}
      /srv/t/through: {file.managed: [source: salt://plain]}
    changes:
      /srv/t/text: {diff: "--- \n+++ \n@@ -1 +1 @@\n-old\n+new\n", user: daemon}
      /srv/t/hidden: {diff: <show_changes=False>}
      /srv/t/binary: {diff: Replace binary file with text file}
    check: cd /srv/t; test -L through && grep -q new real && grep -q old mode && test -u kept
  - name: templates can be obfuscated
    config: {obfuscate_templates: true}
    sls: '/srv/t/old: {file.managed: [contents: secret]}'
    changes: {/srv/t/old: {diff: <Obfuscated Template>}}
  - name: a link is replaced
    setup: ln -s old /srv/t/link
    sls: '/srv/t/link: {file.managed: [source: salt://plain, follow_symlinks: False]}'
    check: cd /srv/t; test ! -L link && grep -q old old
    differs: Salt's test mode diffs the link's target
  - name: an ACL outlasts new content, and a backup is private
    setup: chmod 640 /srv/t/old; setfacl -m u:daemon:r /srv/t/old; setfacl -d -m u:bin:r /srv/t; touch /srv/t/bare; setfacl -b /srv/t/bare
    sls: |
      /srv/t/old: {file.managed: [contents: new, backup: minion]}
      /srv/t/bare: {file.managed: [contents: new]}
    check: |
      test "$(getfacl -cp /srv/t/old | xargs)" = 'user::rw- user:daemon:r-- group::r-- mask::r-- other::---'
      test -z "$(getfacl -sp /srv/t/bare)"
      backup=$(salt-call --local --out=json file.list_backups /srv/t/old | sed -n 's/.*"Location": "\(.*\)".*/\1/p')
      test "$(stat -c %a "$backup") $(cat "$backup")" = '600 old'
    differs: Salt drops the ACL
  - name: check_cmd sees a private copy
    setup: printf '#!/bin/sh\ncase $1 in /srv/t/*.conf) test $(stat -c %%a "$1") = 600 && grep -q new "$1";; *) false; esac\n' > /usr/local/sbin/judge; chmod +x /usr/local/sbin/judge
    sls: '/srv/t/old: {file.managed: [contents: new, mode: 644, check_cmd: judge, tmp_dir: /srv/t, tmp_ext: .conf]}'
    check: test "$(ls -A /srv/t)" = old
    differs: Salt's copy has the file's mode
  - name: check_cmd refuses
    ignore: [/tmp]
    sls: '/srv/t/old: {file.managed: [contents: junk, check_cmd: grep -q new]}'
    fails: check_cmd execution failed
  - name: sources on the web
    setup: |
      mkdir /run/www; cd /run/www; echo web > a; echo other > b; sha256sum b a > SUMS
      python3 -m http.server -b 127.0.0.1 8111 > /dev/null 2>&1 &
      for i in $(seq 100); do grep -q ':1FAF ' /proc/net/tcp && break; sleep 0.05; done
    sls: |
      /srv/t/summed: {file.managed: [source: 'http://127.0.0.1:8111/a', source_hash: 'http://127.0.0.1:8111/SUMS', keep_source: False]}
      /srv/t/old: {file.managed: [source: ['http://127.0.0.1:8111/ghost', 'http://127.0.0.1:8111/b'], skip_verify: True]}
    check: cd /srv/t; test "$(cat summed old | xargs)" = 'web other'
    differs: Salt's test mode sees no change with skip_verify
  - name: accumulators feed a template
    setup: echo '{{ accumulator.hosts | join(",") }}' > /srv/salt/t.j2
    sls: |
      /srv/t/all: {file.managed: [source: salt://t.j2, template: jinja]}
      one: {file.accumulated: [name: hosts, filename: /srv/t/all, text: [a, b], require_in: [file: /srv/t/all]]}
      two: {file.accumulated: [name: hosts, filename: /srv/t/all, text: [b, c], require_in: [file: /srv/t/all]]}
    check: grep -qx a,b,c /srv/t/all
  - name: data in each format
    setup: |
      echo '{"z": 1, "m": {"a": 1, "b": 2}}' > /srv/t/same.json
      printf '[s]\nkeep = 1\n' > /srv/t/c.ini
    sls: |
      /srv/t/a.yaml: {file.serialize: [dataset: {z: "\xe9", a: [1, {y: null, x: 'no'}]}, mode: 640]}
      /srv/t/a.json: {file.serialize: [dataset: {z: "\xe9", a: [1, {}]}, formatter: json, serializer_opts: [indent: 4]]}
      /srv/t/old: {file.serialize: [dataset_pillar: 'app:map']}
      /srv/t/same.json: {file.serialize: [dataset: {m: {a: 1}}, serializer: json, merge_if_exists: True]}
      /srv/t/a.ini: {file.serialize: [dataset: {s: {Key: 1, text: "a\nb"}, t: {}}, serializer: configparser]}
      /srv/t/a.env: {file.serialize: [dataset: {B: a b, A: x}, serializer: keyvalue, serializer_opts: [quoting: True]]}
    check: grep -qx "B='a b'" /srv/t/a.env && grep -qx '{"z".*' /srv/t/same.json
  - name: data is merged
    setup: |
      echo '{"z": 1, "m": {"a": 1, "b": 2}}' > /srv/t/m.json
      printf '[s]\nkeep = 1\n' > /srv/t/m.ini
    sls: |
      /srv/t/m.json: {file.serialize: [dataset: {m: {a: 5}, n: 1}, serializer: json, merge_if_exists: True]}
      /srv/t/m.ini: {file.serialize: [dataset: {s: {more: x}}, serializer: configparser, merge_if_exists: True]}
    changes:
      /srv/t/m.json: {diff: {m: {a: {old: 1, new: 5}}, n: {old: <_null_>, new: 1}}}
    check: grep -q '"b"' /srv/t/m.json && grep -qx 'keep = 1' /srv/t/m.ini
  - name: toml is valid
    sls: |
      /srv/t/a.toml: {file.serialize: [serializer: toml, dataset: {t: {u: {a.b: "q\"\n"}}, l: [1, 2], r: [{x: true, s: {k: 1.5}}, {x: false}]}]}
    check: |
      python3 -c 'import tomllib
      assert tomllib.load(open("/srv/t/a.toml", "rb")) == {"t": {"u": {"a.b": "q\"\n"}}, "l": [1, 2], "r": [{"x": True, "s": {"k": 1.5}}, {"x": False}]}'
    differs: Salt needs a library for it
  - name: a file is cached
    sls: 'salt://plain: file.cached'
    differs: Salt caches in test mode
  - name: a cached file is removed
    setup: salt-call --local cp.cache_file salt://plain
    sls: 'salt://plain: file.not_cached'
    changes: {salt://plain: {deleted: true}}
    differs: Salt removes it in test mode
  - name: bad arguments
    sls: |
      /srv/t/ghost: {file.managed: [source: salt://ghost]}
      /srv/t/both: {file.managed: [source: salt://plain, contents: x]}
      /srv/t/pillar: {file.managed: [contents_pillar: ghost]}
      /srv/t/empty: {file.managed: [contents: '', allow_empty: False]}
      /srv/t/user: {file.managed: [contents: x, user: ghost]}
      /srv/t/no/parent: {file.managed: [contents: x]}
      /srv/t/unverified: {file.managed: [source: 'http://127.0.0.1:1/a']}
      /srv/t: {file.managed: [contents: x]}
      relative: {file.managed: [contents: x]}
      orphan: {file.accumulated: [filename: /srv/t/x, text: x]}
    fails: User ghost is not available
  - name: a source with the wrong hash
    sls: '/srv/t/old: {file.managed: [source: /srv/salt/plain, source_hash: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa]}'
    fails: does not match actual checksum
    differs: Salt's test mode does not check it
  - name: a broken template is named with its line
    setup: printf 'a\n{{ ghost }}\n' > /srv/salt/t.j2
    sls: '/srv/t/old: {file.managed: [source: salt://t.j2, template: jinja]}'
    fails: 't.j2:2'
  - name: a link that a user planted is not written through
    setup: install -d -o daemon /srv/t/home; ln -s ../old /srv/t/home/rc; ln -s /srv/t /srv/t/home/dir; chown -h daemon /srv/t/home/*
    sls: |
      /srv/t/home/rc: {file.managed: [contents: x, user: daemon]}
      /srv/t/home/dir/new: {file.managed: [contents: x, user: daemon]}
      /srv/t/home/dir: {file.directory: [user: daemon, recurse: [user]]}
      /srv/t/home/dir/old: file.absent
    fails: is refused
    differs: Salt follows it
  - name: attributes are set, and an immutable file is still managed
    setup: chattr +i /srv/t/old
    sls: |
      /srv/t/old: {file.managed: [contents: new, attrs: id]}
      /srv/t/fresh: {file.managed: [attrs: d]}
    check: cd /srv/t; grep -q new old && lsattr old | grep -q 'i.*d.* old' && lsattr fresh | grep -q 'd.* fresh'
    differs: Salt cannot write the file
