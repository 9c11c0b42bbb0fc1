package grains

import (
	"strings"
)

// osName returns the os grain for a distribution's full name.
func osName(fullName string) string {
	switch fullName {
	case "Astra Linux (Orel)":
		return "AstraLinuxCE"
	case "Astra Linux (Smolensk)":
		return "AstraLinuxSE"
	case "Pop!_OS":
		return "Pop"
	}
	name := strings.TrimSpace(strings.NewReplacer(
		" GNU/Linux", "", " Linux", "", " linux", "", "-Linux", "", "/Linux", "").Replace(fullName))

	// Salt knows a distribution by the first ten letters of its name.
	key := strings.ToLower(strings.ReplaceAll(name, " ", ""))
	key = key[:min(len(key), 10)]
	for _, known := range [...]struct{ key, name string }{
		{"alibabaclo", "Alinux"}, {"almalinux", "AlmaLinux"}, {"alt", "ALT"}, {"amazonami", "Amazon"},
		{"arch", "Arch"}, {"archarm", "Arch ARM"}, {"cloudlinux", "CloudLinux"}, {"cloudserve", "CloudLinux"},
		{"debian", "Debian"}, {"enterprise", "OEL"}, {"fedoraremi", "Fedora"}, {"gentoobase", "Gentoo"},
		{"linuxmint", "Mint"}, {"manjaro", "Manjaro"}, {"manjarolin", "Manjaro"}, {"neon", "KDE neon"},
		{"nilrt", "NILinuxRT"}, {"oracleserv", "OEL"}, {"pidora", "Fedora"}, {"poky", "Poky"},
		{"raspbian", "Raspbian"}, {"redhatente", "RedHat"}, {"scientific", "ScientificLinux"}, {"sles", "SUSE"},
		{"slesexpand", "RES"}, {"univention", "Univention"}, {"void", "Void"},
	} {
		if known.key == key {
			return known.name
		}
	}
	return name
}

// osFamily returns the os_family grain for an os grain. An unknown system is its own family.
func osFamily(name string) string {
	switch name {
	case "Ubuntu", "Mint", "Raspbian", "Devuan", "Kali", "Parrot OS", "Pop", "KDE neon", "elementary",
		"elementary OS", "Trisquel", "Univention", "Cumulus", "Deepin", "TurnKey", "antiX", "Linaro",
		"GCEL", "IDMS", "OSMC", "Mendel", "AstraLinuxCE", "AstraLinuxSE":
		return "Debian"
	case "Fedora", "CentOS", "CentOS Stream", "Rocky", "AlmaLinux", "Amazon", "OEL", "OVS", "CloudLinux",
		"ScientificLinux", "Alinux", "ALT", "RES", "Sangoma", "VMware Photon OS", "XCP", "XCP-ng",
		"XenServer", "Chapeau", "Korora", "FedBerry", "GoOSe":
		return "RedHat"
	case "SUSE", "SLED", "SLES_SAP", "SUSE Enterprise Server", "openSUSE", "openSUSE Leap", "openSUSE Tumbleweed":
		return "Suse"
	case "Arch ARM", "Manjaro", "EndeavourOS", "Antergos":
		return "Arch"
	case "Funtoo":
		return "Gentoo"
	}
	return name
}
