ignore: [/etc/salt/grains]
cases:
  - name: values and lists
    setup: |
      echo '{old: 1, gone: {a: 1, b: 2}, roles: [web, db], one: x, drop: [a, b, c], map: {k: v}}' >/etc/salt/grains
    sls: |
      site/rack:
        grains.present: [{value: 7}, {delimiter: /}]
      map:
        grains.present: [{value: [1]}, {force: true}]
      old: grains.absent
      gone:a:
        grains.absent: [destructive: true]
      roles:
        grains.list_present: [value: [cache, queue]]
      fresh:list:
        grains.list_present: [value: first]
      one:
        grains.append: [{value: y}, {convert: true}]
      drop:
        grains.list_absent: [value: [a, c, z]]
      kernel: grains.exists
    changes:
      site/rack: {site: {rack: 7}}
      old: {grain: old, value: null}
      gone:a: {deleted: 'gone:a'}
      roles: {new: {roles: [web, db, cache, queue]}}
      fresh:list: {new: {fresh: {list: [first]}}}
      one: {added: y}
      drop: {deleted: [a, c]}
  - name: a list is not overwritten without force
    config: {grains: {roles: [web]}}
    sls: |
      roles:
        grains.present: [value: db]
      kernel:
        grains.list_present: [value: x]
      missing:
        grains.append: [value: x]
      absent: grains.exists
    fails: Use 'force=True' to overwrite
