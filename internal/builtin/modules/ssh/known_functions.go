package ssh

import (
	"cmp"
	"context"
	"fmt"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// OwnerArg names whose known hosts are meant.
type OwnerArg struct {
	User string `arg:"user" doc:"whose known hosts they are; by default the system's"`
}

type hostArg struct {
	Hostname string `arg:"hostname,required" doc:"a name or an address"`
}

type knownArgs struct {
	OwnerArg
	hostArg
	KnownConfigArg
	Port int `arg:"port" doc:"the port, if not 22"`
}

type getKnownArgs struct {
	knownArgs
	HashArg
}

func getKnown(_ context.Context, _ fn.Env, a getKnownArgs) (data.Value, error) {
	e, err := Enrol(a.User, a.Hostname, HostArgs{Port: a.Port, KnownConfigArg: a.KnownConfigArg, HashArg: a.HashArg})
	if err != nil {
		return nil, err
	}
	return describeHostKeys(e.stored, e.hash), e.File.missing
}

type checkKnownArgs struct {
	OwnerArg
	hostArg
	Key         string `arg:"key" doc:"the key that it should be known by, in base64"`
	Fingerprint string `arg:"fingerprint" doc:"the fingerprint of that key, instead"`
	KnownConfigArg
	Port int `arg:"port" doc:"the port, if not 22"`
	HashArg
}

func checkKnown(_ context.Context, _ fn.Env, a checkKnownArgs) (data.Value, error) {
	e, err := Enrol(a.User, a.Hostname, HostArgs{Key: a.Key, Fingerprint: a.Fingerprint, Port: a.Port, KnownConfigArg: a.KnownConfigArg, HashArg: a.HashArg})
	if err != nil {
		return nil, err
	}
	return e.stores().String(), nil
}

type setKnownArgs struct {
	OwnerArg
	hostArg
	HostArgs
}

func setKnown(ctx context.Context, _ fn.Env, a setKnownArgs) (data.Value, error) {
	e, err := Enrol(a.User, a.Hostname, a.HostArgs)
	if err != nil {
		return nil, err
	}
	if need, err := e.Need(ctx); err != nil || need == Exists {
		keys := &data.List{}
		for _, k := range e.stored {
			keys.Items = append(keys.Items, k.Data)
		}
		return data.MapOf("status", "exists", "keys", keys), err
	}
	changes, _, err := e.Apply(ctx)
	result := data.MapOf("status", "updated")
	result.Update(changes)
	return result, err
}

// editKnown changes a file of known hosts, which must exist.
func editKnown(ctx context.Context, user, config, status string, edit func(*KnownHosts)) (data.Value, error) {
	known, err := OpenKnownHosts(user, config)
	if err != nil {
		return nil, err
	}
	if !known.file.Exists() {
		return nil, cmp.Or(known.missing, fmt.Errorf("the known hosts file %s does not exist", known.file.Dest.Path))
	}
	edit(known)
	return data.MapOf("status", status, "comment", known.file.Dest.Path+" updated."), known.Save(ctx)
}

func removeKnown(ctx context.Context, _ fn.Env, a knownArgs) (data.Value, error) {
	return editKnown(ctx, a.User, a.Config, "removed", func(k *KnownHosts) { k.Remove(a.Hostname, a.Port) })
}

type hashKnownArgs struct {
	OwnerArg
	KnownConfigArg
}

func hashKnown(ctx context.Context, _ fn.Env, a hashKnownArgs) (data.Value, error) {
	return editKnown(ctx, a.User, a.Config, "updated", (*KnownHosts).hashAll)
}
