package ssh

import (
	"context"
	"fmt"
	"hash"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// A HostKey is a line of a known_hosts file, or of ssh-keyscan's output.
type HostKey struct{ Names, Type, Data string }

// parseHostKey reads a line. One with a marker, such as @cert-authority, is not a host's own key.
func parseHostKey(line string) (HostKey, bool) {
	f := strings.Fields(line)
	if len(f) < 3 || f[0][0] == '#' || f[0][0] == '@' {
		return HostKey{}, false
	}
	_, ok := decodeKey(f[2])
	return HostKey{f[0], f[1], f[2]}, ok
}

// describeHostKeys returns them as Salt does, which is None for none.
func describeHostKeys(keys []HostKey, h hash.Hash) data.Value {
	if len(keys) == 0 {
		return nil
	}
	list := &data.List{}
	for _, k := range keys {
		list.Items = append(list.Items, data.MapOf("hostname", k.Names, "key", k.Data, "enc", k.Type, "fingerprint", fingerprint(h, k.Data)))
	}
	return list
}

type scanArgs struct {
	Hostname string `arg:"hostname,required" doc:"a name or an address"`
	Enc      string `arg:"enc" doc:"the type of key, such as ed25519; by default all"`
	Port     int    `arg:"port" doc:"the port, if not 22"`
	Hashed   bool   `arg:"hash_known_hosts" default:"true" doc:"give the host's name as a hash"`
	Timeout  int    `arg:"timeout" default:"5" doc:"seconds to wait for the host"`
	HashArg
}

func receiveHostKeys(ctx context.Context, _ fn.Env, a scanArgs) (data.Value, error) {
	h, err := a.hash()
	if err != nil {
		return nil, err
	}
	keys, err := a.scan(ctx)
	return describeHostKeys(keys, h), err
}

func (a scanArgs) scan(ctx context.Context) (keys []HostKey, err error) {
	if err := hosttool.CheckOperand("hostname", a.Hostname); err != nil {
		return nil, err
	}
	args := []string{"-T", strconv.Itoa(a.Timeout)}
	if a.Port != 0 {
		args = append(args, "-p", strconv.Itoa(a.Port))
	}
	if a.Enc != "" {
		args = append(args, "-t", a.Enc)
	}
	if a.Hashed {
		args = append(args, "-H")
	}
	out, err := hosttool.Run(ctx, "ssh-keyscan", append(args, a.Hostname)...)
	if out.Code == 255 { // A host that does not answer gives 1.
		return nil, fmt.Errorf("ssh-keyscan: %s", out.Stderr)
	}
	for line := range strings.Lines(out.Stdout) {
		if k, ok := parseHostKey(line); ok {
			keys = append(keys, k)
		}
	}
	return keys, err
}
