//go:build !linux

package account

// nameSources stands for nsswitch.conf: the system knows accounts that are in no file.
func nameSources() string { return "passwd: system\ngroup: system" }
