package ssh

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// keyText returns what is in a key's file, unless that is missing or cannot be read.
func keyText(owner *process.Account, path string) (text string, ok bool) {
	f, err := readAs(owner, path)
	if err != nil {
		return "", false
	}
	return strings.TrimSpace(f.Text), f.Exists()
}

type hostKeysArgs struct {
	Dir     string `arg:"keydir" default:"/etc/ssh" doc:"the folder of the keys"`
	Private bool   `arg:"private" default:"true" doc:"include the private keys"`
	Certs   bool   `arg:"certs" default:"true" doc:"include the certificates"`
}

func hostKeys(_ context.Context, _ fn.Env, a hostKeysArgs) (data.Value, error) {
	entries, err := os.ReadDir(a.Dir)
	keys := &data.Map{}
	for _, entry := range entries {
		name, isHosts := strings.CutPrefix(entry.Name(), "ssh_host_")
		kind, suffix, isKey := strings.Cut(name, "_key")
		if isHosts && isKey && (suffix == ".pub" || suffix == "" && a.Private || suffix == "-cert.pub" && a.Certs) {
			text, _ := keyText(nil, filepath.Join(a.Dir, entry.Name()))
			keys.Set(kind+suffix, text)
		}
	}
	return keys, err
}

type userKeysArgs struct {
	usersArg
	Public  data.Value `arg:"pubfile" doc:"the file of the public key, absolute or within .ssh; False for none; by default the usual ones"`
	Private data.Value `arg:"prvfile" doc:"the same for the private key"`
}

func keyNames(given data.Value, suffix string) []string {
	switch {
	case given == false:
		return nil
	case data.Truthy(given):
		return []string{data.Str(given)}
	}
	return []string{"id_rsa" + suffix, "id_dsa" + suffix, "id_ecdsa" + suffix, "id_ed25519" + suffix}
}

func userKeys(_ context.Context, _ fn.Env, a userKeysArgs) (data.Value, error) {
	users, err := a.names()
	all := &data.Map{}
	for _, user := range users {
		account, unknown := process.LookupAccount(user, "")
		if unknown != nil {
			continue
		}
		keys := &data.Map{}
		for _, name := range append(keyNames(a.Public, ".pub"), keyNames(a.Private, "")...) {
			path := filepath.Join(account.Home, ".ssh", name)
			if filepath.IsAbs(name) {
				path, name = name, filepath.Base(name)
			}
			if text, ok := keyText(account, path); ok {
				keys.Set(name, text)
				all.Set(user, keys)
			}
		}
	}
	return all, err
}
