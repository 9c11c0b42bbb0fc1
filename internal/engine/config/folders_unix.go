//go:build unix

package config

// confFolder holds the configuration, below systemRoot.
const confFolder = "etc/salt"

// systemRoot is the default root_dir.
func systemRoot() string { return "/" }

func hostNameFiles() []string { return []string{"/etc/hostname", "/etc/hosts"} }

// guardRoot has nothing to do: each folder below root_dir is made with a mode of its own.
func (*loader) guardRoot() error { return nil }
