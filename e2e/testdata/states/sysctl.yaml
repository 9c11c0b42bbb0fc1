# /proc/sys is a folder of plain files here.
setup: |
  mkdir -p /proc/sys/vm /proc/sys/net/ipv4/conf/eth0.10
  echo 60 > /proc/sys/vm/swappiness
  printf '32768\t60999\n' > /proc/sys/net/ipv4/ip_local_port_range
  echo 0 > /proc/sys/net/ipv4/conf/eth0.10/rp_filter
  printf '# vm.swappiness = 1\nvm.swappiness=60\n' > /etc/sysctl.conf
cases:
  - name: the kernel and the file
    sls: |
      vm.swappiness: {sysctl.present: [value: 10]}
      net.ipv4.ip_local_port_range: {sysctl.present: [value: 32768 60999, config: /etc/new.d/ports.conf]}
    changes: {vm.swappiness: {vm.swappiness: 10}}
    check: |
      test "$(cat /proc/sys/vm/swappiness)" = 10
      test "$(tail -n 1 /etc/sysctl.conf)" = "vm.swappiness = 10"
      grep -qx 'net.ipv4.ip_local_port_range = 32768 60999' /etc/new.d/ports.conf
  - name: only the kernel has drifted
    setup: echo 5 > /proc/sys/vm/swappiness
    sls: |
      vm.swappiness: {sysctl.present: [value: 60]}
    check: test "$(cat /proc/sys/vm/swappiness)" = 60
  - name: an interface with a dot in its name, under systemd
    config: {grains: {init: systemd}}
    sls: |
      net.ipv4.conf.eth0/10.rp_filter: {sysctl.present: [value: 2]}
    check: grep -qx 2 /proc/sys/net/ipv4/conf/eth0.10/rp_filter && grep -q rp_filter /etc/sysctl.d/99-salt.conf
    differs: Salt does not go by the init grain
  - name: an unknown parameter is not saved
    sls: |
      vm.ghost: {sysctl.present: [value: 1]}
    fails: does not exist
    differs: Salt saves it first
  - name: a value cannot add a line
    sls: |
      vm.swappiness: {sysctl.present: [value: "1\nvm.other = 2"]}
    fails: one line
    differs: Salt writes it
