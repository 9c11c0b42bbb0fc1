cases:
  - name: require_in passes over an SLS that only includes
    setup: |
      echo 'include: [first]' >/srv/salt/meta.sls
      echo 'echo first >>/opt/order: {cmd.run: [creates: /opt/order]}' >/srv/salt/first.sls
    sls: |
      include: [meta]
      second:
        cmd.run:
          - name: echo second >>/opt/order
          - unless: grep second /opt/order
          - require_in: [sls: meta]
    check: test "$(xargs </opt/order)" = 'first second'
