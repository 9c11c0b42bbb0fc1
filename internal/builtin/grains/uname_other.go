//go:build !linux

package grains

import (
	"os"
	"runtime"
	"strings"
)

func readUname() uname {
	name, _ := os.Hostname()
	return uname{kernel: strings.ToUpper(runtime.GOOS[:1]) + runtime.GOOS[1:], nodename: name, machine: runtime.GOARCH}
}
