#!/bin/sh
# Has a minion's service run Brine, and gives it back to Salt unless Brine connects.
# convert.sls starts this outside the service. Its output is in: journalctl -u brine-convert
set -eu
service=${1%.service} program=$2 config=$3 root=$4 wait=$5 job=$6

# The override is in /run until Brine has connected, so a reboot meanwhile also brings Salt back.
trial=$root/run/systemd/system/$service.service.d/brine.conf
lasting=$root/etc/systemd/system/$service.service.d/brine.conf

# within SECONDS COMMAND...
within() {
	deadline=$(($(date +%s) + $1))
	shift
	until "$@"; do
		[ "$(date +%s)" -lt "$deadline" ] || return 1
		sleep 0.2
	done
}

# $job is the job's process, or the folder where Salt lists jobs that are threads.
job_has_returned() {
	if [ -d "$job" ]; then
		[ -z "$(ls "$job")" ] && sleep 5 # A job leaves the list just before it sends its return.
	else
		! grep -qs '^State:[[:space:]]*[^Z[:space:]]' "/proc/$job/status"
	fi
}

is_connected() { "$program" migrate connected -c "$config" >/dev/null 2>&1; }

restore_salt() {
	set +e
	echo "Brine has not connected; going back to Salt" >&2
	rm -f "$trial" "$lasting" "$lasting.new"
	systemctl daemon-reload
	systemctl reset-failed "$service"
	systemctl restart "$service"
	exit 1
}

if ! within 3600 job_has_returned; then
	echo "The job has not ended within an hour; Salt stays" >&2
	exit 1
fi

trap restore_salt EXIT
trap 'exit 1' HUP INT TERM
mkdir -p "${trial%/*}" "${lasting%/*}"
cat >"$trial" <<EOF
# To go back to Salt, remove this file and restart the service.
[Service]
ExecStart=
ExecStart="$program" minion -c "$config"
EOF
systemctl daemon-reload
systemctl restart "$service"
within "$wait" is_connected

cp "$trial" "$lasting.new"
sync "$lasting.new"
mv "$lasting.new" "$lasting"
trap - EXIT
rm "$trial"
systemctl daemon-reload
echo "Brine has connected"
