# The stubs record their calls, and keep the fake /proc's tables.
fakeproc: true
setup: |
  mkdir -p /proc/self /data /dev/disk/by-uuid
  touch /dev/sdb /dev/sdc; ln -s ../../sdb /dev/disk/by-uuid/1234
  echo '1 0 8:1 / / rw - ext4 /dev/sda rw' > /proc/self/mountinfo
  echo '/dev/sda / ext4 rw 0 0' > /proc/self/mounts
  echo 'Filename Type Size Used Priority' > /proc/swaps
  printf '# Static\n/dev/sda / ext4 defaults 0 1\n' > /etc/fstab
  cd /usr/local/sbin
  cat > mount <<'EOF'
  #!/bin/sh
  [ "$1" = -l ] && exit
  echo mount "$@" >> /run/calls
  [ $# = 1 ] && set -- -o defaults -t ext4 $(grep "$1" /etc/fstab | cut -f1) "$1"
  device=$5; [ "$5" = UUID=1234 ] && device=/dev/sdb
  case $device in /dev/*) [ -e $device ] || { echo "mount: $6: special device $5 does not exist." >&2; exit 32; } ;; esac
  sed -i "\| $6 |d" /proc/self/mountinfo
  echo "2 1 8:16 / $6 rw,$2 - $4 $device rw" >> /proc/self/mountinfo
  echo "$device $6 $4 rw,$2 0 0" >> /proc/self/mounts
  EOF
  printf '#!/bin/sh\necho umount "$@" >> /run/calls; sed -i "\\| $1 |d" /proc/self/mountinfo /proc/self/mounts\n' > umount
  printf '#!/bin/sh\necho "$1 partition 1024 0 -2" >> /proc/swaps\n' > swapon
  printf '#!/bin/sh\ncase $1 in -s) echo 1234 ;; -t) exit 2 ;; *) echo /dev/sdb: UUID=\\"1234\\" ;; esac\n' > blkid
  chmod +x mount umount swapon blkid
cases:
  - name: mount and persist
    sls: |
      /srv/new/: {mount.mounted: [device: UUID=1234, fstype: ext4, mkmnt: true, opts: [noatime, nofail], pass_num: 2]}
    changes: {/srv/new/: {mount: true, persist: new}}
    check: |
      test -d /srv/new -a "$(cat /run/calls)" = "mount -o noatime,nofail -t ext4 UUID=1234 /srv/new"
      test "$(tail -n 1 /etc/fstab | xargs)" = "UUID=1234 /srv/new ext4 noatime,nofail 0 2"
  - name: new options remount
    setup: mount -o defaults -t ext4 /dev/sdb /data; echo '/dev/sdb /data ext4 defaults' >> /etc/fstab
    sls: |
      /data: {mount.mounted: [device: /dev/sdb, fstype: ext4, opts: noatime]}
    changes: {/data: {umount: Forced remount because options (noatime) changed, persist: update}}
    check: test "$(tail -n 1 /run/calls)" = "mount -o noatime,remount -t ext4 /dev/sdb /data"
  - name: a dropped option is turned off
    setup: mount -o noexec -t ext4 /dev/sdb /data; echo '/dev/sdb /data ext4 noexec' >> /etc/fstab
    sls: |
      /data: {mount.mounted: [device: /dev/sdb, fstype: ext4]}
    check: test "$(tail -n 1 /run/calls)" = "mount -o exec,defaults,remount -t ext4 /dev/sdb /data"
    differs: Salt notices only options that it set itself
  - name: a share is mounted again for new options
    setup: mount -o vers=3 -t nfs files:/x /data
    sls: |
      /data: {mount.mounted: [device: "files:/x", fstype: nfs, opts: vers=4, persist: false]}
    check: test "$(cut -d' ' -f1 /run/calls | xargs)" = "mount umount mount"
  - name: another device
    setup: mount -o defaults -t ext4 /dev/sdc /data
    sls: |
      /data: {mount.mounted: [device: /dev/sdb, fstype: ext4, persist: false]}
    check: grep -q '/data .* /dev/sdb' /proc/self/mountinfo
    differs: Salt names the old device twice
  - name: nothing is unmounted for a device that does not exist
    setup: mount -o defaults -t ext4 /dev/sdc /data
    sls: |
      /data: {mount.mounted: [device: UUID=typo, fstype: ext4]}
    fails: was left there
    check: "! grep umount /run/calls"
    differs: Salt unmounts it
  - name: what fails to mount stays out of the fstab
    sls: |
      /data: {mount.mounted: [device: /dev/sdz, fstype: ext4]}
    fails: does not exist
  - name: watch remounts
    setup: mount -o defaults -t ext4 /dev/sdb /data
    sls: |
      edit: {cmd.run: [name: touch /etc/edited, creates: /etc/edited]}
      /data: {mount.mounted: [device: /dev/sdb, fstype: ext4, opts: defaults, persist: false, watch: [edit]]}
    check: tail -n 1 /run/calls | grep -q remount
  - name: unmounted
    setup: mount -o defaults -t ext4 /dev/sdb /data; echo '/dev/sdb /data ext4 defaults' >> /etc/fstab
    sls: |
      /data: {mount.unmounted: [persist: true]}
    changes: {/data: {umount: true, persist: purged}}
    check: "! grep /data /etc/fstab /proc/self/mountinfo"
  - name: swap
    sls: |
      /dev/sdc: mount.swap
    changes: {/dev/sdc: {type: partition, size: "1024", used: "0", priority: "-2", persist: new}}
    check: test "$(tail -n 1 /etc/fstab | xargs)" = "/dev/sdc none swap defaults 0 0"
  - name: entries come and go
    setup: echo '/dev/sdc /old ext4 defaults 0 0' >> /etc/fstab
    sls: |
      /dev/sdb: {mount.fstab_present: [fs_file: /data, fs_vfstype: ext4, mount_by: uuid]}
      /dev/sdc: {mount.fstab_absent: [fs_file: /old]}
    changes: {/dev/sdb: {persist: new}, /dev/sdc: {persist: removed}}
    check: grep -q '^UUID=1234' /etc/fstab && ! grep /old /etc/fstab && grep -q /data /proc/self/mountinfo
