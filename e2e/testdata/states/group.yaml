needs: [groupadd, gpasswd]
ignore: [/etc/*-, /var/log/*]
setup: groupadd -g 4001 ops; gpasswd -M bin,daemon ops
cases:
  - name: new groups
    sls: |
      dev: {group.present: [gid: 4002, addusers: [bin, sys]]}
      twin: {group.present: [gid: 4001, non_unique: true]}
      svc: {group.present: [gid: null, system: true, members: null, addusers: null, delusers: null]}
    changes: {dev: {name: dev, passwd: x, gid: 4002, members: [bin, sys]}}
    check: test "$(getent group svc | cut -d':' -f3)" -lt 1000
  - name: number and members
    sls: |
      ops: {group.present: [gid: '4003', addusers: [sys, bin], delusers: [daemon, ghost]]}
    changes: {ops: {Final: All changes applied successfully}}
    check: grep -qx ops:x:4003:bin,sys /etc/group
  - name: no members
    sls: |
      ops: {group.present: [members: []]}
    check: grep -qx 'ops:x:4001:' /etc/group
  - name: order does not matter
    sls: |
      ops: {group.present: [members: [daemon, bin]]}
    unchanged: true
  - name: a number that is taken
    sls: |
      dev: {group.present: [gid: 4001]}
    fails: already taken by group ops
  - name: a member that does not exist
    sls: |
      ops: {group.present: [addusers: [ghost]]}
    fails: does not exist
  - name: absent
    sls: |
      ops: group.absent
      ghost: group.absent
    changes: {ops: {ops: ""}}
