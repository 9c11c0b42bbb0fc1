needs: [useradd, chpasswd]
ignore: [/etc/*-, /var/log/*] # The tools' backups depend on how many steps a change took.
setup: |
  groupadd -g 4001 ops; groupadd -g 4002 dev
  useradd -u 4100 -m -G ops -p '$6$old$hash' old
cases:
  - name: a new user
    sls: |
      ann:
        user.present:
          - uid: 4200
          - gid: dev
          - groups: [dev, ops]
          - optional_groups: [audio, ghost]
          - shell: /bin/bash
          - fullname: Ann Ödön
          - roomnumber: 12
          - other: a,b
          - password: $6$new$hash
          - maxdays: 90
          - expire: 30000
    changes:
      ann: {name: ann, uid: 4200, gid: 4002, groups: [audio, dev, ops], home: /home/ann, shell: /bin/bash, passwd: x, fullname: Ann Ödön,
        roomnumber: "12", workphone: "", homephone: "", other: "a,b", password: XXX-REDACTED-XXX, maxdays: 90, expire: 30000}
    check: grep -q '^ann:$6$new$hash:[0-9]*:0:90:7::30000:' /etc/shadow && test -d /home/ann
  - name: a system user in its own group
    sls: |
      svc:
        group.present: [system: true]
        user.present: [system: true, groups: [svc], createhome: false, home: /srv/svc, empty_password: true]
    check: test "$(id -Gn svc)" = svc -a ! -e /srv/svc && grep -q '^svc::' /etc/shadow
    differs: in test mode Salt fails on a group that an earlier state would add
  - name: many changes
    sls: |
      old:
        user.present: [uid: 4101, allow_uid_change: true, gid: 4001, allow_gid_change: true, groups: [dev], shell: /bin/bash,
          home: /srv/new/old, workphone: 555, password: $6$new$hash, date: 19000, mindays: 1, warndays: 0, inactdays: 3]
    changes:
      old: {uid: 4101, gid: 4001, groups: [dev, ops], shell: /bin/bash, home: /srv/new/old, workphone: "555",
        passwd: XXX-REDACTED-XXX, lstchg: 19000, min: 1, warn: 0, inact: 3}
    check: test "$(stat -c %U /srv/new/old /srv/new | xargs)" = "old root"
    differs: Salt gives the new folders to the old uid
  - name: groups are added to, or replaced
    setup: useradd -m -G ops two; useradd -m -G ops three
    sls: |
      old: {user.present: [groups: [dev], remove_groups: false]}
      two: {user.present: [groups: [dev]]}
      three: {user.present: [groups: []]}
    changes: {old: {groups: [dev, old, ops]}, two: {groups: [dev, two]}, three: {groups: [three]}}
  - name: what is not named is left alone
    sls: |
      old: {user.present: [password: $6$other$hash, enforce_password: false, uid: null, mindays: null]}
    unchanged: true
  - name: a clear password is hashed once, and a lock is no part of it
    sls: |
      old: {user.present: [password: "se:cret", hash_password: true, password_lock: true]}
      new: {user.present: [password: $6$new$hash, password_lock: true, expire: 2040-01-01]}
    check: grep -q '^old:!$6\$' /etc/shadow && ! grep -q cret /etc/shadow && grep -q '^new:!$6$new$hash:.*:25567:' /etc/shadow
    differs: Salt sets and locks the password again on each run
  - name: a clear password that the system hashed is kept
    setup: echo old:secret | chpasswd
    sls: |
      old: {user.present: [password: secret, hash_password: true]}
    unchanged: true
    differs: Salt does not know yescrypt
  - name: unlock
    setup: passwd -q -l old
    sls: |
      old: {user.present: [password_lock: false]}
    changes: {old: {passwd: XXX-REDACTED-XXX}}
    check: grep -q '^old:$6$old$hash:' /etc/shadow
  - name: a uid does not change unasked
    sls: |
      old: {user.present: [uid: 4101, shell: /bin/bash]}
    fails: set allow_uid_change
  - name: a missing group
    sls: |
      ann: {user.present: [groups: [ghost]]}
    fails: "are not present: ghost"
    differs: Salt fails in test mode too
  - name: a password cannot add a line
    sls: |
      old: {user.present: [password: "x\nroot:y"]}
    fails: colon or a line break
    differs: Salt writes it
  - name: a user that only the directory knows
    setup: |
      sed -i 's/^passwd:.*/passwd: files ldap/' /etc/nsswitch.conf
      printf '#!/bin/sh\n[ "$*" = "passwd far" ] && echo "far:*:7000:4001::/:/bin/sh"\n' > /usr/local/sbin/getent
      chmod +x /usr/local/sbin/getent
    sls: |
      far: {user.present: [gid: ops]}
    unchanged: true
    differs: Salt does not run getent
  - name: absent
    sls: |
      old: {user.absent: [purge: true]}
      ghost: user.absent
    changes: {old: {old: removed, old group: removed}}
    check: test ! -e /home/old && ! id old
