needs: [apt-get]
ignore: [/var/lib/apt/lists]
setup: |
  rm -rf /etc/apt /var/lib/apt/lists
  mkdir -p /etc/apt/sources.list.d /etc/apt/apt.conf.d /etc/apt/keyrings /etc/yum.repos.d /var/lib/apt/lists/partial
  printf '#!/bin/sh\necho >>/run/refreshes\n' >/usr/local/sbin/apt-get; chmod +x /usr/local/sbin/apt-get
cases:
  - name: apt adds a line
    sls: |
      repo:
        pkgrepo.managed:
          - name: deb [arch=amd64] https://example.com/debian stable main
          - humanname: Example
          - file: /etc/apt/sources.list.d/example.list
    changes: {repo: {repo: 'deb [arch=amd64] https://example.com/debian stable main'}}
    check: grep -x 'deb .arch=amd64. https://example.com/debian stable main' /etc/apt/sources.list.d/example.list && test $(wc -l </run/refreshes) = 1
  - name: apt changes a line and leaves the rest
    setup: |
      printf '# Mine\r\ndeb  [trusted=yes]  file:/x  ./\r\n# deb-src https://example.com/debian stable main\r\ndeb https://example.com/debian/ stable main # why' >/etc/apt/sources.list
    sls: |
      binary: {pkgrepo.managed: [name: 'deb https://example.com/debian/ stable', comps: 'main,contrib', refresh: False]}
      source: {pkgrepo.managed: [name: 'deb-src https://example.com/debian stable main', refresh: False]}
      later: {pkgrepo.managed: [name: 'deb https://example.org/ old main', dist: new, disabled: True, comments: [later], refresh: False, refresh_db: False]}
    changes:
      binary:
        comps: {old: [main], new: [main, contrib]}
        line: {old: 'deb https://example.com/debian/ stable main #why', new: 'deb https://example.com/debian/ stable main contrib #why'}
    check: |
      printf '# Mine\r\ndeb  [trusted=yes]  file:/x  ./\r\ndeb-src https://example.com/debian stable main\ndeb https://example.com/debian/ stable main contrib #why\n# deb https://example.org/ new main #later\n' | cmp - /etc/apt/sources.list
      test ! -e /run/refreshes
    differs: Salt rewrites every line, and on Debian ignores disabled
  - name: apt cleans the file
    setup: echo 'deb https://example.com/old stable main' >/etc/apt/sources.list.d/a.list
    sls: "'deb https://example.com/new stable main': {pkgrepo.managed: [file: /etc/apt/sources.list.d/a.list, clean_file: True]}"
    check: test "$(cat /etc/apt/sources.list.d/a.list)" = 'deb https://example.com/new stable main'
  - name: apt finds a source in a deb822 file
    setup: |
      printf 'Types: deb deb-src\n# mirror\nURIs: https://example.com/debian\nSuites: stable\n stable-updates\nComponents: main contrib\nSigned-By: /k.gpg\n' >/etc/apt/sources.list.d/a.sources
    sls: "'deb https://example.com/debian stable-updates contrib': pkgrepo.managed"
    unchanged: true
    differs: Salt adds it again
  - name: apt refuses a line that would stop it
    sls: "'deb https://example.com/debian stable': pkgrepo.managed"
    fails: needs at least one component
    differs: Salt writes it
  - name: apt writes no source whose key is bad
    setup: echo '<html>Not found</html>' >/srv/salt/key
    sls: "'deb https://example.com/debian stable main': {pkgrepo.managed: [key_url: 'salt://key']}"
    fails: not an OpenPGP public key
  - name: apt removes a component, and a file
    setup: |
      echo 'deb https://example.com/debian stable main contrib' >/etc/apt/sources.list
      echo 'deb https://example.org/debian stable main' >/etc/apt/sources.list.d/a.list
    sls: |
      'deb https://example.com/debian stable contrib': pkgrepo.absent
      'deb https://example.org/debian stable main': pkgrepo.absent
      'deb https://example.net/debian stable main': pkgrepo.absent
    check: test ! -e /etc/apt/sources.list.d/a.list && grep -x 'deb https://example.com/debian stable main' /etc/apt/sources.list
  - name: the real apt accepts the keys
    ignore: [/srv/gnupg]
    setup: |
      rm /usr/local/sbin/apt-get; mkdir -m 700 /srv/gnupg; export GNUPGHOME=/srv/gnupg
      for name in one two three; do
        gpg -q --batch --passphrase '' --quick-gen-key $name ed25519 2>/dev/null; gpg -a --export $name >/srv/salt/$name.asc
        mkdir /srv/$name; cd /srv/$name; touch Packages
        printf 'Date: Mon, 01 Jan 2024 00:00:00 UTC\nSHA256:\n %s 0 Packages\n' $(sha256sum <Packages | cut -c-64) | gpg -q -u $name --clearsign >InRelease
      done
      gpgconf --kill all
    sls: |
      {% import_text 'three.asc' as three %}
      'deb [signed-by=/etc/apt/keyrings/one.gpg] file:/srv/one ./': {pkgrepo.managed: [key_url: 'salt://one.asc', aptkey: False]}
      'deb file:/srv/two ./': {pkgrepo.managed: [key_url: 'salt://two.asc']}
      'deb [signed-by=/etc/apt/keyrings/three.asc] file:/srv/three ./': {pkgrepo.managed: [key_text: {{ three | json }}]}
    check: apt-get -qq update && test $(ls /etc/apt/trusted.gpg.d | wc -l) = 1
    differs: Salt puts keys in trusted.gpg, where signed-by does not look
  - name: dnf adds, changes and removes
    config: {grains: {os_family: RedHat, os: Fedora}}
    setup: |
      printf '[old]\nname=old\nbaseurl=https://example.com/old\n\n' >/etc/yum.repos.d/old.repo
      printf '# Header\n[base]\nname=base\nbaseurl=https://example.com/a\nenabled=1\ngpgcheck=1\n\n[other]\nname=Other\nbaseurl=https://example.com/b\n\n' >/etc/yum.repos.d/base.repo
    sls: |
      epel: {pkgrepo.managed: [humanname: Extra $basearch, mirrorlist: 'https://example.com/?repo=epel', gpgcheck: 1, comments: ['#managed']]}
      base: {pkgrepo.managed: [baseurl: 'https://example.com/a', gpgcheck: True, enabled: False]}
      old: pkgrepo.absent
    changes: {epel: {repo: epel}, base: {enabled: {old: '1', new: '0'}}, old: {repo: old}}
    check: test ! -e /etc/yum.repos.d/old.repo && grep -x 'name=Extra $basearch' /etc/yum.repos.d/epel.repo
    differs: in a test, Salt also lists a switch that is only spelt differently
