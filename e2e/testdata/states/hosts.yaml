setup: |
  printf '# hosts\n127.0.0.1\t\tlocalhost\n10.0.0.1\t\tone uno\n10.0.0.2\t\ttwo\n10.0.0.3\t\tthree\n10.0.0.4\t\tfour\n' > /etc/hosts
cases:
  - name: present, absent and only
    sls: |
      eins: {host.present: [ip: 10.0.0.1, comment: the first]}
      two: {host.present: [ip: ['fd00::2'], clean: True]}
      localhost: {host.present: [ip: 127.0.0.1]}
      three: {host.absent: [ip: 10.0.0.3]}
      ghost: {host.absent: [ip: [10.0.0.9]]}
      10.0.0.4: {host.only: [hostnames: [vier, quatre]]}
    changes:
      two: {added: {'fd00::2': [two]}, removed: {10.0.0.2: [two]}}
      10.0.0.4: {10.0.0.4: {old: four, new: vier quatre}}
    check: test "$(getent hosts eins | xargs)" = '10.0.0.1 one uno eins'; ! grep -q three /etc/hosts

  - name: the rest of the file stays
    setup: |
      printf '127.0.0.1 localhost\n\n127.0.0.1  a b # c\n::1 localhost' > /srv/hosts
    config: {hosts.file: /srv/hosts}
    sls: |
      a: {host.absent: [ip: 127.0.0.1]}
      new: {host.present: [ip: 10.0.0.1]}
    check: |
      printf '127.0.0.1 localhost\n\n127.0.0.1  b # c\n::1 localhost\n10.0.0.1\t\tnew\n' | cmp - /srv/hosts
    differs: Salt writes the whole file anew

  - name: a name adds no line
    sls: 'x: {host.present: [name: "a\n10.6.6.6 bank", ip: 10.0.0.1]}'
    fails: must not contain
    differs: Salt adds it

  - name: an address must be one
    sls: 'x: {host.present: [ip: None]}'
    fails: Invalid IP Address
    differs: Salt checks only an address that is in the file already
