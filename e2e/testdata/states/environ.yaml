cases:
  - name: later commands see the variables
    repeats: true
    differs: Salt's test mode reports success for a pending change
    sls: |
      ONE:
        environ.setenv: [value: '1']
      several:
        environ.setenv: [{value: {TWO: b, ONE: false}}, {false_unsets: true}]
      again:
        environ.setenv: [{name: TWO}, {value: b}]
      show:
        cmd.run: [name: 'echo ${ONE-unset} $TWO']
    changes:
      ONE: {ONE: '1'}
      several: {TWO: b, ONE: null}
      again: {}
      show: {retcode: 0, stdout: unset b, stderr: ''}
  - name: a number is refused
    sls: |
      N:
        environ.setenv: [value: 1]
    fails: Environ value must be string, dict or False
