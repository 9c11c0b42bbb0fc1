needs: [setfacl]
setup: |
  mkdir -p /srv/share/sub; touch /srv/share/file /srv/share/sub/file; ln -s /etc/passwd /srv/share/link
cases:
  - name: a new entry
    sls: |
      /srv/share/file: {acl.present: [acl_type: user, acl_name: daemon, perms: rw]}
    changes: {/srv/share/file: {new: {acl_name: daemon, acl_type: user, perms: rw}}}
    check: getfacl -p /srv/share/file | grep -qx user:daemon:rw-
  - name: defaults, all the way down
    sls: |
      /srv/share: {acl.present: [acl_type: "default:group", acl_name: adm, perms: rwx, recurse: true]}
    check: getfacl -p /srv/share/sub | grep -qx default:group:adm:rwx
  - name: X, and force
    setup: setfacl -R -m u:daemon:r,u:bin:r /srv/share
    sls: |
      /srv/share: {acl.present: [acl_type: user, acl_name: daemon, perms: rwX, recurse: true, force: true]}
    changes:
      /srv/share: {old: {acl_name: daemon, acl_type: user, perms: r--}, new: {acl_name: daemon, acl_type: user, perms: rwX}}
    check: |
      test "$(getfacl -p /srv/share/sub /srv/share/sub/file /etc/passwd | grep -e daemon -e bin | xargs)" = "user:daemon:rwx user:daemon:rw-"
    differs: Salt does not know X
  - name: absent, below the top
    setup: setfacl -m u:daemon:r /srv/share/sub/file
    sls: |
      /srv/share: {acl.absent: [acl_type: user, acl_name: daemon, recurse: true]}
    check: "! getfacl -pR /srv/share | grep daemon"
    differs: Salt reports no change
  - name: an unknown user wipes nothing
    setup: setfacl -m u:bin:r /srv/share/file
    sls: |
      /srv/share/file: {acl.present: [acl_type: user, acl_name: ghost, perms: r, force: true]}
    fails: no such account
    check: getfacl -p /srv/share/file | grep -q user:bin
    differs: Salt wipes the list first
