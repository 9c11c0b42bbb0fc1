needs: [ssh-keygen]
setup: |
  cat > /usr/local/sbin/ssh-keyscan <<'END'
  #!/bin/sh
  for host; do :; done
  [ $host = down ] && exit 1
  echo "$host ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOYwa3SVDbm8mcBJuyy2xr147rQ40mMkah/DBTl2wH82"
  [ $host = many ] && echo "$host ssh-rsa cnNh"
  exit 0
  END
  chmod +x /usr/local/sbin/ssh-keyscan
  mkdir -p /root/.ssh; rm -f /etc/ssh/ssh_known_hosts
  for host in rotated gone down; do echo "$host ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIHF2H/5Fi8rrA1ScyXPiQvtzwDBIHnlKGVsBHBAkzOc9"; done > /root/.ssh/known_hosts
cases:
  - name: by key, by scan, and absent
    ignore: [/root/.ssh/known_hosts.old]
    sls: |
      {% set plain = 'user: root, hash_known_hosts: False' %}
      given: {ssh_known_hosts.present: [{{ plain }}, enc: ssh-ed25519, key: AAAAC3NzaC1lZDI1NTE5AAAAICJGUaeIGE/J9uOO2WdkfNA71Kn/SjdUHW1rec979TkS, port: 2222]}
      scanned: {ssh_known_hosts.present: [{{ plain }}]}
      rotated: {ssh_known_hosts.present: [{{ plain }}, enc: ssh-ed25519, key: AAAAC3NzaC1lZDI1NTE5AAAAICJGUaeIGE/J9uOO2WdkfNA71Kn/SjdUHW1rec979TkS]}
      gone: {ssh_known_hosts.absent: [user: root]}
      ghost: {ssh_known_hosts.absent: [user: root]}
    check: ssh-keygen -F '[given]:2222'; ssh-keygen -F scanned; test "$(grep -c ^rotated /root/.ssh/known_hosts)" = 1; ! ssh-keygen -F gone

  - name: hashes agree with ssh-keygen
    setup: ssh-keygen -H 2> /dev/null
    sls: |
      gone: {ssh_known_hosts.absent: [user: root]}
      Many: {ssh_known_hosts.present: [name: many, port: 2222, fingerprint: 'SHA256:aKrG8n1k2ZVNWZk3ylnkneMpF+QwlKB0bs5B+fLIzME']}
    check: |
      ssh-keygen -F '[many]:2222' -f /etc/ssh/ssh_known_hosts
      test "$(stat -c %a /etc/ssh/ssh_known_hosts) $(cut -c1-3 /etc/ssh/ssh_known_hosts)" = '644 |1|'
      ! ssh-keygen -F gone
    differs: Salt takes neither this form of fingerprint nor a port with a hash

  - name: a key that is not pinned follows the host
    sls: |
      rotated: {ssh_known_hosts.present: [user: root]}
      down: {ssh_known_hosts.present: [user: root]}
    changes: {down: {}}
    check: test "$(ssh-keygen -F rotated | grep -v '^#' | cut -d' ' -f3)" = AAAAC3NzaC1lZDI1NTE5AAAAIOYwa3SVDbm8mcBJuyy2xr147rQ40mMkah/DBTl2wH82
    differs: Salt's test mode does not ask the host, and its real run fails in both cases

  - name: a wrong fingerprint
    sls: "rotated: {ssh_known_hosts.present: [user: root, fingerprint: '00:11']}"
    fails: none of their fingerprints match
