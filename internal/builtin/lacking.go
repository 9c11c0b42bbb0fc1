package builtin

import "strings"

// needLinux lists the modules and functions, of both kinds, that Brine has on Linux alone.
func needLinux() []string {
	return strings.Fields(`acl alias aliases alternatives debconf disk group kmod locale mount pkg pkgrepo ps salt shadow sysctl timezone user
		saltutil.wheel file.chattr file.lsattr
		network.active_tcp network.arp network.default_route network.get_route network.netstat network.routes
		service.force_reload service.get_static service.mask service.masked service.offline service.reload service.show
		service.systemctl_reload service.unmask service.unmasked service.zap
		status.all_status status.cpuinfo status.cpustats status.diskstats status.diskusage status.loadavg status.meminfo
		status.netdev status.netstats status.uptime status.version status.vmstats status.w`)
}

// needUnix lists those that it lacks on Windows.
func needUnix() []string {
	return append(needLinux(), strings.Fields(`cron dig dnsutil gem git host hosts npm pip ssh ssh_auth ssh_known_hosts virtualenv
		cmd.shells network.ping network.traceroute status.pid status.procs
		file.chgrp file.get_devmm file.get_mode file.gid_to_group file.grep file.group_to_gid file.is_blkdev file.is_chrdev file.is_fifo
		file.mknod file.set_mode file.uid_to_user`)...)
}
