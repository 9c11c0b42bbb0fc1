{#- Converts a stock Salt minion to Brine: salt TARGET state.apply brine.convert

The service keeps its name. Once the job has returned, convert.sh has it run Brine, and gives it
back to Salt unless Brine connects in time.

Pillar, all optional:

  brine:
    source: https://example.com/brine  # the program, unless the package brine is installed; by default salt://brine/brine-CPUARCH
    source_hash: sha256=...            # needed unless source is salt://
    wait: 120                          # seconds for Brine to connect
    service: salt-minion
-#}
{%- set settings = pillar.get('brine', {}) %}
{%- set service = settings.get('service', 'salt-minion') %}
{%- set root = opts['root_dir'].rstrip('/') %}
{%- set program = root ~ '/usr/bin/brine' %}
{%- set packaged = salt['file.file_exists'](root ~ '/usr/lib/systemd/system/brine-minion.service') %}
{%- set script = root ~ '/usr/local/libexec/brine-convert' %}
{%- set config = salt['file.dirname'](opts['conf_file']) %}

{%- if 'brineversion' in grains %}

brine-is-running:
  test.succeed_without_changes:
    - name: This minion is already Brine's

{%- else %}

brine-has-a-service:
  cmd.run:
    - name: {{ ('echo ' ~ (service ~ ' is not a running systemd service; convert this host by hand') | quote ~ ' >&2; exit 1') | json }}
    - unless: {{ ('systemctl is-active --quiet ' ~ service | quote) | json }}

# It has the package's path, so that the package can take its place.
brine-program:
  {%- if packaged %}
  file.exists:
    - name: {{ program | json }}
  {%- else %}
  file.managed:
    - name: {{ program | json }}
    - source: {{ settings.get('source', 'salt://brine/brine-' ~ grains['cpuarch']) | json }}
    {%- if 'source_hash' in settings %}
    - source_hash: {{ settings['source_hash'] | json }}
    {%- endif %}
    - mode: '0755'
    - makedirs: True
    - show_changes: False
  {%- endif %}
    - require:
      - cmd: brine-has-a-service

brine-script:
  file.managed:
    - name: {{ script | json }}
    - source: salt://brine/convert.sh
    - mode: '0755'
    - makedirs: True
    - show_changes: False
    - require:
      - cmd: brine-has-a-service

# This also shows that the program runs here, takes the configuration, and reaches a master of Brine.
brine-key:
  cmd.run:
    - name: {{ (program | quote ~ ' migrate minion -c ' ~ config | quote) | json }}
    - require:
      - file: brine-program

# $PPID is the process of this job, unless jobs are threads of the minion.
{%- set job = '$PPID' if opts.get('multiprocessing', True) else (opts['cachedir'] ~ '/proc') | quote %}
{%- set words = [script, service, program, config, root, settings.get('wait', 120) | int | string] | map('quote') | join(' ') %}
brine-switch:
  cmd.run:
    - name: {{ ('systemd-run --collect --unit=brine-convert ' ~ words ~ ' ' ~ job) | json }}
    - shell: /bin/sh
    - order: last
    - require:
      - file: brine-script
      - cmd: brine-key

{%- endif %}
