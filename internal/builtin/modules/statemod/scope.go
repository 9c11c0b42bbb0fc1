package statemod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/engine/sls"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/spelling"
	"github.com/brine-fleet/brine/internal/lang/yaml"
)

// scopeArgs are the arguments that decide what a compilation sees.
type scopeArgs struct {
	Test      *bool      `arg:"test,keyword" doc:"change nothing, and report what would change; by default the test setting"`
	Saltenv   string     `arg:"saltenv,keyword" doc:"the environment of the SLS files"`
	Pillarenv string     `arg:"pillarenv,keyword" doc:"the environment of the pillar"`
	Pillar    data.Value `arg:"pillar,keyword" doc:"a map to lay over the pillar, for this call only"`
	PillarEnc string     `arg:"pillar_enc,keyword" doc:"gpg, if pillar is encrypted"`

	Queue      data.Value `arg:"queue,keyword" doc:"wait for other runs: True, or how many there may be; by default state_queue"`
	Concurrent bool       `arg:"concurrent,keyword" doc:"run beside other runs"`
	Mock       bool       `arg:"mock,keyword" doc:"call no state function, and report success"`
	Terse      bool       `arg:"terse,keyword" doc:"return only the states that changed, failed or are pending"`
	Force      bool       `arg:"force,keyword" doc:"state.single passes it to the state; states never run without their pillar"`
}

// strayArgs take what Salt would pass over in silence.
type strayArgs struct {
	Extra []string  `arg:"*args" doc:"refused"`
	Stray *data.Map `arg:"**kwargs" doc:"ignored with a warning, unless one is a likely slip"`
}

func (a strayArgs) check(env fn.Env) error {
	if len(a.Extra) > 0 {
		return fmt.Errorf("unexpected argument %q; join several SLS names with commas, and write options as name=value", a.Extra[0])
	}
	for key, value := range a.Stray.All() {
		name := data.Str(key)
		// A slip in one of these would change what was meant to be tested, or apply other states.
		guarded := []string{"test", "pillar", "saltenv", "pillarenv", "exclude", "whitelist", "mock", "mods"}
		if meant := spelling.Within(name, guarded, 2); meant != "" {
			return fmt.Errorf("unknown argument %q; did you mean %q?", name, meant)
		}
		if (name == "cache" || name == "localconfig") && data.Truthy(value) {
			return fmt.Errorf("unknown argument %q: Salt acts on it, and Brine does not", name)
		}
		if !strings.HasPrefix(name, "__") {
			env.Notify("state: ignored the unknown argument " + name)
		}
	}
	return nil
}

// A scope is the minion as one call sees it: with a pillar compiled afresh, and the master's settings for states.
type scope struct {
	fn.Env
	opts    *data.Map
	request fn.PillarRequest
	pillar  atomic.Pointer[data.Map]
	files   *files.Snapshot
}

func (s *scope) Opts() *data.Map                           { return s.opts }
func (s *scope) Pillar(context.Context) (*data.Map, error) { return s.pillar.Load(), nil }
func (s *scope) Files() files.Source                       { return s.files }

// A pillarError keeps states from running on their templates' defaults.
type pillarError struct{ error }

func (a scopeArgs) open(ctx context.Context, env fn.Env) (_ *scope, err error) {
	s := &scope{Env: env, opts: env.Opts().Copy(), files: files.NewSnapshot(env.Files())}
	if data.Truthy(s.opts.Value("lock_saltenv")) && a.Saltenv != "" && a.Saltenv != s.opts.Value("saltenv") {
		return nil, errors.New("lock_saltenv is enabled, saltenv cannot be changed")
	}
	s.request = fn.PillarRequest{Saltenv: a.Saltenv, Pillarenv: a.Pillarenv}
	if s.request.Override, err = a.override(ctx, env); err != nil {
		return nil, err
	}

	var fromMaster *data.Map
	var asking sync.WaitGroup
	asking.Go(func() { fromMaster, err = env.Fleet().StateOptions(ctx) })
	noPillar := s.loadPillar(ctx)
	if asking.Wait(); noPillar != nil || err != nil {
		return nil, cmp.Or(noPillar, err)
	}
	s.opts.Update(fromMaster)
	if data.Truthy(s.opts.Value("pillarenv_from_saltenv")) {
		a.Pillarenv = cmp.Or(a.Pillarenv, a.Saltenv)
	}
	for key, name := range map[string]string{"saltenv": a.Saltenv, "pillarenv": a.Pillarenv} {
		if name != "" {
			s.opts.Set(key, name)
		}
	}
	if a.Test != nil {
		s.opts.Set("test", *a.Test)
	} else if env.Grains().Value("test") == true || s.pillar.Load().Value("test") == true {
		s.opts.Set("test", true)
	}
	return s, nil
}

func (a scopeArgs) override(ctx context.Context, env fn.Env) (_ *data.Map, err error) {
	given := a.Pillar
	if a.PillarEnc != "" && given != nil {
		if !strings.EqualFold(a.PillarEnc, "gpg") {
			return nil, fmt.Errorf("pillar_enc: got %q, want gpg", a.PillarEnc)
		}
		given, err = render.Decrypt(ctx, env.Opts(), given)
		if text, ok := given.(string); ok && err == nil {
			given, err = yaml.Load([]byte(text))
		}
	}
	override, isMap := given.(*data.Map)
	if err == nil && !isMap && given != nil {
		err = fmt.Errorf("pillar data must be formatted as a dictionary, such as pillar='{\"key\": \"value\"}'; got %s", data.TypeName(given))
	}
	return override, err
}

func (s *scope) loadPillar(ctx context.Context) error {
	pillar, err := s.Fleet().RenderPillar(ctx, s.request)
	if err != nil {
		return pillarError{err}
	}
	s.pillar.Store(pillar)
	return nil
}

// saltenv returns the environment of SLS files that are named by the caller.
func (s *scope) saltenv() string {
	if s.opts.Value("saltenv") == nil {
		s.opts.Set("saltenv", "base")
	}
	return data.Str(s.opts.Value("saltenv"))
}

// load renders the named SLS files.
func (s *scope) load(ctx context.Context, names []string) (*sls.High, error) {
	var picks []sls.Pick
	for _, name := range data.SplitCommas(names...) {
		picks = append(picks, sls.Pick{Saltenv: s.saltenv(), Pattern: name})
	}
	return sls.NewTree(s).Load(ctx, picks)
}

// refused is the result of a call that got no further than err: as in Salt, a list of reasons.
func refused(err error) fn.Result {
	if _, ok := errors.AsType[pillarError](err); ok {
		return fn.Result{Value: data.ListOf("Pillar failed to render with the following messages:", err.Error()), Retcode: retcodePillar}
	}
	return fn.Result{Value: data.ListOf(sls.FaultsOf(err)...), Retcode: retcodeCompile}
}

// within opens a scope for work. What is wrong with the pillar or the tree is a result, and a wrong argument an error.
func within(ctx context.Context, env fn.Env, a scopeArgs, work func(*scope) (fn.Result, error)) (fn.Result, error) {
	s, err := a.open(ctx, env)
	if _, ok := errors.AsType[pillarError](err); err != nil && !ok {
		return fn.Result{}, err
	}
	var result fn.Result
	if err == nil {
		result, err = work(s)
	}
	if err != nil {
		return refused(err), nil
	}
	return result, nil
}
