# Makes a Debian root at $1, from the mirror that this machine uses. It has what Salt's Python needs,
# and its only source of packages is a folder with those that the formulas install.
set -eu
root=$1
. /etc/os-release
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $VERSION_CODENAME" | head -n 1)
: "${mirror:?apt knows no Debian mirror; run apt-get update}"

rm -rf --one-file-system "$root.new"
debootstrap --variant=minbase "$VERSION_CODENAME" "$root.new" "$mirror"
chroot "$root.new" sh -eu <<'INSIDE'
export DEBIAN_FRONTEND=noninteractive
echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/unsafe-io
printf 'APT::Install-Recommends "false";\nAcquire::Check-Valid-Until "false";\n' >/etc/apt/apt.conf.d/50tests
printf '127.0.0.1 localhost\n' >/etc/hosts
apt-get update
apt-get install -y apt-utils iproute2 procps python3-apt python3-distro python3-jinja2 python3-jmespath python3-msgpack \
  python3-packaging python3-psutil python3-pycryptodome python3-requests python3-yaml python3-zmq </dev/null
apt-get clean
apt-get install -y --download-only cron dnsutils git libpam-google-authenticator locales nginx openssh-client openssh-server \
  openssl sudo </dev/null
mkdir /srv/packages
cd /srv/packages
mv /var/cache/apt/archives/*.deb .
for file in *%*; do mv "$file" "$(echo "$file" | tr % _)"; done
apt-ftparchive packages . >Packages
echo 'deb [trusted=yes] file:/srv/packages ./' >/etc/apt/sources.list
apt-get update
INSIDE
mv "$root.new" "$root"
