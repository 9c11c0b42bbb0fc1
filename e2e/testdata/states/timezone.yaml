setup: |
  rm -f /usr/bin/timedatectl /bin/timedatectl /etc/adjtime /etc/default/rcS
  ln -sf /usr/share/zoneinfo/Etc/UTC /etc/localtime
cases:
  - name: a new zone
    sls: |
      Europe/Berlin: timezone.system
    changes: {Europe/Berlin: {timezone: Europe/Berlin}}
    check: test "$(date -d @0 +%Z)" = CET -a "$(cat /etc/timezone)" = Europe/Berlin
  - name: another name for the same rules
    sls: |
      UTC: {timezone.system: [utc: false]}
    unchanged: true
  - name: the hardware clock, without systemd
    setup: printf '0.5 100 0.0\n100\nLOCAL\n' > /etc/adjtime
    sls: |
      Etc/UTC: timezone.system
    changes: {Etc/UTC: {utc: true}}
    check: test "$(xargs < /etc/adjtime)" = "0.5 100 0.0 100 UTC"
    differs: Salt overlooks LOCAL in that file
  - name: under systemd
    config: {grains: {init: systemd}}
    setup: |
      printf '0.0 0 0\n0\nLOCAL\n' > /etc/adjtime
      printf '#!/bin/sh\necho "$*" >> /run/calls\n[ $1 != set-local-rtc ] || rm /etc/adjtime\n' > /usr/local/sbin/timedatectl
      chmod +x /usr/local/sbin/timedatectl
    sls: |
      Asia/Tokyo: timezone.system
    check: test "$(xargs < /run/calls)" = "set-timezone -- Asia/Tokyo set-local-rtc false"
    differs: the stub prints no status
  - name: an unknown zone
    sls: |
      Mars/Olympus: timezone.system
    fails: no time zone
