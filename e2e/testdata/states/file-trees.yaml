setup: |
  mkdir -p /srv/t/d/sub/deep /srv/salt/tree/sub /srv/salt/tree/only/inner /srv/salt/tree/void && cd /srv/t
  echo a > d/a; echo b > d/sub/b; echo c > d/sub/deep/c; echo file > file; ln -s ../file d/link
  cd /srv/salt/tree
  echo 'a {{ 1 + 1 }}' > a; echo b > sub/b.conf; echo c > only/inner/c; echo x > x.bak; chmod 755 a
cases:
  - name: directories are made
    setup: ln -s d /srv/t/link; ln -s d /srv/t/forced
    sls: |
      /srv/t/x/y/: {file.directory: [makedirs: True, user: daemon, mode: 2750]}
      /srv/t/file: {file.directory: [force: True]}
      /srv/t/link: file.directory
      /srv/t/d: {file.directory: [dir_mode: 700, group: daemon]}
    changes:
      /srv/t/d: {/srv/t/d: {group: daemon, mode: "0700"}, group: daemon, mode: "0700"}
    check: cd /srv/t; test "$(stat -c '%a %U' x x/y file | xargs)" = '2750 daemon 2750 daemon 755 root' && test -L link
  - name: what is in a directory's way is kept
    sls: '/srv/t/file: {file.directory: [backupname: /srv/t/saved]}'
    check: test -d /srv/t/file && grep -q file /srv/t/saved
    differs: Salt moves it in test mode
  - name: owner and mode recurse, but not through a link
    sls: '/srv/t/d: {file.directory: [user: daemon, dir_mode: 750, file_mode: 640, recurse: [user, mode]]}'
    check: cd /srv/t; test "$(stat -c '%a %U' d/sub/deep d/sub/deep/c d/link file | xargs)" = '750 daemon 640 daemon 777 daemon 644 root'
    differs: Salt gives the link's target mode 0777
  - name: recursion has a depth
    setup: rm /srv/t/d/link
    sls: '/srv/t/d: {file.directory: [group: daemon, recurse: [group, silent], max_depth: 1]}'
    check: cd /srv/t/d; test "$(stat -c %G sub/b sub/deep | xargs)" = 'daemon root'
    differs: Salt changes files at any depth
  - name: clean keeps what is required
    setup: rm -r /srv/t/d/link; mkdir /srv/t/d/kept; touch /srv/t/d/kept/x /srv/t/d/y.bak
    sls: |
      /srv/t/d/a: {file.managed: [contents: a, require_in: [file: /srv/t/d]]}
      /srv/t/d/kept: file.directory
      /srv/t/d: {file.directory: [clean: True, exclude_pat: '*.bak', require: [file: /srv/t/d/kept]]}
    check: cd /srv/t/d; test "$(find . -type f | sort | xargs)" = './a ./kept/x ./y.bak'
  - name: clean keeps the folders of what it keeps, and enters no link
    setup: mkdir /srv/t/other; touch /srv/t/other/x /srv/t/d/sub/deep/y.bak; ln -s ../other /srv/t/d/out; cp -r /srv/salt/tree/sub /srv/t/d/copy; touch /srv/t/d/copy/stray
    sls: |
      /srv/t/d/copy: {file.recurse: [source: salt://tree/sub]}
      /srv/t/d: {file.directory: [clean: True, exclude_pat: 'E@\.bak$', require: [file: /srv/t/d/copy]]}
    check: cd /srv/t; test "$(find d other ! -type d | sort | xargs)" = 'd/copy/b.conf d/sub/deep/y.bak other/x'
    differs: Salt removes an excluded file with its folder
  - name: trees are copied
    setup: mkdir /srv/t/old; echo old > /srv/t/old/b.conf; touch /srv/t/old/stray
    sls: |
      /srv/t/all: {file.recurse: [source: [salt://ghost, salt://tree/], template: jinja, user: daemon, dir_mode: 750, file_mode: 640]}
      /srv/t/some: {file.recurse: [source: salt://tree, exclude_pat: '*.bak', maxdepth: 1, file_mode: keep]}
      /srv/t/confs: {file.recurse: [source: salt://tree, include_pat: ['*.conf']]}
      /srv/t/old: {file.recurse: [source: salt://tree/sub, clean: True]}
    check: |
      cd /srv/t; grep -qx 'a 2' all/a && test -x some/a
      test "$(find some confs old -type f | sort | xargs)" = 'confs/sub/b.conf old/b.conf some/a some/sub/b.conf'
  - name: a tree keeps its links, and replaces the wrong types
    setup: ln -s sub /srv/salt/tree/l; ln -s a /srv/salt/tree/m; mkdir -p /srv/t/to/a/x; touch /srv/t/to/sub
    sls: '/srv/t/to: {file.recurse: [source: salt://tree, keep_symlinks: True, include_empty: True, clean: True]}'
    check: diff -r --no-dereference /srv/salt/tree /srv/t/to
    differs: Salt's changes depend on the order of a set
  - name: links are made
    setup: cd /srv/t; ln -s file owned; ln -s old moved; echo x > forced; ln file hard2
    sls: |
      /srv/t/x/new: {file.symlink: [target: ../file, makedirs: True, user: daemon, mode: 750]}
      /srv/t/owned: {file.symlink: [target: file, user: daemon, group: bin]}
      /srv/t/moved: {file.symlink: [target: file, force: True]}
      /srv/t/forced: {file.symlink: [target: file, force: True]}
      /srv/t/d/link: {file.symlink: [target: ../file]}
      /srv/t/hard: {file.hardlink: [target: /srv/t/file]}
      /srv/t/hard2: {file.hardlink: [target: /srv/t/d/a]}
      /srv/t/d/sub/b: {file.hardlink: [target: /srv/t/d/a, force: True]}
    check: cd /srv/t; test "$(stat -c %U:%G x/new owned file | xargs)" = 'daemon:daemon daemon:bin root:root' && test hard -ef file && test hard2 -ef d/a
  - name: a link replaces a link, a directory, and a file that is saved
    sls: |
      /srv/t/d/link: {file.symlink: [target: a]}
      /srv/t/d/sub: {file.symlink: [target: a, force: True]}
      /srv/t/file: {file.symlink: [target: d/a, backupname: saved]}
    check: cd /srv/t; test "$(cat d/link d/sub file saved | xargs)" = 'a a a file'
    differs: Salt 3006.0 fails on the first two, and in test mode on the third
  - name: files are copied and moved
    setup: cd /srv/t; mkdir into; echo x > taken; echo y > from; echo z > from2; chmod 751 file
    sls: |
      /srv/t/x/copy: {file.copy: [source: /srv/t/file, makedirs: True, user: daemon, mode: 640]}
      /srv/t/plain: {file.copy: [source: /srv/t/file]}
      /srv/t/tree: {file.copy: [source: /srv/t/d, user: daemon]}
      /srv/t/into: {file.copy: [source: /srv/t/file, subdir: True, preserve: True]}
      /srv/t/taken: {file.copy: [source: /srv/t/file]}
      /srv/t/y/moved: {file.rename: [source: /srv/t/from, makedirs: True]}
      /srv/t/d/sub: {file.rename: [source: /srv/t/from2, force: True]}
    check: cd /srv/t; test -L tree/link && test -x into/file && test ! -e from && test "$(cat taken tree/sub/deep/c d/sub | xargs)" = 'x c z'
  - name: a directory moves to another file system
    setup: cp -a /srv/t/d /run/d; chown daemon /run/d/a
    sls: '/srv/t/moved: {file.rename: [source: /run/d]}'
    check: cd /srv/t; diff -r --no-dereference d moved && test ! -e /run/d && test "$(stat -c %U moved/a)" = daemon
    differs: Salt loses the owners
  - name: a forced copy and a touch act on every run
    sls: |
      /srv/t/d/a: {file.copy: [source: /srv/t/file, force: True]}
      /srv/t/x/new: {file.touch: [makedirs: True]}
    check: grep -q file /srv/t/d/a && test -f /srv/t/x/new
    repeats: true
  - name: a copy does not destroy its source
    sls: '/srv/t/d: {file.copy: [source: /srv/t/d/sub, force: True]}'
    fails: one holds the other
    differs: Salt removes both
  - name: times, pipes and removals
    setup: ln -s ghost /srv/t/dangling; mkfifo /srv/t/old
    sls: |
      /srv/t/file: {file.touch: [mtime: 1000000000]}
      /srv/t/x/pipe: {file.mknod: [ntype: p, mode: 620, user: daemon]}
      /srv/t/old: {file.mknod: [ntype: p]}
      /srv/t/d: file.absent
      /srv/t/dangling: file.absent
      /srv/t/file/below: file.absent
    check: cd /srv/t; test "$(ls | xargs) $(stat -c %Y file) $(stat -c '%a %U' x/pipe)" = 'file old x 1000000000 620 daemon'
  - name: paths are tested
    sls: |
      /srv/t/file: file.exists
      /srv/t/ghost: file.missing
    unchanged: true
  - name: what is in the way stays
    sls: |
      /srv/t/file: {file.directory: []}
      /srv/t/d: {file.symlink: [target: x]}
      /srv/t/d/a: {file.mknod: [ntype: p]}
      /srv/t/ghost: file.exists
      /srv/t/d/sub: file.missing
      /srv/t/tree: {file.recurse: [source: salt://ghost]}
      /srv/t/copy: {file.copy: [source: /srv/t/ghost]}
    fails: exists and is a file
