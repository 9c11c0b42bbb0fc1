package process

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
)

// endingSignals are those that Windows has a meaning for: each ends a job at once.
func endingSignals() map[syscall.Signal]string {
	return map[syscall.Signal]string{syscall.SIGINT: "SIGINT", syscall.SIGKILL: "SIGKILL", syscall.SIGTERM: "SIGTERM"}
}

// ParseSignal reads a number, or a name such as TERM or SIGTERM.
func ParseSignal(text string) (syscall.Signal, error) {
	for signal, name := range endingSignals() {
		if text == strconv.Itoa(int(signal)) || name == "SIG"+strings.TrimPrefix(strings.ToUpper(text), "SIG") {
			return signal, nil
		}
	}
	return 0, fmt.Errorf("got %q, want INT, TERM or KILL: Windows has no other signals", text)
}

// SignalName returns a name such as SIGTERM.
func SignalName(signal syscall.Signal) string { return endingSignals()[signal] }
