// Package ssh is Salt's ssh module, for OpenSSH's keys.
package ssh

import (
	"context"
	"encoding/base64"
	"fmt"
	"hash"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/digest"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "ssh.recv_known_host_entries", "Return the keys that a host offers, unverified, or None.", receiveHostKeys)
}

type scanArgs struct {
	Hostname string `arg:"hostname,required" doc:"a name or an address"`
	Enc      string `arg:"enc" doc:"the type of key, such as ed25519; by default all"`
	Port     int    `arg:"port" doc:"the port, if not 22"`
	Hashed   bool   `arg:"hash_known_hosts" default:"true" doc:"give the host's name as a hash"`
	Timeout  int    `arg:"timeout" default:"5" doc:"seconds to wait for the host"`
	HashType string `arg:"fingerprint_hash_type" default:"sha256" doc:"the kind of hash in the fingerprints"`
}

func receiveHostKeys(ctx context.Context, _ fn.Env, a scanArgs) (data.Value, error) {
	if err := hosttool.CheckOperand("hostname", a.Hostname); err != nil {
		return nil, err
	}
	h, err := digest.New(strings.ToLower(a.HashType))
	if err != nil {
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
	if entries := parseHostKeys(out.Stdout, h); len(entries) > 0 {
		return data.ListOf(entries...), err
	}
	return nil, err
}

func parseHostKeys(output string, h hash.Hash) []*data.Map {
	var entries []*data.Map
	for line := range strings.Lines(output) {
		f := strings.Fields(line)
		if len(f) != 3 || f[0][0] == '#' {
			continue
		}
		if key, err := base64.StdEncoding.DecodeString(f[2]); err == nil {
			h.Reset()
			h.Write(key)
			fingerprint := strings.ReplaceAll(fmt.Sprintf("% x", h.Sum(nil)), " ", ":")
			entries = append(entries, data.MapOf("hostname", f[0], "key", f[2], "enc", f[1], "fingerprint", fingerprint))
		}
	}
	return entries
}
