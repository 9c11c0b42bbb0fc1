package cli

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapProgram lets go of the pages of this program that starting up, or a job, has touched.
// A resting minion runs few of them; the rest come back as they are used.
func unmapProgram() {
	maps, _ := os.ReadFile("/proc/self/smaps") // Without it, the pages stay.
	var start, end uintptr
	for line := range strings.Lines(string(maps)) {
		switch fields := strings.Fields(line); {
		case len(fields) >= 5 && !strings.HasSuffix(fields[0], ":"):
			start, end = 0, 0
			if readOnly, fromFile := fields[1][1] != 'w', fields[4] != "0"; readOnly && fromFile {
				_, _ = fmt.Sscanf(fields[0], "%x-%x", &start, &end)
			}
		case len(fields) > 1 && fields[0] == "Anonymous:" && fields[1] == "0" && end > start: // Nothing in it differs from the file.
			for _, advice := range []uintptr{unix.MADV_NOHUGEPAGE, unix.MADV_DONTNEED} { // Or they return 2 MiB at a time.
				_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, advice)
			}
		}
	}
}
