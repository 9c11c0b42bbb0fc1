# The real pacman, on an empty database and a repository of tiny packages.
needs: [pacman, pacman-conf, vercmp]
ignore: [/var/cache/pacman, /var/lib/pacman/sync]
setup: |
  mkdir -p /srv/repo /run/db /var/lib/pacman
  printf '[options]\nSigLevel = Never\n[core]\nServer = file:///srv/repo\n' >/etc/pacman.conf
  cd /run
  for package in a:1-1 a:2-1 b:1-1 gone:1-1 mta:1-1 file:3-1; do
    name=${package%:*} version=${package#*:}
    printf 'pkgname = %s\npkgver = %s\narch = any\nprovides = %s-virtual\n' $name $version $name >.PKGINFO
    tar -cf /srv/repo/$name-$version.pkg.tar .PKGINFO
    rm -rf db/$name-*; mkdir db/$name-$version
    printf '%%FILENAME%%\n%s\n\n%%NAME%%\n%s\n\n%%VERSION%%\n%s\n\n%%ARCH%%\nany\n\n%%CSIZE%%\n10240\n\n%%PROVIDES%%\n%s-virtual\n\n' \
      $name-$version.pkg.tar $name $version $name >db/$name-$version/desc
  done
  (cd db; tar -cf /srv/repo/core.db *)
  pacman --noconfirm -U /srv/repo/a-1* /srv/repo/gone-* >/dev/null 2>&1
cases:
  - name: pacman
    config: {grains: {os_family: Arch, os: Arch}}
    sls: |
      some: {pkg.installed: [pkgs: [b: '>=1', mta-virtual], sysupgrade: False]}
      file: {pkg.installed: [sources: [file: /srv/repo/file-3-1.pkg.tar]]}
      all: pkg.uptodate
      a: pkg.latest
      gone: pkg.purged
    changes:
      some: {b: {old: '', new: 1-1}, mta: {old: '', new: 1-1}}
      file: {file: {old: '', new: 3-1}}
      all: {a: {old: 1-1, new: 2-1}}
      gone: {gone: {old: 1-1, new: ''}}
    differs: Salt fails on a virtual name
