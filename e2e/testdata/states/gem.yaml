needs: [gem]
ignore: ['/root/.local*', '/root/.cache*', '/root/.gem*']
# gem install looks in the working directory, which is the user's home.
setup: |
  cd /root; export SOURCE_DATE_EPOCH=1600000000; echo 'install: --local' >/etc/gemrc
  ruby -rrubygems/package -rrubygems/installer -e '
    [%w[tiny 1.0], %w[tiny 2.0], %w[old 1.0]].each do |name, version|
      Gem::Package.build(Gem::Specification.new(name, version) { |s| s.summary = s.author = "t" }, true)
    end
    Gem::Installer.at("old-1.0.gem").install' >/dev/null
cases:
  - name: a version is installed, and a gem removed
    sls: |
      tiny:
        gem.installed: [version: '~> 1.0']
      old: gem.removed
    changes:
      tiny: {tiny: Installed}
      old: {old: Removed}
    check: test -d /var/lib/gems/*/gems/tiny-1.0 -a ! -d /var/lib/gems/*/gems/old-1.0
  - name: a missing gem fails
    sls: |
      nothing: gem.installed
    fails: Could not find a valid gem 'nothing'
