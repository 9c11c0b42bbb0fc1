package network

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hostnet"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A socket is one line of /proc/net/tcp or its siblings.
type socket struct {
	proto               string
	local, remote       netip.AddrPort
	state               string
	sendQueue, received uint64
	uid, inode          string
}

func readSockets(protos ...string) ([]socket, error) {
	var sockets []socket
	for _, proto := range protos {
		table, err := os.ReadFile("/proc/net/" + proto)
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // IPv6 may be turned off.
			return nil, err
		}
		sockets = append(sockets, parseSockets(proto, string(table))...)
	}
	return sockets, nil
}

func parseSockets(proto, table string) []socket {
	states := []string{
		"UNKNOWN", "ESTABLISHED", "SYN_SENT", "SYN_RECV", "FIN_WAIT1", "FIN_WAIT2", "TIME_WAIT",
		"CLOSE", "CLOSE_WAIT", "LAST_ACK", "LISTEN", "CLOSING",
	}
	number := func(text string) uint64 {
		n, _ := strconv.ParseUint(text, 16, 32)
		return n
	}
	endpoint := func(text string) netip.AddrPort {
		addr, port, _ := strings.Cut(text, ":")
		return netip.AddrPortFrom(hostnet.ParseProcAddr(addr).Unmap(), uint16(number(port)))
	}
	var sockets []socket
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) < 10 || fields[0] == "sl" {
			continue
		}
		send, receive, _ := strings.Cut(fields[4], ":")
		sockets = append(sockets, socket{
			proto: proto, local: endpoint(fields[1]), remote: endpoint(fields[2]),
			state:     states[number(fields[3])%uint64(len(states))],
			sendQueue: number(send), received: number(receive), uid: fields[7], inode: fields[9],
		})
	}
	return sockets
}

func activeTCP(context.Context, fn.Env, struct{}) (data.Value, error) {
	sockets, err := readSockets("tcp", "tcp6")
	if err != nil {
		return nil, err
	}
	connections := &data.Map{}
	for _, s := range sockets {
		if s.state == "ESTABLISHED" {
			connections.Set(connections.Len(), data.MapOf(
				"local_addr", s.local.Addr().String(), "local_port", int(s.local.Port()),
				"remote_addr", s.remote.Addr().String(), "remote_port", int(s.remote.Port()),
			))
		}
	}
	return connections, nil
}

// netstat spells its values, all of them text, as the program of that name does.
func netstat(context.Context, fn.Env, struct{}) (data.Value, error) {
	sockets, err := readSockets("tcp", "tcp6", "udp", "udp6")
	if err != nil {
		return nil, err
	}
	endpoint := func(e netip.AddrPort) string {
		if e.Port() == 0 {
			return e.Addr().String() + ":*"
		}
		return e.Addr().String() + ":" + strconv.Itoa(int(e.Port()))
	}
	owners := socketOwners()
	described := &data.List{}
	for _, s := range sockets {
		entry := data.MapOf(
			"proto", s.proto,
			"recv-q", strconv.FormatUint(s.received, 10),
			"send-q", strconv.FormatUint(s.sendQueue, 10),
			"local-address", endpoint(s.local),
			"remote-address", endpoint(s.remote),
		)
		if strings.HasPrefix(s.proto, "tcp") {
			entry.Set("state", s.state)
		}
		entry.Update(data.MapOf("user", s.uid, "inode", s.inode, "program", cmp.Or(owners[s.inode], "-")))
		described.Items = append(described.Items, entry)
	}
	return described, nil
}

// socketOwners returns "pid/program" by inode, for the processes that we may look into.
func socketOwners() map[string]string {
	owners := map[string]string{}
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		cmdline, _ := os.ReadFile(process + "/cmdline")
		program, _, _ := strings.Cut(strings.ReplaceAll(string(cmdline), " ", "\x00"), "\x00")
		owner := filepath.Base(process) + "/" + filepath.Base(program)
		descriptors, _ := os.ReadDir(process + "/fd")
		for _, descriptor := range descriptors {
			target, _ := os.Readlink(process + "/fd/" + descriptor.Name())
			if inode, ok := strings.CutPrefix(strings.TrimSuffix(target, "]"), "socket:["); ok && owners[inode] == "" {
				owners[inode] = owner
			}
		}
	}
	return owners
}
