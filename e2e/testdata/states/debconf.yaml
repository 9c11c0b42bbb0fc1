needs: [debconf-set-selections, debconf-get-selections]
ignore: [/var/cache/debconf/*-old]
setup: rm -f /var/cache/debconf/*
cases:
  - name: set
    setup: echo 'mail mail/kept string as before' | debconf-set-selections
    sls: |
      mail:
        debconf.set:
          - data:
              mail/kept: {type: string, value: as before}
              mail/name: {type: string, value: 'mx.example.com # not a comment'}
              mail/port: {type: string, value: 25}
              mail/relay: {type: boolean, value: False}
    changes: {mail: {mail/name: 'mx.example.com # not a comment', mail/port: '25', mail/relay: 'false'}}
    check: debconf-get-selections | grep -P 'mail/relay\tboolean\tfalse'
  - name: a password is not shown
    sls: "db: {debconf.set: [data: {db/root: {type: password, value: 's3\\nt'}, db/tls: {type: boolean, value: 'false'}}]}"
    changes: {db: {db/root: (password hidden), db/tls: 'false'}}
    check: grep s3 /var/cache/debconf/passwords.dat
    differs: Salt shows the password in a test, and takes the text 'false' for true
  - name: a value cannot add an answer
    sls: 'db: {debconf.set: [data: {db/a: {type: string, value: "x\ndb db/b string y"}}]}'
    fails: must be one line
    differs: Salt adds it
  - name: set_file
    setup: printf '# answers\r\nweb web/name string {{ site }} \\\r\n  and more\r\nweb\tweb/empty\tstring\r\nweb web/name seen false' >/srv/salt/answers
    sls: "web: {debconf.set_file: [source: 'salt://answers', template: jinja, defaults: {site: a}, context: {site: b}]}"
    changes: {web: {web/name: b and more, web/empty: ''}}
    check: debconf-show web | grep -x '  web/name. b and more'
    differs: Salt loads the file on every run, and never reports a change
