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
      grains: saltutil.sync_grains
      modules: saltutil.sync_modules
      pillar: saltutil.sync_pillar
      states: saltutil.sync_states
      beacons: saltutil.sync_beacons
      clouds: saltutil.sync_clouds
      engines: saltutil.sync_engines
      executors: saltutil.sync_executors
      log_handlers: saltutil.sync_log_handlers
      matchers: saltutil.sync_matchers
      output: saltutil.sync_output
      outputters: saltutil.sync_outputters
      proxymodules: saltutil.sync_proxymodules
      renderers: saltutil.sync_renderers
      returners: saltutil.sync_returners
      sdb: saltutil.sync_sdb
      serializers: saltutil.sync_serializers
      thorium: saltutil.sync_thorium
    differs: Salt lists the file server once a run
    changes:
      utils: {utils: [utils.a]}
      all: {states: [states.b]}
      states: {}
