package process

import "syscall"

// Windows has no signals. Each command is in a job object, which Run ends whole when its family is cancelled,
// so there is no process to look for.

const freeze, thaw = syscall.Signal(0), syscall.Signal(0)

func signalAll(map[identity]bool, syscall.Signal) {}

func findProcesses(_, _ []*member, _ map[identity]bool) map[identity]bool { return nil }
