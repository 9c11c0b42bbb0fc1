setup: |
  for user in ann bob; do
    id=$((${id:-7000} + 1))
    echo "$user:x:$id:$id::/home/$user:/bin/sh" >> /etc/passwd; echo "$user:x:$id:" >> /etc/group
    install -d -o $user -g $user /home/$user
  done
  install -d -o bob -g bob -m 700 /home/bob/.ssh
  printf '# keys\nssh-rsa b2xk old\nno-pty ssh-ed25519 a2VwdA== kept\nssh-rsa Z29uZQ== gone\n' > /home/bob/.ssh/authorized_keys
  chown bob: /home/bob/.ssh/authorized_keys
cases:
  - name: present and absent
    setup: printf 'ssh-ed25519 b25l one\nssh-ed25519 dHdv two\n' > /srv/salt/keys; mkdir /etc/keys
    sls: |
      bmV3: {ssh_auth.present: [user: ann, enc: ed25519]}
      line: {ssh_auth.present: [user: ann, name: 'command="echo a, b",no-pty ssh-rsa bGluZQ== a long comment']}
      b2xk: {ssh_auth.present: [user: bob, comment: new, options: ['from="10.0.0.1"', no-pty]]}
      a2VwdA==: {ssh_auth.present: [user: bob, enc: ssh-ed25519, comment: kept, options: [no-pty]]}
      file: {ssh_auth.present: [user: bob, source: 'salt://keys', options: [no-pty], config: /etc/keys/%u]}
      Z29uZQ==: {ssh_auth.absent: [user: bob]}
      Z2hvc3Q=: {ssh_auth.absent: [user: bob]}
    changes: {line: {bGluZQ==: New}, b2xk: {b2xk: Updated}, file: {file: New}, Z29uZQ==: {Z29uZQ==: Removed}}
    check: |
      test "$(stat -c %U%a /home/ann/.ssh /home/ann/.ssh/authorized_keys | xargs)" = 'ann700 ann600'
      grep -qx 'no-pty ssh-ed25519 dHdv two' /etc/keys/bob

  - name: manage
    sls: "keys: {ssh_auth.manage: [user: bob, ssh_keys: ['no-pty ssh-ed25519 a2VwdA== kept', bmV3]]}"
    changes: {keys: {b2xk: Key removed, Z29uZQ==: Key removed, bmV3: New}}
    check: test "$(grep -c ssh- /home/bob/.ssh/authorized_keys)" = 2

  - name: manage heeds config
    sls: 'keys: {ssh_auth.manage: [user: bob, ssh_keys: [bmV3], config: .ssh/other]}'
    check: grep -q b2xk /home/bob/.ssh/authorized_keys; grep -q bmV3 /home/bob/.ssh/other
    differs: Salt empties the default file

  - name: a user's link to a file of root's is refused
    setup: echo secret > /etc/target; ln -sf /etc/target /home/bob/.ssh/authorized_keys; chown -h bob /home/bob/.ssh/authorized_keys
    sls: 'bmV3: {ssh_auth.present: [user: bob]}'
    fails: refused
    differs: Salt writes through it

  - name: a user's link to a folder of root's is refused
    setup: mkdir /etc/target; ln -s /etc/target /home/ann/.ssh; chown -h ann /home/ann/.ssh
    sls: 'bmV3: {ssh_auth.present: [user: ann]}'
    fails: refused
    differs: Salt writes through it

  - name: a link of root's that a user could have moved is refused
    setup: echo secret > /etc/target; ln -sf /etc/target /home/bob/.ssh/authorized_keys
    sls: 'bmV3: {ssh_auth.present: [user: bob]}'
    fails: refused
    differs: Salt writes through it

  - name: a user's link to their own folder is followed
    setup: install -d -o ann /home/ann/dotfiles; ln -s dotfiles /home/ann/.ssh; chown -h ann /home/ann/.ssh
    sls: 'bmV3: {ssh_auth.present: [user: ann]}'
    check: grep -q bmV3 /home/ann/dotfiles/authorized_keys

  - name: a comment adds no key
    sls: 'bmV3: {ssh_auth.present: [user: bob, comment: "x\nssh-rsa ZXZpbA=="]}'
    fails: single line
    differs: Salt adds it

  - name: a user who is not there
    sls: 'bmV3: {ssh_auth.present: [user: ghost]}'
    fails: ghost
