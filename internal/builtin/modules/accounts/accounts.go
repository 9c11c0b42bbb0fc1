// Package accounts is Salt's user, group and shadow modules. It reads the account files itself, and
// leaves every change to the shadow suite's tools, which lock the files and tell nscd and SSSD.
package accounts

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the functions of the three modules to r.
func Register(r *fn.Registry) {
	registerUser(r)
	registerGroup(r)
	registerShadow(r)
}

// A System is a set of accounts. The zero System is this host's.
type System struct {
	Root string `arg:"root" doc:"folder of another system, whose etc holds the accounts"`
}

type nameArg struct {
	Name string `arg:"name,required" doc:"the account's name"`
}

type nameArgs struct {
	nameArg
	System
}

type getentArgs struct {
	Refresh bool `arg:"refresh" doc:"ignored: the answer is always current"`
	System
}

// changing keeps parallel states from failing on each other's lock files.
var changing sync.Mutex

// run starts a tool on an account. Each option must hold its own value, as in --shell=/bin/sh,
// since the tools take -R for an option wherever it stands alone.
func (s System) run(ctx context.Context, tool, name string, options ...string) (hosttool.Output, error) {
	if err := CheckNames(name); err != nil {
		return hosttool.Output{}, err
	}
	for _, option := range options {
		if key, value, _ := strings.Cut(option, "="); CheckField(key, value) != nil {
			return hosttool.Output{}, CheckField(tool+" "+key, value)
		}
	}
	return s.start(ctx, hosttool.Command{Name: tool, Args: append(slices.Clip(options), name)})
}

func (s System) change(ctx context.Context, tool, name string, options ...string) error {
	_, err := s.run(ctx, tool, name, options...)
	return err
}

func (s System) start(ctx context.Context, c hosttool.Command) (hosttool.Output, error) {
	if s.Root != "" {
		c.Args = append([]string{"--root", s.Root}, c.Args...)
	}
	c.Timeout = -1 // A home folder may take long to move or remove.
	changing.Lock()
	defer changing.Unlock()
	return c.Do(ctx)
}

// CheckField refuses a value that would add a field or a line to an account file. It does not quote it.
func CheckField(what, value string) error {
	if strings.ContainsAny(value, ":\n\r\x00") {
		return fmt.Errorf("%s must not hold a colon or a line break", what)
	}
	return nil
}

// CheckNames refuses what cannot be the name of an account. The tools have rules of their own for new ones.
func CheckNames(names ...string) error {
	for _, name := range names {
		if name == "" || name[0] == '-' || strings.Contains(name, ",") || CheckField("", name) != nil {
			return fmt.Errorf("account name %q: want one with no leading dash, comma, colon or line break", name)
		}
	}
	return nil
}

// SplitNames also takes items such as "a,b" apart. It keeps nil apart from an empty list.
func SplitNames(items []string) []string {
	if items == nil {
		return nil
	}
	return append([]string{}, data.SplitCommas(items...)...)
}

// Optional returns an argument as text, or "" for None and False, which SLS files use for no value.
func Optional(v data.Value) string {
	if v == nil || v == false {
		return ""
	}
	return data.Str(v)
}

// options collects a tool's options.
type options []string

func (o *options) flag(name string, wanted bool) {
	if wanted {
		*o = append(*o, "--"+name)
	}
}

func (o *options) value(name, value string) { o.flag(name+"="+value, value != "") }

// verdict makes an execution function that returns True or False.
func verdict[A any](do func(context.Context, A) error) func(context.Context, fn.Env, A) (data.Value, error) {
	return func(ctx context.Context, env fn.Env, a A) (data.Value, error) {
		return hosttool.Verdict(env, do(ctx, a))
	}
}
