cases:
  - name: a job is added, and saved for the minion to come
    differs: Salt needs a running minion
    sls: |
      nightly:
        schedule.present:
          - function: state.apply
          - job_args: [web]
          - when: '17:00'
          - splay: {start: 1, end: 30}
    changes: {nightly: {nightly: added}}
    check: grep -rq "when. '17:00'" /etc/salt/minion.d/_schedule.conf

  - name: configured jobs are changed, removed, enabled and disabled
    differs: Salt needs a running minion
    config:
      schedule:
        changed: {function: test.ping, hours: 1}
        gone: {function: test.ping, hours: 1}
        woken: {function: test.ping, hours: 1, enabled: false}
        stilled: {function: test.ping, hours: 1}
    sls: |
      changed: {schedule.present: [function: test.ping, hours: 2]}
      gone: {schedule.absent: []}
      woken: {schedule.enabled: []}
      stilled: {schedule.disabled: []}
    changes: {gone: {gone: removed}, woken: {woken: enabled}, stilled: {stilled: disabled}}

  - name: a returner is refused
    differs: Brine has no returners
    sls: |
      report: {schedule.present: [function: test.ping, hours: 2, returner: smtp]}
    fails: no returners

  - name: beacons are added, removed, enabled and disabled
    differs: Salt needs a running minion
    config:
      beacons:
        ps: [processes: {sshd: stopped}]
        load: [averages: {1m: [0, 4]}, enabled: false]
        memusage: [percent: 90%]
    sls: |
      diskusage: {beacon.present: [/: 90%, interval: 60, save: True]}
      ps: {beacon.absent: [save: True]}
      load: {beacon.enabled: [save: True]}
      memusage: {beacon.disabled: [save: True]}
    changes: {diskusage: {diskusage: added}, ps: {ps: removed}, load: {load: enabled}, memusage: {memusage: disabled}}
