package reactor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/config"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/lang/data"
	"github.com/brine-fleet/brine/internal/lang/glob"
	"github.com/brine-fleet/brine/internal/lang/jinja"
)

// A Fault is what is wrong with a reactor file.
type Fault struct {
	File  string
	Cause string // holds nothing of the event, so it may be logged
	Full  string // may quote the file and the event; empty if Cause says it all
	JID   string // of the call that failed, if one did
}

func (f Fault) String() string { return cmp.Or(f.Full, f.Cause) }

func faultOf(file string, err error) Fault {
	f := Fault{File: file, Cause: err.Error(), Full: err.Error()}
	if bad, ok := errors.AsType[*jinja.Error](err); ok {
		if f.Cause = bad.Brief(); bad.Kind == "TemplateSyntaxError" || bad.Kind == "UndefinedError" {
			f.Cause += ": " + bad.Problem // It has names, and no values.
		}
	} else if bad, ok := errors.AsType[*render.Error](err); ok {
		if f.Cause = bad.Brief(); bad.Cause != nil && (bad.Line == 0 || strings.HasPrefix(bad.Problem, "invalid ")) {
			f.Cause += ": " + bad.Cause.Error()
		}
	}
	return f
}

// A source is one reactor file.
type source struct {
	name          string // as the user would write it
	saltenv, path string // on the file server; for a file on the master's disk, path is its name
	onDisk        bool
}

// expand returns the files that an entry of the reactor setting names.
func expand(ctx context.Context, server files.Source, entry string) (sources []source, err error) {
	saltenv, pattern, served := files.ParseURL(entry, "base")
	switch isGlob := glob.Compile(pattern).HasWildcard(); {
	case !served:
		var paths []string
		paths, err = filepath.Glob(entry)
		for _, path := range paths {
			sources = append(sources, source{name: path, path: path, onDisk: true})
		}
	case !isGlob:
		sources = []source{{name: entry, saltenv: saltenv, path: pattern}}
	default:
		var listing files.Listing
		listing, err = server.List(ctx, saltenv, "")
		for _, file := range listing.Files {
			if fits, _ := path.Match(pattern, file); fits {
				sources = append(sources, source{name: "salt://" + file, saltenv: saltenv, path: file})
			}
		}
	}
	if len(sources) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		err = errors.New("there is no such file")
	}
	return sources, err
}

// A Plan is what the files of one entry make of an event.
type Plan struct {
	Reactions []Reaction
	Faults    []Fault // of the files that gave none
	Warnings  []Fault
}

// plan renders an entry's files. One that is broken costs only itself.
func plan(ctx context.Context, env fn.Env, entry, tag string, payload *data.Map) (p Plan) {
	sources, err := expand(ctx, env.Files(), entry)
	if err != nil {
		p.Faults = append(p.Faults, faultOf(entry, err))
	}
	about, _ := payload.Value("id").(string)
	for _, s := range sources {
		r := &reader{seals: render.NewSeals(), file: s.name, about: about}
		reactions, err := s.render(ctx, env, r, data.MapOf("tag", tag, "data", payload))
		if err != nil {
			p.Faults = append(p.Faults, faultOf(s.name, err))
		}
		for _, warning := range r.warnings {
			p.Warnings = append(p.Warnings, Fault{File: s.name, Cause: warning})
		}
		if len(p.Reactions)+len(reactions) <= maxReactions {
			p.Reactions = slices.Concat(p.Reactions, reactions)
		} else {
			p.Faults = append(p.Faults, Fault{File: s.name, Cause: fmt.Sprintf("it gives one event more than %d reactions", maxReactions)})
		}
	}
	return p
}

func (s source) render(ctx context.Context, env fn.Env, r *reader, variables *data.Map) (_ []Reaction, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("rendering crashed: %v", cause)
		}
	}()
	request := render.Request{Env: env, Files: env.Files(), Saltenv: s.saltenv, Path: s.path, Context: variables, Seals: r.seals}
	if s.onDisk {
		if request.Text, err = config.ReadText(s.path); err != nil {
			return nil, err
		}
	}
	rendered, err := render.Render(ctx, request)
	if err != nil {
		return nil, err
	}
	reactions, err := r.read(rendered)
	if err != nil {
		return nil, errors.New(r.seals.Masked(err.Error()))
	}
	return reactions, nil
}
