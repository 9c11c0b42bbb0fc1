needs: [crontab]
ignore: [/var/spool/cron/crontabs] # each file holds the time at which it was installed
setup: |
  crontab - <<'END'
  5 5 * * * mine
  # Lines below here are managed by Salt, do not edit
  OLD=1
  PATH=/bin
  # kept SALT_CRON_IDENTIFIER:backup
  0 1 * * * backup --old
  # SALT_CRON_IDENTIFIER:stale
  * * * * * stale
  7 * * * * nameless
  # SALT_CRON_IDENTIFIER:boot
  @reboot boot
  END
cases:
  - name: jobs and variables
    sls: |
      backup --new: {cron.present: [identifier: backup, minute: 0, hour: '*/2', dayweek: MON]}
      nameless: {cron.present: [minute: 7, identifier: named]}
      report: {cron.present: [special: '@daily', comment: "two\nlines", commented: True]}
      theirs: {cron.present: [user: nobody, minute: 1, identifier: null]}
      stale: {cron.absent: [minute: 5]}
      boot: {cron.absent: [special: '@reboot']}
      mine: {cron.absent: []}
      PATH: {cron.env_present: [value: '/usr/bin:/bin']}
      MAILTO: {cron.env_present: [value: '""']}
      OLD: {cron.env_absent: []}
    changes: {theirs: {nobody: theirs}, OLD: {root: OLD}, mine: {}}
    check: |
      crontab -u nobody -l | grep -qx '1 \* \* \* \* theirs'
      crontab -l > /run/tab
      diff - /run/tab <<'END'
      5 5 * * * mine
      # Lines below here are managed by Salt, do not edit
      PATH=/usr/bin:/bin
      MAILTO=""
      # kept SALT_CRON_IDENTIFIER:backup
      0 */2 * * mon backup --new
      # SALT_CRON_IDENTIFIER:named
      7 * * * * nameless
      # two
      # lines SALT_CRON_IDENTIFIER:report
      #DISABLED#@daily report
      END
    differs: Salt's test mode misses a job with a special time that is to be removed

  - name: a random time is drawn once
    sls: |
      job: {cron.present: [minute: random, hour: '3:4']}
      EMPTY: {cron.env_present: []}
    check: crontab -l | grep -Eqx '[0-9]+ [34] \* \* \* job'

  - name: crontab refuses a bad time
    sls: 'job: {cron.present: [minute: 61]}'
    fails: bad minute
    check: '! crontab -l | grep -q 61'

  - name: a user who is not there
    sls: 'job: {cron.present: [user: ghost]}'
    fails: ghost

  - name: a command adds no line
    sls: 'job: {cron.present: [name: "a\n* * * * * b"]}'
    fails: single line
    differs: Salt adds it

  - name: a whole file
    setup: echo '{{ minute }} * * * * whole' > /srv/salt/tab
    sls: "salt://tab: {cron.file: [template: jinja, context: {minute: 3}]}"
    check: test "$(crontab -l)" = '3 * * * * whole'
