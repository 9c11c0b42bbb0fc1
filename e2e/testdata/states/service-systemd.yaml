# systemd is never booted. The real systemctl enables and masks; a stub stands in for the verbs that need the daemon.
needs: [systemctl]
setup: |
  mkdir -p /run/systemd/system /run/units /etc/systemd/system
  printf '[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n' > /lib/systemd/system/web.service
  printf '#!/bin/sh\nshift; exec "$@"\n' > /usr/local/sbin/systemd-run
  cat > /usr/local/sbin/systemctl <<'EOF'
  #!/bin/sh
  verb= unit=
  for word; do case $word in -*|0) ;; *) if [ -z "$verb" ]; then verb=$word; else unit=$word; fi ;; esac; done
  load=not-found active=inactive stale=no
  [ -e "/lib/systemd/system/$unit" ] && load=loaded
  [ -e "/run/units/$unit" ] && active=active
  [ -e /run/stale ] && stale=yes
  case $verb in
  show) printf 'LoadState=%s\nActiveState=%s\nNeedDaemonReload=%s\n' $load $active $stale; exit ;;
  status)
    [ $stale = yes ] && echo "Warning: $unit changed on disk. Run 'systemctl daemon-reload' to reload units."
    [ $load = loaded ] || exit 4
    [ $active = active ] || exit 3
    exit ;;
  is-active) [ $active = active ] || exit 3; exit ;;
  daemon-reload) rm -f /run/stale ;;
  stop) rm -f "/run/units/$unit" ;;
  start|restart|reload|force-reload)
    [ -L "/etc/systemd/system/$unit" ] && { echo "Failed to start $unit: Unit $unit is masked." >&2; exit 1; }
    [ -e /run/exits ] || touch "/run/units/$unit" ;;
  *) SYSTEMD_OFFLINE=1 exec /bin/systemctl "$@" ;;
  esac
  echo $verb >> /run/verbs
  EOF
  chmod +x /usr/local/sbin/systemctl /usr/local/sbin/systemd-run
cases:
  - name: start and enable
    sls: |
      web: {service.running: [enable: true, init_delay: 0.01]}
    changes: {web: {web: true}}
    check: test -e /run/units/web.service -a -L /etc/systemd/system/multi-user.target.wants/web.service
  - name: stop and disable
    setup: systemctl enable web.service 2>&1; systemctl start web.service
    sls: |
      web: {service.dead: [enable: false]}
    check: test ! -e /run/units/web.service -a ! -L /etc/systemd/system/multi-user.target.wants/web.service
  - name: enabled starts nothing
    sls: |
      web: service.enabled
    changes: {web: {web: true}}
    check: test ! -e /run/verbs
  - name: disabled stops nothing
    setup: systemctl enable web.service 2>&1; systemctl start web.service
    sls: |
      web: service.disabled
      ghost: service.disabled
    changes: {web: {web: true}}
    check: test -e /run/units/web.service
  - name: masks
    setup: ln -s /dev/null /etc/systemd/system/old.service
    sls: |
      web: service.masked
      brief: {service.masked: [runtime: true]}
      old: service.unmasked
    changes:
      web: {masked: {old: false, new: true}}
      brief: {runtime masked: {old: false, new: true}}
      old: {masked: {old: true, new: false}}
    check: test -L /etc/systemd/system/web.service -a -L /run/systemd/system/brief.service -a ! -L /etc/systemd/system/old.service
  - name: unmask to start
    setup: ln -s /dev/null /etc/systemd/system/web.service
    sls: |
      web: {service.running: [unmask: true, no_block: true]}
    check: test -e /run/units/web.service
  - name: a masked unit does not start
    setup: ln -s /dev/null /etc/systemd/system/web.service
    sls: |
      web: service.running
    fails: is masked
  - name: a service that exits at once has failed
    setup: touch /run/exits
    sls: |
      web: service.running
    fails: Service web failed to start
  - name: a missing service
    sls: |
      ghost: service.running
    fails: The named service ghost is not available
  - name: a changed unit is read before the restart, and not in test mode
    setup: touch /run/units/web.service /run/stale
    sls: |
      edit: {cmd.run: [name: touch /etc/edited, creates: /etc/edited]}
      web: {service.running: [watch: [edit]]}
    changes: {web: {web: true}}
    check: test "$(xargs < /run/verbs)" = "daemon-reload restart"
    differs: Salt has systemd read the files in test mode too
  - name: watch reloads
    setup: touch /run/units/web.service
    sls: |
      edit: {cmd.run: [name: touch /etc/edited, creates: /etc/edited]}
      plain: {service.running: [name: web, reload: true, watch: [edit]]}
      forced: {service.running: [name: web, reload: true, force: true, watch: [edit]]}
      full: {service.running: [name: web, full_restart: true, watch: [edit]]}
    check: test "$(xargs < /run/verbs)" = "reload force-reload restart"
  - name: a service that has just started is not restarted
    sls: |
      edit: {cmd.run: [name: touch /etc/edited, creates: /etc/edited]}
      web: {service.running: [watch: [edit]]}
    check: test "$(xargs < /run/verbs)" = start
  - name: a system that is not booted can only enable
    setup: rm -r /run/systemd /usr/local/sbin/systemctl
    sls: |
      web: service.running
      boot: {service.enabled: [name: web]}
    changes: {web: {}, boot: {web: true}}
    check: test -L /etc/systemd/system/multi-user.target.wants/web.service
    differs: on Debian, Salt then looks only for init scripts
