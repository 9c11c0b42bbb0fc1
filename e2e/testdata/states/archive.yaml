needs: [tar, xz, bzip2, zstd, zip, unzip, python3]
setup: |
  mkdir -p /srv/t /run/src/app/bin && cd /run/src
  echo run > app/bin/run; chmod 750 app/bin/run; echo doc > app/README; ln -s bin/run app/link; chown -h bin app/README
  tar --sort=name -cf /srv/salt/app.tar app; gzip -nk /srv/salt/app.tar; cp /srv/salt/app.tar.gz /srv/t
  zip -qy /srv/salt/app.zip app app/README app/bin app/bin/run app/link
ignore: [/srv/salt/*.zip, /srv/salt/*.tar*, /srv/t/*.tar*]
cases:
  - name: each format
    setup: cd /srv/salt; xz -k app.tar; bzip2 -k app.tar; cd /run/src; zip -qP secret /srv/salt/locked.zip app/README
    sls: |
      /srv/t/gz: {archive.extracted: [source: salt://app.tar.gz]}
      /srv/t/bz2: {archive.extracted: [source: salt://app.tar.bz2, trim_output: 2]}
      /srv/t/xz: {archive.extracted: [source: salt://app.tar.xz, keep_source: False]}
      /srv/t/zip: {archive.extracted: [source: salt://app.zip, trim_output: 2]}
      /srv/t/locked: {archive.extracted: [source: salt://locked.zip, password: secret, user: daemon, group: daemon]}
      /srv/t/stripped: {archive.extracted: [source: /srv/t/app.tar.gz, options: z --strip-components=1, enforce_toplevel: False]}
      /srv/t/skipped: {archive.extracted: [source: salt://ghost.tar, if_missing: /srv/t]}
    changes:
      /srv/t/bz2: {directories_created: [/srv/t/bz2/], extracted_files: [app, app/README]}
    check: |
      cd /srv/t; for d in gz/app bz2/app xz/app zip/app stripped; do diff -r --no-dereference /run/src/app $d; test -x $d/bin/run; done
      test "$(stat -c %U locked/app/README xz/app/README | xargs) $(cat locked/app/README)" = 'daemon bin doc'
  - name: zstd, and hard links
    setup: cd /run/src; ln app/README app/again; tar --zstd -cf /srv/salt/app.tar.zst app
    sls: '/srv/t/x: {archive.extracted: [source: salt://app.tar.zst]}'
    check: test /srv/t/x/app/again -ef /srv/t/x/app/README
    differs: Salt cannot read zstd
  - name: options that need the programs
    sls: |
      /srv/t/tar: {archive.extracted: [source: salt://app.tar.gz, options: --exclude=README, if_missing: /srv/t/tar/app]}
      /srv/t/zip: {archive.extracted: [source: /srv/salt/app.zip, options: -j, if_missing: /srv/t/zip/run]}
    check: cd /srv/t; test -f tar/app/bin/run && test ! -e tar/app/README && test -f zip/run
  - name: what is there is cleaned
    setup: |
      cd /srv/t; for d in clean parent; do mkdir $d; tar -C $d -xf app.tar.gz; touch $d/beside $d/app/stray; done
      rm clean/app/README parent/app/README
    sls: |
      /srv/t/clean: {archive.extracted: [source: /srv/t/app.tar.gz, clean: True]}
      /srv/t/parent: {archive.extracted: [source: /srv/t/app.tar.gz, clean_parent: True]}
    check: cd /srv/t; test "$(find . -name beside -o -name stray)" = ./clean/beside
  - name: what is there is handed over
    setup: tar -C /srv/t -xf /srv/t/app.tar.gz
    sls: '/srv/t: {archive.extracted: [source: /srv/t/app.tar.gz, group: daemon]}'
    changes: {/srv/t: {updated ownership: true}}
    check: cd /srv/t; test "$(stat -c '%G %a' . app/bin/run app/link | xargs)" = 'root 755 daemon 750 daemon 777'
    differs: Salt gives the link's target mode 0777
  - name: force removes the wrong type
    setup: mkdir -p /srv/t/x/app/README /srv/t/outside; ln -s ../../outside /srv/t/x/app/bin
    sls: '/srv/t/x: {archive.extracted: [source: /srv/t/app.tar.gz, force: True]}'
    check: diff -r --no-dereference /run/src/app /srv/t/x/app && rmdir /srv/t/outside
    differs: Salt removes it in test mode
  - name: a new source_hash unpacks again
    setup: |
      cd /run/src; sha256sum /srv/t/app.tar.gz > /run/SUMS
      salt-call --local state.single archive.extracted /srv/t/x source=/srv/t/app.tar.gz source_hash=/run/SUMS source_hash_update=True
      echo newer > app/README; tar -czf /srv/t/app.tar.gz app; sha256sum /srv/t/app.tar.gz > /run/SUMS
    sls: '/srv/t/x: {archive.extracted: [source: /srv/t/app.tar.gz, source_hash: /run/SUMS, source_hash_update: True]}'
    check: grep -q newer /srv/t/x/app/README
    differs: Salt's test mode uses up the update
  - name: an archive on the web is fetched once
    setup: |
      cd /srv/t; sha256sum app.tar.gz > /run/SUMS
      python3 -m http.server -b 127.0.0.1 8111 > /dev/null 2>&1 &
      for i in $(seq 100); do grep -q ':1FAF ' /proc/net/tcp && break; sleep 0.05; done
    sls: "/srv/t/x: {archive.extracted: [source: 'http://127.0.0.1:8111/app.tar.gz', source_hash: /run/SUMS, keep_source: False]}"
    check: test -f /srv/t/x/app/README && rm /srv/t/app.tar.gz
  - name: overwrite acts on every run
    setup: mkdir /srv/t/x; tar -C /srv/t/x -xf /srv/t/app.tar.gz; echo changed > /srv/t/x/app/README
    sls: '/srv/t/x: {archive.extracted: [source: /srv/t/app.tar.gz, overwrite: True]}'
    check: grep -q doc /srv/t/x/app/README
    repeats: true
  - name: bad archives
    setup: |
      cd /run/src; tar -C app -cf /srv/t/loose.tar README bin; head -c 100 /srv/t/app.tar.gz > /srv/t/cut.tar.gz
      zip -qP secret /srv/salt/locked.zip app/README; mkdir -p /srv/t/typed/app/README
    sls: |
      /srv/t/loose: {archive.extracted: [source: /srv/t/loose.tar]}
      /srv/t/cut: {archive.extracted: [source: /srv/t/cut.tar.gz]}
      /srv/t/locked: {archive.extracted: [source: /srv/salt/locked.zip]}
      /srv/t/typed: {archive.extracted: [source: /srv/t/app.tar.gz]}
      /srv/t/hash: {archive.extracted: [source: /srv/t/app.tar.gz, source_hash: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa]}
      /srv/t/ghost: {archive.extracted: [source: /srv/t/ghost.tar]}
    fails: single top-level directory
  - name: no member leaves the destination
    setup: |
      cd /run/src; tar -P --transform 's,^app,app/../..,' -cf /srv/t/dots.tar app/README
      ln -s /srv/t app/out; tar -cf /srv/t/link.tar app/out; tar --transform 's,^app,app/out,' -rf /srv/t/link.tar app/README
      tar -cf /srv/t/bare.tar app/README; mkdir /srv/t/planted; ln -s .. /srv/t/planted/app
    sls: |
      /srv/t/dots: {archive.extracted: [source: /srv/t/dots.tar]}
      /srv/t/link: {archive.extracted: [source: /srv/t/link.tar]}
      /srv/t/planted: {archive.extracted: [source: /srv/t/bare.tar]}
    fails: outside /srv/t/
    differs: Salt lets them out
  - name: without a hash, a newer archive on the web is noticed
    setup: |
      cd /srv/t; python3 -m http.server -b 127.0.0.1 8111 > /dev/null 2>&1 &
      for i in $(seq 100); do grep -q ':1FAF ' /proc/net/tcp && break; sleep 0.05; done
      salt-call --local state.single archive.extracted /srv/t/x source=http://127.0.0.1:8111/app.tar.gz skip_verify=True
      cd /run/src; touch app/NEWS; tar -czf /srv/t/app.tar.gz app
    sls: "/srv/t/x: {archive.extracted: [source: 'http://127.0.0.1:8111/app.tar.gz', skip_verify: True]}"
    check: test -f /srv/t/x/app/NEWS
