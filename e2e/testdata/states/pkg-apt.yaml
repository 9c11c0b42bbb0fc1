# The real apt and dpkg, on an empty database and a repository of tiny packages.
needs: [apt-get, dpkg-deb]
ignore: [/var/lib/apt/lists, /var/lib/dpkg/*-old, /var/lib/dpkg/lock*, /var/lib/dpkg/triggers]
setup: |
  rm -rf /var/lib/dpkg /var/lib/apt /etc/apt
  mkdir -p /var/lib/dpkg/info /var/lib/dpkg/updates /var/lib/apt/lists/partial /etc/apt/apt.conf.d /etc/apt/preferences.d /etc/apt/sources.list.d /srv/repo
  touch /var/lib/dpkg/status
  echo 'APT::Update::Pre-Invoke {"echo >>/run/refreshes"}; APT::Sandbox::User root; DPkg::Options {"--force-unsafe-io"};' >/etc/apt/apt.conf.d/suite
  echo 'deb [trusted=yes] file:/srv/repo ./' >/etc/apt/sources.list
  cat >/usr/local/sbin/mkdeb <<'END'
  #!/bin/sh -e
  # mkdeb NAME VERSION [FIELD]
  d=/run/build/$1-$2 arch=${ARCH:-all} repo=${REPO:-/srv/repo}; file=$1_${2#*:}_$arch.deb
  mkdir -p $d/DEBIAN $d/etc $repo
  printf 'Package: %s\nVersion: %s\nArchitecture: %s\nMaintainer: M\n%b\n' $1 $2 $arch "${3:+$3\n}Description: D" >$d/DEBIAN/control
  echo $2 >$d/etc/$1.conf; echo /etc/$1.conf >$d/DEBIAN/conffiles
  [ -z "$POSTINST" ] || { printf '#!/bin/sh\n%s\n' "$POSTINST" >$d/DEBIAN/postinst; chmod +x $d/DEBIAN/postinst; }
  dpkg-deb -Znone -b $d $repo/$file >/dev/null
  { cat $d/DEBIAN/control; echo "Filename: ./$file"; stat -c 'Size: %s' $repo/$file; echo "SHA256: $(sha256sum <$repo/$file | cut -c-64)"; echo; } >>$repo/Packages
  END
  printf '#!/bin/sh\ncd /srv/repo; for p; do set -- "$@" ${p}_*.deb; shift; done; dpkg --force-unsafe-io -i "$@" >/dev/null\n' >/usr/local/sbin/have
  chmod +x /usr/local/sbin/mkdeb /usr/local/sbin/have
cases:
  - name: installs without questions, and refreshes once
    setup: |
      mkdeb extra 1; mkdeb lib 1; mkdeb web 1.0-1 'Depends: lib\nRecommends: extra'
      POSTINST='echo $DEBIAN_FRONTEND >/run/frontend' mkdeb tool 2:3
    sls: |
      web: {pkg.installed: [install_recommends: False]}
      more: {pkg.installed: [pkgs: [web, 'tool:all']]}
      nothing: {pkg.installed: [pkgs: []]}
    changes:
      web: {web: {old: '', new: 1.0-1}, lib: {old: '', new: '1'}}
      more: {tool: {old: '', new: '2:3'}}
    check: test $(wc -l </run/refreshes) = 1 && grep -x noninteractive /run/frontend
  - name: starts no program when all is installed
    setup: |
      mkdeb web 1:1.2-1; mkdeb lib 2; have web lib
      for p in apt-get apt-cache dpkg-query; do printf '#!/bin/sh\nexit 9\n' >/usr/local/sbin/$p; chmod +x /usr/local/sbin/$p; done
    sls: |
      web: {pkg.installed: [version: 1.2-1, hold: False, refresh: True]}
      lib: {pkg.installed: [version: 1, allow_updates: True]}
      gone: pkg.purged
      old: {pkg.removed: [name: lib, version: '<2']}
    unchanged: true
    differs: Salt asks dpkg-query
  - name: versions, globs and comparisons
    setup: |
      for v in 1.0 1.5 2.0; do mkdeb a $v; mkdeb b $v; done; mkdeb c 1; mkdeb c 2; have a_2.0 c_2; echo edited >/etc/a.conf
    sls: |
      a: {pkg.installed: [version: '<2.0']}
      rest: {pkg.installed: [pkgs: [b: '1.0*', c: 1]]}
    changes:
      a: {a: {old: '2.0', new: '1.5'}}
      rest: {b: {old: '', new: '1.0'}, c: {old: '2', new: '1'}}
    check: grep -x edited /etc/a.conf
    differs: Of this repository, Salt compares only with the installed version
  - name: ranges, epochs, virtual names and other architectures
    setup: |
      mkdeb a 1; mkdeb a 2; mkdeb a 3; mkdeb e 4:1.0; mkdeb mta 1 'Provides: mailer, editor'; mkdeb editor 1
      dpkg --add-architecture s390x; ARCH=s390x mkdeb alien 1
    sls: |
      all: {pkg.installed: [pkgs: [a: '>=1, <3', e: '1.0', mailer, 'alien:s390x']]}
      editor: pkg.installed
    changes:
      all: {a: {old: '', new: '2'}, e: {old: '', new: '4:1.0'}, mta: {old: '', new: '1'}, 'alien:s390x': {old: '', new: '1'}}
      editor: {editor: {old: '', new: '1'}}
    differs: Salt fails on a range, on a version without its epoch and on a virtual name
  - name: a version that is not offered
    setup: mkdeb a 1
    sls: "a: {pkg.installed: [version: '>1']}"
    fails: "No version matching 'a>1' could be found (available: 1)"
  - name: an unknown name is not a regex
    setup: mkdeb web1 1
    sls: "web.: pkg.installed"
    fails: Unable to locate package web.
    differs: Salt installs whatever matches
  - name: sources
    setup: mkdeb lib 1; REPO=/srv/salt mkdeb a 2 'Depends:lib'; mkdeb b 1; have b; REPO=/srv/files mkdeb b 2
    sls: "files: {pkg.installed: [sources: [a: 'salt://a_2_all.deb', b: /srv/files/b_2_all.deb]]}"
    changes: {files: {a: {old: '', new: '2'}, b: {old: '1', new: '2'}, lib: {old: '', new: '1'}}}
  - name: hold with an install, and moving a hold
    setup: mkdeb a 1; mkdeb b 1; mkdeb b 2; mkdeb c 1; have b_1 c; echo b hold | dpkg --set-selections
    sls: |
      a: {pkg.installed: [hold: True]}
      b: {pkg.installed: [version: 2, update_holds: True]}
      c: {pkg.installed: [hold: True]}
    changes:
      a: {a: {old: install, new: "1\nhold"}}
      b: {b: {old: '1', new: '2'}}
      c: {c: {old: install, new: hold}}
    check: test $(dpkg --get-selections | grep -c hold) = 3
  - name: held and unheld
    setup: for p in a b c; do mkdeb $p 1; done; have a b c; printf 'b hold\nc hold\n' | dpkg --set-selections
    sls: |
      b: pkg.unheld
      a: {pkg.held: [replace: True]}
    changes:
      b: {b: {name: b, result: true, comment: Package b is no longer being held., changes: {old: hold, new: install}}}
    check: test "$(apt-mark showhold)" = a
    differs: in a test, Salt reports these as done
  - name: latest, from another release too
    setup: |
      mkdeb a 1; mkdeb b 1; mkdeb c 1; have a c; REPO=/srv/backports mkdeb c 5; mkdeb d 1
      cd /srv/backports; printf 'Suite: backports\nNotAutomatic: yes\nDate: Mon, 01 Jan 2024 00:00:00 UTC\nSHA256:\n %s %s Packages\n' $(sha256sum <Packages | cut -c-64) $(stat -c %s Packages) >Release
      echo 'deb [trusted=yes] file:/srv/backports ./' >>/etc/apt/sources.list; apt-get -qq update; rm /run/refreshes; mkdeb a 2
    sls: |
      both: {pkg.latest: [pkgs: [a, b]]}
      c: {pkg.latest: [fromrepo: backports]}
      d: {pkg.installed: [version: latest]}
    changes:
      both: {a: {old: '1', new: '2'}, b: {old: '', new: '1'}}
      c: {c: {old: '1', new: '5'}}
    check: test $(wc -l </run/refreshes) = 1
  - name: uptodate
    setup: for p in a b; do mkdeb $p 1; mkdeb $p 2; done; have a_1 b_1; apt-get -qq update
    sls: "all: pkg.uptodate"
    changes: {all: {a: {old: '1', new: '2'}, b: {old: '1', new: '2'}}}
  - name: uptodate for some
    setup: for p in a b; do mkdeb $p 1; mkdeb $p 2; done; have a_1 b_1; apt-get -qq update
    sls: "some: {pkg.uptodate: [pkgs: [a]]}"
    changes: {some: {a: {old: '1', new: '2'}}}
    differs: Salt upgrades everything
  - name: removed and purged
    setup: for p in a b c d; do mkdeb $p 1; done; have a b c d; dpkg -r c >/dev/null; echo d purge | dpkg --set-selections
    sls: |
      a: {pkg.removed: [pkgs: [a, none]]}
      b: {pkg.purged: [pkgs: [b, c]]}
      d: pkg.installed
    changes:
      a: {a: {old: '1', new: ''}}
      b: {installed: {b: {old: '1', new: ''}}, removed: {c: {old: '1', new: ''}}}
      d: {purge_desired: {d: {old: '1', new: ''}}}
    check: test -e /etc/a.conf -a ! -e /etc/b.conf -a ! -e /etc/c.conf
  - name: reinstall
    setup: POSTINST='echo >>/run/installs' mkdeb a 1; have a
    sls: "a: {pkg.installed: [reinstall: True]}"
    changes: {a: {a: {old: '1', new: '1'}}}
    check: test $(wc -l </run/installs) = 2
    repeats: true
  - name: waits for the lock, in a scope of its own
    setup: |
      mkdeb a 1; mkdir -p /run/systemd/system
      cat >/usr/local/sbin/systemd-run <<'END'
      #!/usr/bin/perl
      # The first time, this holds dpkg's lock while the command runs.
      use Fcntl;
      my $first = !-e "/run/scopes";
      open my $log, ">>", "/run/scopes"; print $log "@ARGV\n"; close $log;
      open my $lock, ">", "/var/lib/dpkg/lock-frontend";
      fcntl($lock, F_SETLK, my $all = pack("s x62", F_WRLCK)) or die if $first;
      1 while shift ne "--";
      exit(system(@ARGV) >> 8);
      END
      chmod +x /usr/local/sbin/systemd-run
    sls: "a: pkg.installed"
    check: test $(grep -c -- '^--scope .*apt-get' /run/scopes) = 2
    differs: the stand-in for systemd-run knows only Brine's options
  - name: a watched file brings a repository
    setup: mkdeb a 1; REPO=/srv/other mkdeb b 1
    sls: |
      a: {pkg.installed: [watch: [cmd: first]]}
      first: {cmd.run: [name: touch /etc/first, creates: /etc/first]}
      list: {cmd.run: [name: 'echo "deb [trusted=yes] file:/srv/other ./" >/etc/apt/sources.list.d/o.list', creates: /etc/apt/sources.list.d/o.list]}
      b: {pkg.installed: [watch: [cmd: list]]}
      again: {pkg.installed: [name: a, watch: [cmd: list]]}
    changes: {again: {}, b: {b: {old: '', new: '1'}}}
    check: test $(wc -l </run/refreshes) = 2
    differs: Salt does not notice the new list
  - name: a template's question does not refresh in a test
    setup: mkdeb a 1
    sls: "a: {pkg.installed: [version: '{{ salt['pkg.latest_version']('a', show_installed=True) }}', refresh: False]}"
    changes: {a: {a: {old: '', new: '1'}}}
    check: test $(wc -l </run/refreshes) = 1
    differs: Salt refreshes in a test
