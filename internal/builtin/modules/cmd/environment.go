package cmd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// variables maps the names of environment variables to their values.
type variables map[string]string

func parseVariables(assignments []string) variables {
	v := variables{}
	for _, assignment := range assignments {
		if name, value, ok := strings.Cut(assignment, "="); ok && name != "" { // Windows has some that start with =.
			v[process.VariableName(name)] = value
		}
	}
	return v
}

// environment layers, from weakest to strongest: the minion's variables, the C locale, the login
// environment of runas, the env argument, and the name and home of runas.
func (r request) environment(ctx context.Context, account *process.Account) ([]string, error) {
	given, err := givenVariables(r.Env)
	if err != nil {
		return nil, err
	}
	all := variables{}
	if !r.CleanEnv {
		all = parseVariables(os.Environ())
		delete(all, "NOTIFY_SOCKET") // Or a child could speak to systemd for the minion.
	}
	if r.ResetSystemLocale && !hostos.Windows {
		for name := range strings.FieldsSeq(`LANGUAGE LC_ADDRESS LC_COLLATE LC_CTYPE LC_IDENTIFICATION
			LC_MEASUREMENT LC_MESSAGES LC_MONETARY LC_NAME LC_NUMERIC LC_PAPER LC_TELEPHONE LC_TIME`) {
			all[name] = "C"
		}
	}
	if r.Runas != "" {
		login, err := r.loginVariables(ctx)
		if err != nil {
			return nil, fmt.Errorf("read the login environment of user %q: %w", r.Runas, err)
		}
		maps.Copy(all, login)
		given["USER"], given["HOME"] = account.Name, account.Home
	}
	maps.Copy(all, given)
	if r.PrependPath != "" {
		const colon = string(os.PathListSeparator)
		// A trailing colon would put the working directory on the path.
		all["PATH"] = strings.TrimSuffix(r.PrependPath+colon+all["PATH"], colon)
	}
	return all.assignments(), nil
}

func (v variables) assignments() []string {
	assignments := make([]string, 0, len(v))
	for _, name := range slices.Sorted(maps.Keys(v)) {
		assignments = append(assignments, name+"="+v[name])
	}
	return assignments
}

func givenVariables(env data.Value) (variables, error) {
	given := variables{}
	groups, isList := data.Items(env)
	if !isList && data.Truthy(env) {
		groups = []data.Value{env}
	}
	for _, group := range groups {
		m, ok := group.(*data.Map)
		if !ok {
			return nil, fmt.Errorf(`argument "env": got %s, want a map or a list of maps`, data.TypeName(group))
		}
		for key, value := range m.All() {
			name := text(key)
			if name == "" || strings.Contains(name, "=") {
				return nil, fmt.Errorf(`argument "env": a name cannot be empty or hold %q`, "=")
			}
			if value == nil {
				value = ""
			}
			given[process.VariableName(name)] = text(value)
		}
	}
	return given, nil
}

// loginVariables returns what runas gets on logging in, profile and PAM included. As in Salt, it
// is empty if the login is refused.
func (r request) loginVariables(ctx context.Context) (variables, error) {
	if os.Geteuid() != 0 {
		return nil, nil // su would ask for a password.
	}
	su, found := findProgram("su")
	if !found {
		return nil, errors.New("su is not installed")
	}
	const marker = "\x00BRINE-ENVIRONMENT\x00" // A profile may print, before and after.
	const script = `printf '\0BRINE-ENVIRONMENT\0'; /usr/bin/env -0; printf '\0BRINE-ENVIRONMENT\0'`
	words := []string{su, "-s", r.Shell, "-", r.Runas, "-c", script}
	if hostos.MacOS { // Its su takes no shell.
		words = slices.Delete(words, 1, 3)
	}
	ran, err := process.Run(ctx, process.Command{Args: words, Dir: "/", Timeout: r.Timeout})
	if parts := strings.Split(string(ran.Stdout), marker); len(parts) == 3 {
		return parseVariables(strings.Split(parts[1], "\x00")), err
	}
	return nil, err
}
