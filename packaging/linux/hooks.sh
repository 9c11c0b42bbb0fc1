#!/bin/sh
# What Brine's packages do as they come and go. Each of their scripts is this file and one more line.
# A daemon that cannot be restarted or stopped is named, and fails no transaction.
set -e

roles='master syndic api minion'
rotation=/etc/logrotate.d/brine

has_systemd() { [ -d /run/systemd/system ]; }

reload() { ! has_systemd || systemctl daemon-reload || :; }

# units_running ROLE prints those that run the packaged program. On a converted host, Salt's own unit does.
units_running() {
	has_systemd || return 0
	for unit in "brine-$1.service" "salt-$1.service"; do
		pid=$(systemctl show --property=MainPID "$unit") || continue
		case $(readlink "/proc/${pid#*=}/exe") in
		/usr/bin/brine | '/usr/bin/brine (deleted)') systemctl show --property=Id "$unit" | cut -d = -f 2 ;;
		esac
	done | sort -u
}

# act_on_running restart|stop
act_on_running() {
	for role in $roles; do
		for unit in $(units_running "$role"); do
			if [ "$role" = minion ]; then
				# The minion tells its master first, and waits for its jobs: one of them may be running this script.
				/usr/bin/brine call --local --out=txt "service.$1" "$unit"
			else
				systemctl "$1" "$unit"
			fi || echo "brine: could not $1 $unit" >&2
		done
	done
}

# Salt's packages have a rule for the same files, and logrotate refuses a second.
rotate_logs() {
	for rule in "$rotation" /etc/logrotate.d/salt /etc/logrotate.d/salt-common; do
		[ ! -e "$rule" ] || return 0
	done
	mkdir -p "${rotation%/*}"
	ln -sf /usr/share/brine/logrotate "$rotation"
}

brine_installed() {
	[ -d /etc/salt ] || install -d -m 755 /etc/salt # No package of Brine's owns it, since Salt's may.
	rotate_logs
	reload
	act_on_running restart
}

brine_leaving() {
	act_on_running stop
	for role in $roles; do
		! command -v systemctl >/dev/null || systemctl --quiet --no-reload disable "brine-$role.service" || :
	done
	[ ! -L "$rotation" ] || rm "$rotation"
}

# Removing Salt's packages stops their units. One that was running Brine goes on as Brine's own.
take_over() {
	override=/etc/systemd/system/salt-$1.service.d/brine.conf
	[ -e "$override" ] || return 0
	mkdir -p "/etc/systemd/system/brine-$1.service.d"
	mv "$override" "/etc/systemd/system/brine-$1.service.d"
	systemctl --quiet enable "brine-$1.service" || return
	! has_systemd || systemctl start "brine-$1.service"
}

# rpm is about to remove Salt's packages, and with them their configuration.
names_coming() {
	for file in /etc/salt/master /etc/salt/minion; do
		[ ! -e "$file" ] || cp -a "$file" "$file.brine-salt"
	done
}

names_installed() {
	for role in $roles; do
		file=/etc/salt/$role
		[ -e "$file" ] || [ ! -e "$file.brine-salt" ] || mv "$file.brine-salt" "$file"
		rm -f "$file.brine-salt"
		# Debian's scripts may mask the units of a package that is removed.
		[ -z "$DPKG_MAINTSCRIPT_PACKAGE" ] || deb-systemd-helper unmask "salt-$role.service" || :
	done
	rotate_logs
	reload
	for role in $roles; do
		take_over "$role" || echo "brine: could not start brine-$role.service" >&2
	done
}

