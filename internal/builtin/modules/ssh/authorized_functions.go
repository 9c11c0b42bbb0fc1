package ssh

import (
	"context"
	"errors"
	"hash"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/account"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// UserArg names whose keys are meant.
type UserArg struct {
	User string `arg:"user,required" doc:"the user who logs in with the key"`
}

// ConfigArg names the file of authorized keys.
type ConfigArg struct {
	Config string `arg:"config" default:".ssh/authorized_keys" doc:"the file, absolute or within the home; %u is the user and %h the home"`
}

// KeyArgs are the parts of a key's line around the key.
type KeyArgs struct {
	Enc     string   `arg:"enc" default:"ssh-rsa" doc:"the type of the key, such as ssh-ed25519 or ed25519"`
	Comment string   `arg:"comment" doc:"text for the end of the line"`
	Options []string `arg:"options" doc:"sshd's options for the key, such as no-pty"`
}

// Key returns the line for a key in base64.
func (a KeyArgs) Key(key string) Key {
	return Key{Options: strings.Join(a.Options, ","), Type: a.Enc, Data: key, Comment: a.Comment}
}

type usersArg struct {
	Users data.Value `arg:"user" doc:"a user or a list; by default all"`
}

func (a usersArg) names() (names []string, err error) {
	if data.Truthy(a.Users) {
		items, isList := data.Items(a.Users)
		if !isList {
			items = []data.Value{a.Users}
		}
		for _, item := range items {
			names = append(names, data.Str(item))
		}
		return names, nil
	}
	accounts, err := account.Load("")
	for _, user := range accounts.AllUsers() {
		names = append(names, user.Name)
	}
	return names, err
}

type listArgs struct {
	usersArg
	ConfigArg
	HashArg
}

func listAuthorized(_ context.Context, env fn.Env, a listArgs) (data.Value, error) {
	h, err := a.hash()
	if err != nil {
		return nil, err
	}
	users, err := a.names()
	if err != nil {
		return nil, err
	}
	_, isList := data.Items(a.Users)
	all, alone := &data.Map{}, data.Truthy(a.Users) && !isList
	for _, user := range users {
		switch authorized, err := OpenAuthorized(user, a.Config); {
		case alone:
			return authorized.describe(h), err
		case err != nil: // One user's file must not hide the others'.
			env.Notify(err.Error())
		case authorized.file.Exists():
			all.Set(user, authorized.describe(h))
		}
	}
	return all, nil
}

func (a *Authorized) describe(h hash.Hash) *data.Map {
	keys := &data.Map{}
	for _, k := range a.Keys() {
		var options []string
		for rest := k.Options; rest != ""; {
			var option string
			option, rest = cutUnquoted(rest, ",")
			options = append(options, option)
		}
		if _, ok := decodeKey(k.Data); ok {
			keys.Set(k.Data, data.MapOf("enc", k.Type, "comment", k.Comment, "options", data.ListOf(options...), "fingerprint", fingerprint(h, k.Data)))
		}
	}
	return keys
}

type keyArg struct {
	Data string `arg:"key,required" doc:"the key, in base64"`
}

type setKeyArgs struct {
	UserArg
	keyArg
	KeyArgs
	ConfigArg
	CacheKeys data.Value `arg:"cache_keys" doc:"ignored: it has no effect in Salt either"`
	HashArg
}

func checkKey(_ context.Context, _ fn.Env, a setKeyArgs) (data.Value, error) {
	authorized, err := OpenAuthorized(a.User, a.Config)
	if err != nil {
		return nil, err
	}
	need, err := authorized.Set(a.Key(a.Data))
	return need.String(), err
}

func setKey(ctx context.Context, _ fn.Env, a setKeyArgs) (data.Value, error) {
	return setKeys(ctx, a.User, a.Config, a.Key(a.Data))
}

func setKeys(ctx context.Context, user, config string, keys ...Key) (data.Value, error) {
	authorized, err := OpenAuthorized(user, config)
	if err != nil {
		return nil, err
	}
	need, err := authorized.SetAll(keys)
	if errors.Is(err, ErrInvalidKey) {
		return fn.Result{Value: "Invalid public key", Retcode: 1}, nil
	} else if err != nil {
		return nil, err
	}
	return [...]string{Exists: "no change", Add: "new", Update: "replace"}[need], authorized.Save(ctx)
}

type removeKeyArgs struct {
	UserArg
	keyArg
	ConfigArg
	HashArg
}

func removeKey(ctx context.Context, _ fn.Env, a removeKeyArgs) (data.Value, error) {
	return removeKeys(ctx, a.User, a.Config, Key{Data: a.Data})
}

func removeKeys(ctx context.Context, user, config string, keys ...Key) (data.Value, error) {
	authorized, err := OpenAuthorized(user, config)
	if err != nil || !authorized.Remove(keys...) {
		return "Key not present", err
	}
	return "Key removed", authorized.Save(ctx)
}

type keyFileArgs struct {
	UserArg
	Source string `arg:"source,required" doc:"the URL of a file of keys"`
	ConfigArg
	Saltenv string `arg:"saltenv" default:"base" doc:"the environment of a salt:// source"`
	HashArg
}

func (a keyFileArgs) read(ctx context.Context, env fn.Env) ([]Key, error) {
	return ReadKeys(ctx, env, a.Source, a.Saltenv, "")
}

func checkKeyFile(ctx context.Context, env fn.Env, a keyFileArgs) (data.Value, error) {
	keys, err := a.read(ctx, env)
	if err != nil {
		return nil, err
	}
	authorized, err := OpenAuthorized(a.User, a.Config)
	if err != nil {
		return nil, err
	}
	needs := &data.Map{}
	for _, k := range keys {
		need, err := authorized.Set(k)
		if err != nil {
			return nil, err
		}
		needs.Set(k.Data, need.String())
	}
	return needs, nil
}

func setKeyFile(ctx context.Context, env fn.Env, a keyFileArgs) (data.Value, error) {
	keys, err := a.read(ctx, env)
	if err != nil {
		return nil, err
	}
	return setKeys(ctx, a.User, a.Config, keys...)
}

func removeKeyFile(ctx context.Context, env fn.Env, a keyFileArgs) (data.Value, error) {
	keys, err := a.read(ctx, env)
	if err != nil {
		return nil, err
	}
	return removeKeys(ctx, a.User, a.Config, keys...)
}
