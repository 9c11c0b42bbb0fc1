# Installs and starts stand-ins for Salt's packages, in $format. They have the names, paths and
# configuration files of Salt's, and on removal do what Debian's and Red Hat's scripts do for a service.
mkdir /run/salt
cd /run/salt
for role in master minion; do
  mkdir -p $role/etc/salt $role/usr/bin $role/usr/lib/systemd/system
  echo 'timeout: 60' >$role/etc/salt/$role
  printf '#!/bin/sh\nexec sleep 600\n' >$role/usr/bin/salt-$role
  chmod 755 $role/usr/bin/salt-$role
  printf '[Service]\nExecStart=/usr/bin/salt-%s\n[Install]\nWantedBy=multi-user.target\n' $role >$role/usr/lib/systemd/system/salt-$role.service
  if [ "$format" = deb ]; then
    mkdir $role/DEBIAN
    printf 'Package: salt-%s\nVersion: 3006.0\nArchitecture: all\nMaintainer: none\nDescription: stand-in\n' $role >$role/DEBIAN/control
    echo /etc/salt/$role >$role/DEBIAN/conffiles
    printf '#!/bin/sh\nsystemctl stop salt-%s.service\n' $role >$role/DEBIAN/prerm
    printf '#!/bin/sh\ndeb-systemd-helper mask salt-%s.service\n' $role >$role/DEBIAN/postrm
    chmod 755 $role/DEBIAN/p*
    dpkg-deb --build $role $role.deb
  else
    cat >$role.spec <<END
Name: salt-$role
Version: 3006.0
Release: 1
Summary: stand-in
License: none
BuildArch: noarch
AutoReq: no
%description
%install
cp -a /run/salt/$role/. %{buildroot}
%preun
systemctl --no-reload disable --now salt-$role.service
%files
%config(noreplace) /etc/salt/$role
/usr/bin/salt-$role
/usr/lib/systemd/system/salt-$role.service
END
    rpmbuild --quiet -bb -D '_topdir /run/salt/build' -D '_rpmdir /run/salt' $role.spec
  fi
done
if [ "$format" = deb ]; then dpkg -i ./*.deb; else rpm -i --nodeps noarch/*.rpm; fi
systemctl enable --now salt-master salt-minion
