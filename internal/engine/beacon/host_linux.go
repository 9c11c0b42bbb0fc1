package beacon

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

func mountPoints() (mounts []string, err error) {
	table, err := os.ReadFile("/proc/mounts")
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 1 {
			mounts = append(mounts, unescape.Replace(fields[1]))
		}
	}
	slices.Sort(mounts)
	return slices.Compact(mounts), err
}

// fullness is df's percentage, which leaves out the blocks that only root may use.
func fullness(mount string) (float64, error) {
	var stats unix.Statfs_t
	err := unix.Statfs(mount, &stats)
	used := float64(stats.Blocks - stats.Bfree)
	return percentOf(used, used+float64(stats.Bavail)), err
}

// processNames returns the names of all processes. One that the kernel has cut short is there in full too.
func processNames() (map[string]bool, error) {
	const longestName = 15
	entries, err := os.ReadDir("/proc")
	names := map[string]bool{}
	for _, entry := range entries {
		if strings.Trim(entry.Name(), "0123456789") != "" {
			continue
		}
		comm, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "comm")) // It may have just ended.
		name := strings.TrimSuffix(string(comm), "\n")
		if names[name] = true; len(name) >= longestName {
			line, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "cmdline"))
			if program, _, _ := strings.Cut(string(line), "\x00"); strings.HasPrefix(filepath.Base(program), name) {
				names[filepath.Base(program)] = true
			}
		}
	}
	return names, err
}
