needs: [python3, pip3, virtualenv]
ignore: [/root/.local]
# /srv/wheels has tiny-lib 1.0 and 2.0, and other 1.0. /srv/env borrows the system's pip, since a copy is slow to start.
setup: |
  mkdir /srv/wheels
  python3 - <<'END'
  import zipfile
  for name, version in ("tiny_lib", "1.0"), ("tiny_lib", "2.0"), ("other", "1.0"):
      with zipfile.ZipFile(f"/srv/wheels/{name}-{version}-py3-none-any.whl", "w") as z:
          info = f"{name}-{version}.dist-info/"
          for path, text in {
              name + ".py": version, info + "RECORD": f"{name}.py,,\n{info}METADATA,,\n{info}WHEEL,,\n",
              info + "METADATA": f"Metadata-Version: 2.1\nName: {name.replace('_', '-')}\nVersion: {version}\n",
              info + "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
          }.items():
              z.writestr(zipfile.ZipInfo(path), text)
  END
  printf '[global]\nno-index = true\nfind-links = /srv/wheels\n' >/etc/pip.conf
  PATH=/usr/bin:$PATH # The folder of a real Salt may have a Python of its own.
  python3 -m venv --without-pip /srv/env
  site=$(echo /srv/env/lib/*/site-packages)
  ln -s "$(python3 -c 'import pip; print(pip.__path__[0])')" $site
  have() { python3 -m zipfile -e /srv/wheels/$1-py3-none-any.whl /srv/env/lib/*/site-packages; }
  case $(cat /srv/salt/case.sls) in *'# has old'*) have tiny_lib-1.0; have other-1.0; esac
cases:
  - name: packages
    sls: |
      two:
        pip.installed: [{pkgs: ['tiny-lib >= 0.9, < 2', other]}, {bin_env: /srv/env}]
    changes:
      two: {tiny-lib==1.0: Installed, other==1.0: Installed}
  - name: upgrade and removal
    sls: |
      # has old
      tiny-lib:
        pip.installed: [{upgrade: true}, {bin_env: /srv/env/bin/python}]
      other:
        pip.removed: [bin_env: /srv/env]
    changes:
      tiny-lib: {tiny-lib==2.0: Installed}
      other: {other: Removed}
  - name: uptodate
    sls: |
      # has old
      all:
        pip.uptodate: [bin_env: /srv/env]
    changes:
      all: {changes: {tiny-lib: {old: '1.0', new: '2.0'}}, result: true, comment: ''}
  - name: requirements from the file server, for a user
    setup: |
      chown -R nobody /srv/env; mkdir /srv/salt/req
      printf 'tiny_lib==1.*  # pinned\r\n-r ../base.txt' >/srv/salt/req/app.txt; echo other >/srv/salt/base.txt
    differs: Salt does not fetch an included file
    sls: |
      app:
        pip.installed: [{requirements: 'salt://req/app.txt'}, {bin_env: /srv/env}, {user: nobody}]
    changes:
      app: {requirements: true}
    check: test "$(stat -c %U /srv/env/lib/*/site-packages/other.py)" = nobody
  - name: a single equals sign is refused
    sls: |
      other=1.0:
        pip.installed: [bin_env: /srv/env]
    fails: ersion specification in package other=1.0
  - name: new environments
    ignore: ['/srv/new*']
    sls: |
      /srv/new:
        virtualenv.managed: [{python: python3}, {env_vars: {VIRTUALENV_NO_PERIODIC_UPDATE: '1', VIRTUALENV_NO_SETUPTOOLS: '1'}}]
      /srv/env:
        virtualenv.manage: [pip_pkgs: [other]]
    changes:
      /srv/new: {new: ''}
      /srv/env: {packages: {new: [other==1.0], old: ''}}
    differs: Salt's test mode does not look at an environment's packages
    check: test -x /srv/new/bin/pip
  - name: venv makes one too
    ignore: [/srv/new]
    differs: Salt needs a pyvenv program
    setup: | # Installing pip takes seconds.
      printf '#!/bin/sh\nexec /usr/bin/python3 "$@" --without-pip\n' >/usr/local/sbin/quick; chmod +x /usr/local/sbin/quick
    sls: |
      /srv/new:
        virtualenv.managed: [{venv_bin: venv}, {python: quick}, {system_site_packages: true}]
    check: grep -qx 'include-system-site-packages = true' /srv/new/pyvenv.cfg
  - name: clear spares a folder that is no environment
    differs: Salt empties it
    sls: |
      /srv/wheels:
        virtualenv.managed: [clear: true]
    fails: is not a virtual environment
