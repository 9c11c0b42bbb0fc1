package pkg

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// RepoStamp returns text that changes when a file that defines repositories does.
func (h *Host) RepoStamp() string {
	patterns := map[string][]string{
		"Debian": {"etc/apt/sources.list", "etc/apt/sources.list.d/*", "var/lib/dpkg/arch"},
		"RedHat": {"etc/yum.repos.d/*"},
		"Suse":   {"etc/zypp/repos.d/*"},
		"Alpine": {"etc/apk/repositories", "etc/apk/repositories.d/*"},
		"Arch":   {"etc/pacman.conf"},
	}[h.Family()]
	var stamp strings.Builder
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(filepath.Join(h.module.root, pattern))
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil {
				fmt.Fprintln(&stamp, path, info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	return stamp.String()
}
