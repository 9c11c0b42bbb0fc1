cases:
  - name: nop does nothing
    sls: |
      idle: test.nop
    unchanged: true
