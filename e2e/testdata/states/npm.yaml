needs: [npm]
ignore: ['/root/.npm*', '/tmp/node-compile-cache*']
setup: |
  mkdir -p /srv/src/package /srv/app/node_modules/@my/old
  echo '{"name": "tiny", "version": "1.2.0"}' >/srv/src/package/package.json
  tar -C /srv/src -czf /srv/tiny.tgz package
  echo '{"name": "@my/old", "version": "2.1.0"}' >/srv/app/node_modules/@my/old/package.json
  echo '{"dependencies": {"@my/old": "^2"}}' >/srv/app/package.json
  printf 'offline=true\naudit=false\nprefix=/srv/global\n' >/root/.npmrc
cases:
  - name: a global package
    ignore: ['/srv/global*']
    differs: Salt installs a tarball on every run
    sls: |
      /srv/tiny.tgz: npm.installed
    changes:
      /srv/tiny.tgz: {old: [], new: [/srv/tiny.tgz]}
    check: test -f /srv/global/lib/node_modules/tiny/package.json
  - name: versions and ranges that are met
    unchanged: true
    differs: Salt installs a range on every run
    sls: |
      met:
        npm.installed: [{pkgs: ['@my/old', '@my/old@2.1.0', '@my/old@^2.0']}, {dir: /srv/app}]
  - name: a range that is not met
    sls: |
      '@my/old@^3':
        npm.installed: [dir: /srv/app]
    fails: Error installing '@my/old@^3'
  - name: removal
    sls: |
      '@my/old':
        npm.removed: [dir: /srv/app]
    changes:
      '@my/old': {'@my/old': Removed}
  - name: bootstrap
    repeats: true
    differs: Salt's test mode gives npm's report as changes
    setup: |
      echo '{"dependencies": {"tiny": "file:/srv/tiny.tgz"}}' >/srv/app/package.json
    sls: |
      /srv/app: npm.bootstrap
    changes:
      /srv/app: {/srv/app: Bootstrapped}
