cases:
  - name: extensions are fetched
    repeats: true
    setup: |
      mkdir /srv/salt/_utils /srv/salt/_states /srv/salt/_modules /srv/salt/_grains /srv/salt/_pillar
    sls: |
      write:
        cmd.run: [name: touch /srv/salt/_utils/a.py /srv/salt/_states/b.py]
      utils: saltutil.sync_utils
      all: saltutil.sync_all
      {% for kind in 'grains modules pillar states beacons clouds engines executors log_handlers matchers output outputters
        proxymodules renderers returners sdb serializers thorium'.split() %}
      {{ kind }}: saltutil.sync_{{ kind }}
      {% endfor %}
    differs: Salt lists the file server once a run
    changes:
      utils: {utils: [utils.a]}
      all: {states: [states.b]}
      states: {}
