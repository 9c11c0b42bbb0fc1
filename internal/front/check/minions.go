package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/brine-fleet/brine/internal/builtin/grains"
	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/pillar"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/engine/sls"
	"github.com/brine-fleet/brine/internal/fleet/saltdata"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/jinja"
	"github.com/brine-fleet/brine/internal/lang/version"
)

// renderMinions compiles the pillar and the highstate of each minion in Salt's cache.
func (c *checker) renderMinions(ctx context.Context, s *site, master *config.Master, defaults *config.Minion) error {
	dir := cmp.Or(c.CacheDir, master.CacheDir)
	minions, err := saltdata.ReadCompactCache(dir)
	if len(minions) == 0 && c.CacheDir != "" {
		return errors.Join(fmt.Errorf("%s holds no minions; want the cachedir of a Salt master", dir), err)
	} else if err != nil {
		for problem := range strings.Lines(err.Error()) {
			c.found.add(lacks("cache", "", "%s", strings.TrimSpace(problem)).as(Unchecked), Master, "", 0)
		}
	}
	if len(minions) == 0 {
		c.found.add(lacks("cache", "", "it holds no minions, so no pillar or highstate was rendered").as(Note), Master, dir, 0)
		return nil
	}
	opts := &data.Map{}
	if defaults != nil {
		opts = defaults.Opts.Copy()
	}
	opts.Update(s.cfg.StateOptions())
	opts.Update(data.MapOf("__cli", "salt-minion", "file_client", "remote"))
	fleet := &cachedFleet{site: s, minions: minions, functions: c.builtin[executionKind].With(guard{c.catalog, strings.Fields(pure)})}
	fleet.versionGrains = data.MapOf("saltversion", version.Salt, "saltversioninfo", grains.VersionInfo())

	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	ctx = fn.WithDryRender(ctx)
	for _, m := range minions {
		r := &rendering{checker: c, fleet: fleet, Minion: m}
		if m.Grains.Value == nil {
			r.add(lacks("cache", "", "the cache has no grains to render with").as(Unchecked), Master, dir, 0)
			continue
		}
		c.report.Minions++
		workers.Go(func() error {
			r.render(ctx, opts.Copy())
			return ctx.Err()
		})
	}
	return workers.Wait()
}

// A rendering is the check of one minion.
type rendering struct {
	*checker
	*saltdata.Minion
	fleet *cachedFleet
}

func (r *rendering) add(f *Finding, scope Scope, file string, line int) {
	r.found.addFor(r.ID, f, scope, file, line)
}

func (r *rendering) render(ctx context.Context, opts *data.Map) {
	facts := r.Grains.Value.Copy()
	facts.Set("id", r.ID)
	opts.Update(data.MapOf("id", r.ID, "grains", facts))
	saltenv, _ := opts.Value("saltenv").(string)
	pillarenv, _ := opts.Value("pillarenv").(string)
	own, err := r.fleet.compilePillar(ctx, r.ID, facts, fn.PillarRequest{Saltenv: saltenv, Pillarenv: pillarenv})
	if err != nil {
		r.pillarFailed(err)
	}
	if err != nil || r.fleet.partial {
		own = cmp.Or(r.Pillar.Open(), own) // What Salt compiled is the best stand-in.
	}
	switch kernel := facts.Value("kernel"); {
	case kernel != nil && kernel != "Linux":
		r.add(lacks("system", "", "only the states of Linux minions are rendered; unless these are converted by hand, they stay stock").as(Note), Minion, "", 0)
	case own == nil:
		r.add(lacks("render", "", "no highstate was rendered, for want of a pillar").as(Unchecked), Minion, "", 0)
	default:
		facts = facts.Copy()
		facts.Update(r.fleet.versionGrains) // Once converted, it has Brine's.
		r.assigned(own, r.addAssigned)
		r.highstate(ctx, &sandbox{cachedFleet: r.fleet, opts: opts, grains: facts, pillar: own})
	}
}

// addAssigned gives the minion to the finding in the file that is at fault, if that is known.
func (r *rendering) addAssigned(f *Finding, _, _ string) {
	r.add(f, Minion, r.found.fileOf(f.Kind, f.Name), 0)
}

var (
	pillarPlace = lazyPattern(`([^\s:']+\.sls)(?::(\d+))?`)
	quotedSLS   = lazyPattern(`SLS '[^']*'`)
	pillarEnv   = lazyPattern(`^environment '([^']+)'`)
)

func (r *rendering) pillarFailed(err error) {
	brief := quotedSLS().ReplaceAllStringFunc(pillar.Brief(err), func(name string) string { return strings.ReplaceAll(name, r.ID, "<id>") })
	env := "base"
	if match := pillarEnv().FindStringSubmatch(brief); match != nil {
		env = match[1]
	}
	f, name, line := r.failure(err, brief)
	if match := pillarPlace().FindStringSubmatch(brief); name == "" && match != nil {
		name = match[1]
		line, _ = strconv.Atoi(match[2])
		f.Message = strings.Replace(f.Message, match[0]+": ", "", 1)
	}
	if f.Severity == Unchecked {
		f.Message += ", so the pillar was not compiled"
	} else if f.Kind == "render" {
		f.Message = "the pillar fails to render: " + f.Message
	}
	if strings.HasPrefix(brief, "ext_pillar ") { // Its files are not those of pillar_roots.
		if f.Severity != Unchecked {
			f = lacks("render", "", "the pillar fails to render: %s", brief)
		} else if name != "" {
			f.Message += fmt.Sprintf("; see %s:%d", name, line)
		}
		name, line = splitPlace(r.fleet.cfg.Where("ext_pillar"))
	} else if name != "" {
		name = r.fileName(r.fleet.pillars, env, name)
	}
	r.add(f, Master, name, line)
}

// failure describes an error of a render with no value in it, and says where it arose, if it can.
func (r *rendering) failure(err error, brief string) (f *Finding, file string, line int) {
	f = lacks("render", "", "%s", brief)
	for cause := err; cause != nil; cause = errors.Unwrap(cause) { // The innermost place is the one to edit.
		switch bad := cause.(type) { //nolint:errorlint // Each link is looked at.
		case *jinja.Error:
			file, line = bad.File, bad.Line
			f.Message = withoutPlace(bad.Brief(), file, line)
			if name, lacking := strings.CutSuffix(strings.SplitAfter(bad.Problem, " is not available.")[0], "' is not available."); lacking {
				if name = strings.TrimPrefix(name, "'"); r.vocabulary.has(name) || r.found.fileOf(executionKind, name) != "" {
					f = cmp.Or(r.function(executionKind, name), f)
				}
			}
		case *render.Error:
			if file, line = bad.Path, bad.Line; bad.Rendered {
				f.Name, f.Message, line = bad.Problem, strings.TrimPrefix(bad.Brief(), bad.Path+", "), 0
			} else {
				f.Message = bad.Problem
			}
		case *fn.WithheldError:
			return lacks("render", bad.What, "%v", bad).as(Unchecked), file, line
		case *fn.ArgumentError:
			f.Message = r.vocabulary.conceal(bad.Error(), bad.Function.Name+" "+bad.Function.Doc()+" Passed invalid arguments unknown got want str takes by position and given twice required")
		}
	}
	return f, file, line
}

func withoutPlace(brief, file string, line int) string {
	return strings.TrimPrefix(brief, jinja.Place{File: file, Line: line}.String()+": ")
}

// fileName is nameOf, without a look at the disk for each minion.
func (c *checker) fileName(t *tree, env, name string) string {
	if u := c.units[unitKey{t, env, name}]; u != nil {
		return u.name()
	}
	return t.label + name
}

func (r *rendering) highstate(ctx context.Context, env *sandbox) {
	whole := true
	tree := sls.NewTree(env)
	tree.Unrendered = func(origin sls.Origin, err error) {
		whole = false
		f, name, line := r.failure(err, render.Brief(err))
		own, _ := strings.CutPrefix(origin.File.Name, origin.Saltenv+": ")
		if f.Severity == Unchecked {
			f.Message += ", so the states that need it were not compiled"
		} else if f.Kind == "render" {
			f.Message = "it fails to render: " + f.Message
		}
		r.add(f, Minion, r.fileName(r.fleet.states, origin.Saltenv, cmp.Or(name, own)), line)
	}
	picks, err := tree.Top(ctx)
	if err != nil {
		r.faults(err)
		return
	}
	high, err := tree.Load(ctx, picks)
	var chunks []*sls.Chunk
	if err == nil && whole {
		chunks, err = high.Compile()
	} else if err == nil { // What the files name in each other may be in those that are missing.
		chunks, err = high.Chunks()
	}
	if err != nil {
		r.faults(err)
	}
	for _, chunk := range chunks {
		r.checkChunk(chunk, func(f *Finding, word string) {
			if !r.showable(f) {
				f.Name, f.Message = "", "Brine lacks the "+f.Kind+" whose name the template computes"
			}
			r.addIn(f, chunk.Where(word))
		})
		for _, need := range chunk.Needs {
			if need.Missing {
				r.addIn(lacks("render", "", "%s", r.vocabulary.conceal(fmt.Sprintf("its %s names '%s', and there is no such state", need.Kind, need.Reference), need.Kind)), chunk.Where(need.Kind))
			}
		}
	}
}

// showable reports whether all of a finding's name is in the state tree or in Brine, and so is no value of a pillar.
func (r *rendering) showable(f *Finding) bool {
	if f.Kind == "value" {
		return true
	}
	if function, argument, isArgument := strings.Cut(f.Name, " "); isArgument && f.Kind == "argument" {
		return r.vocabulary.has(argument) || slices.Contains(r.states.Traits(function).Lacks, argument)
	}
	module, function, _ := strings.Cut(f.Name, ".")
	return r.vocabulary.has(f.Name) || (r.vocabulary.has(module) && r.vocabulary.has(function))
}

var statePlace = lazyPattern(`^(?:([^\s:]+): )?([^\s:]+\.sls)(?::(\d+))?(?:: |$)`)

// addIn files a finding under a place as the compiler of states writes it.
func (r *rendering) addIn(f *Finding, where string) {
	match := statePlace().FindStringSubmatch(where)
	if match == nil {
		r.add(f, Minion, "", 0)
		return
	}
	line, _ := strconv.Atoi(match[3])
	r.add(f, Minion, r.fileName(r.fleet.states, cmp.Or(match[1], "base"), match[2]), line)
}

func (r *rendering) faults(err error) {
	for _, fault := range sls.FaultsOf(err) {
		problem := strings.TrimPrefix(fault, statePlace().FindString(fault))
		f := lacks("render", "", "the highstate fails to compile: %s", r.vocabulary.conceal(problem, ""))
		if strings.HasPrefix(problem, "No matching sls") {
			f.Severity = r.fleet.absence()
		}
		r.addIn(f, fault)
	}
}
