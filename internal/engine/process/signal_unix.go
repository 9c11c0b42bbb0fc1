//go:build unix

package process

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// maxSignal is the last of the real-time signals.
const maxSignal = 64

// ParseSignal reads a number, or a name such as TERM or SIGTERM.
func ParseSignal(text string) (syscall.Signal, error) {
	if named := unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(text), "SIG")); named != 0 {
		return named, nil
	}
	number, err := strconv.Atoi(text)
	if err != nil || number < 0 || number > maxSignal {
		return 0, fmt.Errorf("got %q, want a signal's number or name", text)
	}
	return syscall.Signal(number), nil
}

// SignalName returns a name such as SIGTERM.
func SignalName(signal syscall.Signal) string { return unix.SignalName(signal) }
