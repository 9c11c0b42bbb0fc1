# The real dnf, zypper and rpm, on an empty database and a repository of tiny packages.
# Each tool is slow to start, so a case holds many states.
needs: [dnf, zypper, rpmbuild, createrepo_c]
ignore: [/var/cache/dnf, /var/cache/zypp, /var/lib/dnf, /var/lib/zypp, /var/lib/rpm/rpmdb.sqlite-*, /var/lib/rpm/.rpm.lock]
setup: |
  mkdir -p /etc/rpm /etc/yum.repos.d /etc/zypp/repos.d /srv/repo
  echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros.suite
  printf '[main]\nreleasever=1\ngpgcheck=0\nplugins=0\n' >/etc/dnf/dnf.conf
  for version in 1.0 2.0; do
    {
      printf 'Name: all\nVersion: %s\nRelease: 1\nSummary: S\nLicense: MIT\nBuildArch: noarch\n%%description\n' $version
      for name in a b c d gone mta; do
        printf '%%package -n %s\nSummary: S\n' $name
        case $name in b) echo 'Epoch: 3' ;; mta) echo 'Provides: mailer' ;; esac
        printf '%%description -n %s\n%%files -n %s\n' $name $name
      done
    } >/run/all.spec
    rpmbuild --quiet -bb -D '_topdir /run/build' -D '_rpmdir /srv/repo' /run/all.spec
  done
  createrepo_c --quiet --no-database /srv/repo
  cd /srv/repo/noarch; mv d-2.0-1.noarch.rpm /srv/salt/d.rpm
  rpm --quiet -i a-1.0* b-2.0* c-1.0* gone-1.0* 2>/dev/null
cases:
  - name: dnf
    config: {grains: {os_family: RedHat, os: Fedora, osarch: x86_64}}
    sls: |
      local: {pkgrepo.managed: [baseurl: 'file:///srv/repo', gpgcheck: 0]}
      some: {pkg.installed: [pkgs: [b: '1.*', mailer], fromrepo: local]}
      a: pkg.latest
      gone: {pkg.removed: [version: '1.0']}
    changes:
      some: {b: {old: '3:2.0-1', new: '3:1.0-1'}, mta: {old: '', new: 2.0-1}}
      a: {a: {old: 1.0-1, new: 2.0-1}}
      gone: {gone: {old: 1.0-1, new: ''}}
    differs: Salt fails on a virtual name
  - name: zypper
    ignore: [/srv/repo/repodata] # zypper links these into its cache, and touches them
    config: {grains: {os_family: Suse, os: SUSE, osarch: x86_64}}
    sls: |
      local: {pkgrepo.managed: [baseurl: 'file:///srv/repo', gpgcheck: False]}
      some: {pkg.installed: [pkgs: [b: '<3:2', mailer], fromrepo: local]}
      file: {pkg.installed: [sources: [d: 'salt://d.rpm'], skip_verify: True]}
      a: pkg.latest
      c: {pkg.held: [version: 1.0-1]}
      gone: pkg.removed
    changes:
      some: {b: {old: '3:2.0-1', new: '3:1.0-1'}, mta: {old: '', new: 2.0-1}}
      file: {d: {old: '', new: 2.0-1}}
      a: {a: {old: 1.0-1, new: 2.0-1}}
      gone: {gone: {old: 1.0-1, new: ''}}
    check: grep 'solvable_name. c' /etc/zypp/locks
    differs: Salt fails on a virtual name
