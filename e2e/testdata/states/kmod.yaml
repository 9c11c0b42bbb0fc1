fakeproc: true
ignore: [/etc/modules.bak] # Salt leaves a backup.
setup: |
  echo 'loop 32768 0 - Live 0x0' > /proc/modules
  modules=/lib/modules/$(uname -r)
  mkdir -p $modules/kernel /etc/modules-load.d
  for name in loop bridge br_netfilter; do touch $modules/kernel/$name.ko; echo "kernel/$name.ko:" >> $modules/modules.dep; done
  echo kernel/fs/ext4.ko > $modules/modules.builtin
  rm -f /bin/systemctl /usr/bin/systemctl
  printf '# At boot\nloop\n#br_netfilter\n' > /etc/modules
  cd /usr/local/sbin
  cat > modprobe <<'EOF'
  #!/bin/sh
  case $1 in
  br[-_]netfilter) printf 'br_netfilter 1 0 - Live 0x0\nbridge 2 1 br_netfilter, Live 0x0\n' >> /proc/modules ;;
  loop|ext4) ;;
  *) echo "modprobe: FATAL: Module $1 not found" >&2; exit 1 ;;
  esac
  EOF
  printf '#!/bin/sh\ngrep -q "^$1 " /proc/modules && sed -i "/^$1 /d" /proc/modules\n' > rmmod
  printf '#!/bin/sh\ncut -d" " -f1-3 /proc/modules\n' > lsmod
  chmod +x modprobe rmmod lsmod
cases:
  - name: load, with what it depends on
    sls: |
      net: {kmod.present: [mods: [loop, br_netfilter], persist: true]}
    changes: {net: {br_netfilter: loaded, bridge: loaded}}
    check: grep -qx br_netfilter /etc/modules
  - name: a dash, a module that is built in, and systemd's file
    config: {grains: {systemd: {version: "252"}}}
    sls: |
      br-netfilter: {kmod.present: [persist: true]}
      ext4: kmod.present
    changes: {ext4: {}}
    check: grep -qx br-netfilter /etc/modules-load.d/salt_managed.conf
    differs: Salt fails on both
  - name: unload
    sls: |
      loop: {kmod.absent: [persist: true]}
      bridge: kmod.absent
    changes: {loop: {loop: removed}}
    check: test ! -s /proc/modules && grep -qx '#loop' /etc/modules
  - name: forget one that is not loaded
    setup: ": > /proc/modules"
    sls: |
      loop: {kmod.absent: [persist: true, comment: false]}
    check: "! grep loop /etc/modules"
    differs: Salt fails, since rmmod does
  - name: an unknown module
    sls: |
      ghost: {kmod.present: [persist: true]}
    fails: not found
