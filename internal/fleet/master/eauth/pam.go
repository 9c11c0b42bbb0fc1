package eauth

import (
	"context"
	_ "embed" // for pamScript
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/engine/account"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
)

//go:embed pam.py
var pamScript string

const (
	// The script's exit codes. Neither is one that a program which did not run it would give.
	pamGranted, pamDenied = 80, 81

	maxPAMChecks = 16 // at once; others wait for a turn until their time is up
)

// pam asks the host's libpam, which a static binary cannot load, through the host's Python.
type pam struct {
	Service string        `key:"auth.pam.service" default:"login"`
	Python  string        `key:"auth.pam.python" default:"/usr/bin/python3"`
	Timeout time.Duration `key:"auth.pam.timeout" default:"30" min:"0.1"`

	turns chan struct{}
}

func newPAM(opts *data.Map) (Backend, error) {
	p := &pam{turns: make(chan struct{}, maxPAMChecks)}
	if err := config.Decode(p, opts); err != nil {
		return nil, err
	}
	if p.Service == "" || strings.ContainsAny(p.Service, "/\x00") {
		return nil, &config.KeyError{Key: "auth.pam.service", Problem: "want the name of a file in /etc/pam.d"}
	}
	return p, nil
}

func (p *pam) Authenticate(ctx context.Context, user, password string) ([]string, error) {
	if strings.HasPrefix(user, "-") { // Modules pass the name to programs.
		return nil, denied("the user name is malformed")
	}
	result, err := p.run(ctx, user, password)
	if err != nil {
		return nil, fmt.Errorf("cannot ask PAM through auth.pam.python: %w", err)
	}
	said := strings.TrimSpace(string(result.Stderr))
	said = said[strings.LastIndexByte(said, '\n')+1:]
	switch result.ExitCode {
	case pamGranted:
		return systemGroups(user)
	case pamDenied:
		return nil, denied(said)
	}
	return nil, fmt.Errorf("PAM service %s gave no answer (exit status %d): %.200q", p.Service, result.ExitCode, said)
}

func (p *pam) run(ctx context.Context, user, password string) (process.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, p.Timeout, fmt.Errorf("no answer within %v", p.Timeout))
	defer cancel()
	select {
	case p.turns <- struct{}{}:
		defer func() { <-p.turns }()
	case <-ctx.Done():
		return process.Result{}, context.Cause(ctx)
	}
	return process.Run(ctx, process.Command{
		Args:  []string{p.Python, "-I", "-S", "-c", pamScript}, // so that it imports only the standard library
		Dir:   "/",
		Env:   []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
		Stdin: []byte(p.Service + "\x00" + user + "\x00" + password),

		Tethered: true, ExactEnv: true,
	})
}

// systemGroups returns none for a user whom only PAM knows.
func systemGroups(name string) (names []string, err error) {
	accounts, err := account.Load("")
	if err != nil {
		return nil, err
	}
	user, found := accounts.User(name)
	if !found {
		return nil, nil
	}
	for _, gid := range accounts.GroupIDs(user) {
		if group, found := accounts.GroupByID(gid); found {
			names = append(names, group.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
