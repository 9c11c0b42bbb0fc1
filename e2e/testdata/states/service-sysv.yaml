needs: [update-rc.d, service]
setup: |
  rm -f /bin/systemctl /usr/bin/systemctl
  printf '#!/bin/sh\necho N 2\n' > /usr/local/sbin/runlevel
  printf '#!/bin/sh\nexec update-rc.d "$1" defaults\n' > /usr/local/sbin/insserv # Only Salt runs it.
  cat > /etc/init.d/web <<'EOF'
  #!/bin/sh
  ### BEGIN INIT INFO
  # Provides: web
  # Required-Start:
  # Required-Stop:
  # Default-Start: 2 3 4 5
  # Default-Stop: 0 1 6
  ### END INIT INFO
  case $1 in
  status) [ -e /run/web ] || exit 3; exit ;;
  stop) rm -f /run/web ;;
  *) [ -e /run/broken ] && { echo bad configuration >&2; exit 1; }; touch /run/web ;;
  esac
  echo $1 >> /run/verbs
  EOF
  chmod +x /etc/init.d/web /usr/local/sbin/runlevel /usr/local/sbin/insserv
cases:
  - name: start and enable a new script
    sls: |
      web: {service.running: [enable: true]}
    changes: {web: {web: true}}
    check: test -e /run/web -a -L /etc/rc2.d/S01web
  - name: stop and disable
    setup: update-rc.d web defaults; touch /run/web
    sls: |
      web: {service.dead: [enable: false]}
    check: test ! -e /run/web -a -L /etc/rc2.d/K01web
  - name: stop
    setup: touch /run/web
    sls: |
      web: service.dead
    changes: {web: {web: false}}
  - name: sig overrides the script
    setup: setsid sleep 86 > /dev/null 2>&1 &
    sls: |
      web: {service.running: [sig: sleep 86]}
    unchanged: true
  - name: listen restarts
    setup: touch /run/web
    sls: |
      web: {service.running: [listen: [cmd: edit]]}
      edit: {cmd.run: [name: touch /etc/edited, creates: /etc/edited]}
    check: test "$(cat /run/verbs)" = restart
  - name: a failure quotes the script
    setup: touch /run/broken
    sls: |
      web: service.running
    fails: bad configuration
  - name: masks need systemd
    sls: |
      web: service.masked
    fails: needs systemd
  - name: chkconfig
    setup: |
      rm /usr/sbin/update-rc.d
      cat > /usr/local/sbin/chkconfig <<'EOF'
      #!/bin/sh
      echo "$*" >> /run/calls
      [ "$2" != on ] || { mkdir -p /etc/rc.d/rc2.d; ln -s ../init.d/web /etc/rc.d/rc2.d/S50web; }
      EOF
      chmod +x /usr/local/sbin/chkconfig
    sls: |
      web: service.enabled
    check: test "$(xargs < /run/calls)" = "--add web web on"
    differs: Salt chooses its tool by the distribution's name
