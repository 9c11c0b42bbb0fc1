# Boots systemd, with none of this machine's services, in the throwaway root $1 and the empty control group $2.
# It is the first process of a namespace inside the throwaway's. $3 is the powers that it must not have.
set -eu
cd "$1"
echo 0 >"$2/cgroup.procs"
read -r _ _ _ parent _ </proc/self/stat
mount -t proc proc proc
[ ! -e proc/sysrq-trigger ] || mount --bind /dev/null proc/sysrq-trigger
for folder in proc/sys sys dev/shm run/lock; do
  mount -t tmpfs -o nodev throwaway $folder
done
mkdir -p sys/fs/cgroup proc/sys/kernel/random
cat /proc/sys/kernel/random/uuid >proc/sys/kernel/random/boot_id
chroot . sh -c 'rm -rf /etc/systemd/system/* /lib/systemd/system/*.wants /lib/systemd/system-generators'
echo "$parent"
exec unshare --cgroup sh -ec 'mount -t cgroup2 cgroup2 sys/fs/cgroup; exec "$@"' - \
  chroot . setpriv --bounding-set "$3" --inh-caps -all env -i container=throwaway \
  /lib/systemd/systemd --unit=multi-user.target --default-standard-output=null --log-target=console
