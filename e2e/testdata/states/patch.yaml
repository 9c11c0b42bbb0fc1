needs: [patch]
setup: |
  mkdir -p /srv/e/a /srv/e/b; cd /srv/e
  seq 9 | tee a/one > a/two; seq 9 | sed s/5/five/ | tee b/one > b/two
  diff -u a/one b/one > /srv/salt/one.patch || true
  diff -ru a b > /srv/salt/all.patch || true
  cp -r a tree; cp a/one file
cases:
  - name: a file and a folder
    setup: sed 's/five/{{ word }}/' /srv/salt/one.patch > /srv/salt/one.jinja
    sls: |
      /srv/e/file: {file.patch: [source: 'salt://one.jinja', template: jinja, context: {word: five}]}
      /srv/e/tree: {file.patch: [source: ['salt://missing', 'salt://all.patch'], strip: 1]}
    changes: {/srv/e/tree: {retcode: 0, stdout: "patching file one\npatching file two", stderr: ''}}
    check: cd /srv/e; cmp file b/one; diff -r tree b
    differs: in test mode Salt's output names a temporary file

  - name: already applied
    sls: "/srv/e/b: {file.patch: [source: 'salt://all.patch', options: -p1]}"
    unchanged: true

  - name: a patch that fits in part changes nothing
    setup: cp /srv/e/b/one /srv/e/tree
    sls: "/srv/e/tree: {file.patch: [source: 'salt://all.patch', strip: 1]}"
    fails: would not apply cleanly
    differs: Salt calls it applied

  - name: rejects are saved
    setup: echo other > /srv/e/file
    sls: "/srv/e/file: {file.patch: [source: 'salt://one.patch', reject_file: /run/rejects]}"
    fails: would not apply cleanly
    check: grep -q five /run/rejects
    differs: Salt saves them in test mode too, and fails there

  - name: options cannot send the output elsewhere
    sls: "/srv/e/file: {file.patch: [source: 'salt://one.patch', options: -o /srv/e/x]}"
    fails: not allowed
