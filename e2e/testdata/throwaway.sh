# Mounts a copy-on-write view of the folder $1 at $2/merged, and shows the further arguments in it,
# read-only. It is the first process of its namespaces, which last until its input ends.
set -eu
lower=$1 dir=$2
shift 2
mount -t tmpfs throwaway "$dir"
cd "$dir"
mkdir upper work merged
mount -t overlay -o "nodev,lowerdir=$lower,upperdir=upper,workdir=work" throwaway merged
cd merged
mount -t proc proc proc
[ ! -e proc/sysrq-trigger ] || mount --bind /dev/null proc/sysrq-trigger
for folder in proc/sys dev run; do
  mount -t tmpfs -o nodev,mode=755 throwaway $folder
done
for device in null zero random urandom tty; do
  : >dev/$device
  mount --bind /dev/$device dev/$device
done
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr
mkdir -m 1777 dev/shm run/lock
for shown; do # as FROM:TO
  mkdir -p ".${shown#*:}"
  mount --bind -o ro "${shown%%:*}" ".${shown#*:}"
done
ip link set lo up
echo ready
read -r _
