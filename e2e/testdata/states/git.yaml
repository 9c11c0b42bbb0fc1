needs: [git]
# /srv/up has main (a, with the tag v1, then b) and dev (a, then d). /srv/old is a clone made at a.
setup: |
  export GIT_AUTHOR_DATE='2020-01-01T00:00:00Z' GIT_COMMITTER_DATE='2020-01-01T00:00:00Z'
  printf '[user]\nname=t\nemail=t@example.com\n[init]\ndefaultBranch=main\n[safe]\ndirectory=*\n[protocol "file"]\nallow=always\n' >/etc/gitconfig
  cat >/usr/local/sbin/commit <<'END'
  #!/bin/sh -e
  export GIT_AUTHOR_DATE='2020-01-01T00:00:00Z' GIT_COMMITTER_DATE='2020-01-01T00:00:00Z'
  cd "$1"; echo "$2" >"$2"; git add -f "$2"; git commit -qm "$2"
  END
  chmod +x /usr/local/sbin/commit
  git init -q /srv/up; commit /srv/up a; git -C /srv/up tag -am one v1
  git clone -q /srv/up /srv/old
  git -C /srv/up checkout -qb dev; commit /srv/up d; git -C /srv/up checkout -q main; commit /srv/up b
cases:
  - name: clones
    setup: mkdir /srv/full; touch /srv/full/junk; install -d -o nobody /srv/theirs
    sls: |
      {% for target, args in {
        'head': [], 'tag': [{'rev': 'v1'}], 'branch': [{'rev': 'dev'}, {'branch': 'work'}, {'remote': 'up'}],
        'shallow': [{'rev': 'dev'}, {'depth': 1}], 'full': [{'force_clone': True}], 'theirs': [{'user': 'nobody'}],
        'mirror/.git': [{'mirror': True}], 'bare/.git': [{'bare': True}]}.items() %}
      {{ target }}:
        git.latest: {{ [{'name': 'file:///srv/up'}, {'target': '/srv/' ~ target}] + args }}
      {% endfor %}
      cloned:
        git.cloned: [{name: /srv/up}, {target: /srv/cloned}, {branch: dev}]
      detached:
        git.detached: [{name: /srv/up}, {target: /srv/detached}, {rev: dev}]
      /srv/empty/.git: git.present
    changes:
      cloned: {new: /srv/up => /srv/cloned}
    check: |
      cd /srv
      test -f head/b -a ! -e tag/b -a -f shallow/d -a -f cloned/d -a -f detached/d -a -f full/b -a ! -e full/junk -a -f empty/.git/HEAD
      test "$(git -C branch rev-parse --abbrev-ref work@{upstream})" = up/dev
      test "$(git -C shallow rev-list --count HEAD)" = 1
      test "$(stat -c %U theirs/b)" = nobody
  - name: a fast-forward keeps untracked files, and syncs tags
    setup: touch /srv/old/mine; git -C /srv/up tag v2; git -C /srv/old tag stale
    differs: Salt's new_tags is a set
    sls: &latest |
      /srv/up:
        git.latest: [target: /srv/old]
    check: test -f /srv/old/b -a -f /srv/old/mine; test "$(echo $(git -C /srv/old tag))" = 'v1 v2'
  - name: uncommitted changes are kept
    setup: echo mine >/srv/old/a
    sls: *latest
    fails: there are uncommitted changes
  - name: local commits are kept
    setup: git -C /srv/old fetch -q; commit /srv/old mine
    sls: *latest
    fails: this is not a fast-forward merge
  - name: an ignored file in the way is kept
    setup: git -C /srv/old fetch -q; echo b >/srv/old/.git/info/exclude; echo mine >/srv/old/b
    ignore: [/srv/old/.git]
    differs: Salt overwrites it
    sls: *latest
    fails: would be overwritten
  - name: a tag that alone holds a commit is kept
    setup: cd /srv/old; commit . mine; git tag saved; git reset -q --hard HEAD~
    differs: Salt deletes it
    sls: *latest
    check: git -C /srv/old rev-parse saved
  - name: commits on a detached HEAD are kept
    setup: cd /srv/old; git fetch -q; git checkout -q --detach; commit . mine
    differs: Salt leaves them behind
    sls: |
      /srv/up:
        git.latest: [{target: /srv/old}, {branch: main}]
    fails: commits that are on no branch
  - name: a folder that is no repository is kept
    sls: |
      /srv/up:
        git.latest: [target: /srv/salt]
    fails: is non-empty and is not a git repository
  - name: rewritten history needs force_fetch
    setup: git -C /srv/old pull -q; git -C /srv/up reset -q --hard dev
    ignore: [/srv/old/.git]
    sls: |
      /srv/up:
        git.latest: [{target: /srv/old}, {rev: main}]
    fails: Set 'force_fetch' to True
  - name: forced updates
    setup: |
      cd /srv
      for copy in dirty left switch; do git clone -q up $copy; echo mine >$copy/a; done
      git -C old pull -q; git -C old reset -q --hard origin/dev; git -C old update-ref refs/remotes/origin/main HEAD
    sls: |
      old:
        git.latest: [{name: /srv/up}, {target: /srv/old}, {rev: main}, {force_fetch: true}, {force_reset: true}]
      dirty:
        git.latest: [{name: /srv/up}, {target: /srv/dirty}, {force_reset: true}]
      left:
        git.latest: [{name: /srv/up}, {target: /srv/left}, {force_reset: remote-changes}]
      switch:
        git.latest: [{name: /srv/up}, {target: /srv/switch}, {rev: dev}, {branch: dev}, {force_reset: true}, {force_checkout: true}]
    changes: {dirty: {forced update: true}, left: {}}
    check: cd /srv; test -f old/b -a ! -e old/d -a -f switch/d; grep -qx a dirty/a; grep -qx mine left/a
  - name: other moves
    differs: Salt's test mode does not look at what a fetch would bring
    setup: |
      cd /srv
      for copy in stay pinned moved branch detached; do cp -a old $copy; done
      git -C branch fetch -q
      git clone -q --mirror up mirror/.git; commit up c; git clone -q --bare up new/.git
    sls: |
      stay:
        git.latest: [{name: /srv/up}, {target: /srv/stay}, {update_head: false}]
      pinned:
        git.latest: [{name: /srv/up}, {target: /srv/pinned}, {rev: "{{ salt['git.revision']('/srv/up', 'dev') }}"}]
      moved:
        git.latest: [{name: /srv/new/.git}, {target: /srv/moved}, {rev: main}]
      mirror:
        git.latest: [{name: /srv/up}, {target: /srv/mirror/.git}, {mirror: true}]
      branch:
        git.cloned: [{name: /srv/up}, {target: /srv/branch}, {branch: dev}]
      detached:
        git.detached: [{name: /srv/up}, {target: /srv/detached}, {rev: dev}]
    changes: {stay: {}, branch: {branch: {old: main, new: dev}}}
    check: |
      cd /srv; test ! -e stay/b -a -f pinned/d -a -f moved/c -a -f branch/d -a -f detached/d
      test "$(git -C moved remote get-url origin)" = /srv/new/.git
      test "$(git -C mirror/.git rev-parse main)" = "$(git -C up rev-parse main)"
  - name: a shallow clone stays shallow
    setup: cd /srv; git clone -q --depth 1 file:///srv/up shallow; commit up c
    differs: Salt fetches every branch and tag, with their history
    sls: |
      file:///srv/up:
        git.latest: [{target: /srv/shallow}, {rev: main}, {depth: 1}]
    check: test "$(git -C /srv/shallow rev-list --count --all)" = 2
  - name: submodules
    setup: cd /srv/up; git clone -q . ../lib; git submodule -q add /srv/lib lib; commit . c
    sls: |
      /srv/up:
        git.latest: [{target: /srv/old}, {submodules: true}]
    check: test -f /srv/old/lib/b
  - name: identities are tried in turn
    setup: |
      echo wrong >/srv/wrong; echo right >/srv/salt/key
      cat >/usr/local/sbin/ssh <<'END'
      #!/bin/sh
      while [ $# -gt 1 ]; do [ "$1" != -i ] || key=$2; shift; done
      grep -qx right "$key" && [ "$(stat -c %a "$key")" = 600 ] && exec sh -c "$1"
      END
      chmod +x /usr/local/sbin/ssh
    sls: |
      git@localhost:/srv/up:
        git.latest: [{target: /srv/new}, {identity: [/srv/wrong, 'salt://key']}]
    check: test -f /srv/new/b
  - name: configuration
    setup: cd /srv/old; git config a.old 1; git config --add a.many x; git config --add a.many y
    sls: |
      user.name:
        git.config_set: [{value: Ann Other}, {repo: /srv/old}]
      b.list:
        git.config_set: [{multivar: [one, 2]}, {global: true}]
      a.many:
        git.config_unset: [{value_regex: ^x}, {repo: /srv/old}]
      a.ol.:
        git.config_unset: [repo: /srv/old]
    differs: Salt cannot unset by a pattern, or a key's last value
    changes:
      user.name: {user.name: {old: null, new: [Ann Other]}}
      a.many: {a.many: [x]}
      a.ol.: {a.old: ['1']}
    check: test "$(echo $(git -C /srv/old config --get-regexp '^[ab]\.'))" = 'b.list one b.list 2 a.many y'
