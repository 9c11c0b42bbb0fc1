# The stubs print what OpenRC 0.45 does. Installing the real one would replace the host's init scripts' manager.
setup: |
  mkdir -p /etc/runlevels/boot /etc/runlevels/default
  cat > /usr/local/sbin/rc-update <<'EOF'
  #!/bin/sh
  verb=$1; shift 2
  case $verb in
  add) for level in ${*:-default}; do touch /etc/runlevels/$level/web; done ;;
  delete) for level; do rm /etc/runlevels/$level/web; done ;;
  *) printf '%20s | %s\n' web "$(find /etc/runlevels -name web | cut -d/ -f4 | xargs)" ;;
  esac
  EOF
  cat > /usr/local/sbin/rc-service <<'EOF'
  #!/bin/sh
  case $2 in status) [ -e /run/web ] || exit 3 ;; start) touch /run/web ;; stop) rm /run/web ;; *) exit 1 ;; esac
  EOF
  chmod +x /usr/local/sbin/rc-*
cases:
  - name: start, and move to other runlevels
    config: &alpine {grains: {os_family: Alpine}}
    setup: touch /etc/runlevels/default/web
    sls: |
      web: {service.running: [enable: true, runlevels: [boot]]}
    check: test -e /run/web -a -e /etc/runlevels/boot/web -a ! -e /etc/runlevels/default/web
    differs: &stubs Salt does not run rc-service
  - name: stop, and leave every runlevel
    config: *alpine
    setup: touch /run/web /etc/runlevels/default/web /etc/runlevels/boot/web
    sls: |
      web: {service.dead: [enable: false]}
    check: test ! -e /run/web -a -z "$(find /etc/runlevels -name web)"
    differs: *stubs
