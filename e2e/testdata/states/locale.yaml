needs: [locale-gen]
ignore: [/usr/lib/locale/*, /etc/*.bak, /etc/default/*.bak] # Salt leaves backups.
setup: |
  rm -f /usr/lib/locale/locale-archive /etc/default/locale
  printf '# Locales\n# de_DE ISO-8859-1\n# de_DE@euro ISO-8859-15\n' > /etc/locale.gen
cases:
  - name: generate one, and make it the system's
    sls: |
      de_DE ISO-8859-1: locale.present
      de_DE: locale.system
    changes: {de_DE: {locale: de_DE}}
    check: locale -a | grep -qx de_DE && grep -qx 'de_DE ISO-8859-1' /etc/locale.gen && grep -qx 'LANG="de_DE"' /etc/default/locale
  - name: without locale-gen
    setup: rm /usr/sbin/locale-gen
    sls: |
      de_DE@euro: locale.present
    check: locale -a | grep -qx de_DE@euro
    differs: Salt needs to be told the charmap
  - name: other spellings
    setup: printf 'LC_TIME=C\nLANG=C.UTF-8' > /etc/default/locale
    sls: |
      C.UTF-8: locale.system
      C.utf-8: locale.present
    unchanged: true
  - name: localectl keeps the other variables
    config: {grains: {init: systemd, os_family: RedHat}}
    setup: |
      printf 'LANG=C\nLC_TIME="C"\n' > /etc/locale.conf
      printf '#!/bin/sh\nshift; printf "%%s\\n" "$@" > /etc/locale.conf\n' > /usr/local/sbin/localectl
      chmod +x /usr/local/sbin/localectl
    sls: |
      C.UTF-8: locale.system
    check: test "$(xargs < /etc/locale.conf)" = "LANG=C.UTF-8 LC_TIME=C"
    differs: Salt does not go by the init grain
  - name: an unknown locale
    sls: |
      xx_YY.UTF-8: locale.present
    fails: is not in /usr/share/i18n/SUPPORTED
