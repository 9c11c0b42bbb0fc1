package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/builtin"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/lang/data"
)

//go:embed templates/formulas.py
var formulasModule []byte

// renderBatch renders are timed as one, so that the time includes collecting their garbage.
const renderBatch = 20

// readOnlyFunctions are all that templates may call, on either side.
var readOnlyFunctions = []string{
	"config.get", "defaults.merge", "file.directory_exists", "file.dirname", "file.file_exists",
	"grains.filter_by", "grains.get", "log.debug", "log.error", "log.warning", "pillar.get",
	"slsutil.merge", "slsutil.serialize",
}

// renderFigures add up the templates of one kind.
type renderFigures struct {
	brine, jinja2 time.Duration
	ratios        []float64
	skipped       int
}

// formulaTemplates renders the same templates in Jinja2 and then in Brine, each on one core.
func (b *bench) formulaTemplates(ctx context.Context) error {
	folder := os.Getenv("FORMULAS")
	if folder == "" || b.saltBin == "" {
		fmt.Fprintln(os.Stderr, "templates: left out; it needs SALT_BIN, and FORMULAS to name a folder of formula checkouts")
		return nil
	}
	report, err := b.measureJinja2(ctx, folder)
	if err != nil {
		return fmt.Errorf("in Salt: %w", err)
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	functions := builtin.Modules()
	functions.Keep(func(name string) bool { return slices.Contains(readOnlyFunctions, name) })
	var mapFiles, fileTemplates renderFigures
	for _, formula := range mapsIn(report, "formulas") {
		env := &fntest.Env{
			OptsMap: mapIn(report, "opts"), GrainsMap: mapIn(report, "grains"), PillarMap: mapIn(formula, "pillar"),
			Registry: functions, Source: &keptFiles{root: data.Str(formula.Value("root")), reads: map[string]keptRead{}},
		}
		for _, template := range mapsIn(formula, "templates") {
			name, figures := data.Str(template.Value("path")), &fileTemplates
			if path.Base(name) == "map.jinja" {
				figures = &mapFiles
			}
			took, err := b.timeTemplate(ctx, env, template)
			if err != nil {
				fmt.Fprintf(os.Stderr, "templates: skipped %s: %v\n", name, err)
				figures.skipped++
				continue
			}
			nanoseconds, _ := data.Number(template.Value("nanoseconds"))
			figures.brine += took
			figures.jinja2 += time.Duration(nanoseconds)
			figures.ratios = append(figures.ratios, nanoseconds/float64(took))
		}
	}
	return errors.Join(ctx.Err(), b.addRenders("`map.jinja` files", mapFiles), b.addRenders("file templates", fileTemplates))
}

func (b *bench) addRenders(kind string, f renderFigures) error {
	if len(f.ratios) == 0 {
		return fmt.Errorf("no %s could be compared", kind)
	}
	slices.Sort(f.ratios)
	b.add(fmt.Sprintf("Rendering %d %s of real formulas, once each (%d skipped)", len(f.ratios), kind, f.skipped), showTime(f.brine),
		fmt.Sprintf("%s; by template, median %.1f times and least %.1f", beside("Jinja2", f.jinja2, f.brine), f.ratios[len(f.ratios)/2], f.ratios[0]))
	return nil
}

// measureJinja2 returns the report of templates/formulas.py: each template's inputs, text and time.
func (b *bench) measureJinja2(ctx context.Context, folder string) (*data.Map, error) {
	dir := filepath.Join(b.dir, "templates")
	report := filepath.Join(dir, "report")
	settings, settingsErr := data.JSON(data.MapOf("id", "web1", "root_dir", dir, "module_dirs", data.ListOf(dir)), data.JSONOptions{})
	if err := errors.Join(settingsErr, os.Mkdir(dir, 0o755),
		os.WriteFile(filepath.Join(dir, "minion"), settings, 0o644),
		os.WriteFile(filepath.Join(dir, "formulas.py"), formulasModule, 0o644)); err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, filepath.Join(b.saltBin, "salt-call"), "-c", dir, "--local", "formulas.measure",
		folder, "["+strings.Join(readOnlyFunctions, ", ")+"]", fmt.Sprint(min(b.runs, maxSaltRuns)), fmt.Sprint(renderBatch), report)
	if out, err := command.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, out)
	}
	packed, err := os.ReadFile(report)
	if err != nil {
		return nil, err
	}
	return data.UnpackMap(packed)
}

// timeTemplate returns the time of one render, if every render agrees with Jinja2's.
func (b *bench) timeTemplate(ctx context.Context, env *fntest.Env, template *data.Map) (time.Duration, error) {
	if template.Has("problem") {
		return 0, errors.New(data.Str(template.Value("problem")))
	}
	expect := func(r render.Request, want data.Value) error {
		got, err := render.Text(ctx, "jinja", r)
		if err != nil {
			return fmt.Errorf("fails in Brine: %w", err)
		}
		if got != want {
			return errors.New("differs between Brine and Jinja2")
		}
		return nil
	}
	request := render.Request{Env: env, Files: env.Source, Context: mapIn(template, "context")}
	if template.Has("probe") {
		probe := request
		probe.Text = []byte(data.Str(template.Value("probe")))
		if err := expect(probe, template.Value("probed")); err != nil {
			return 0, err
		}
	}
	request.Path = data.Str(template.Value("path"))
	took, err := median(b.runs, func() (err error) {
		for n := 0; n < renderBatch && err == nil; n++ {
			err = expect(request, template.Value("text"))
		}
		return err
	})
	return took / renderBatch, err
}

func mapIn(m *data.Map, key string) *data.Map {
	inner, _ := m.Value(key).(*data.Map)
	return inner
}

func mapsIn(m *data.Map, key string) (maps []*data.Map) {
	items, _ := data.Items(m.Value(key))
	for _, item := range items {
		maps = append(maps, item.(*data.Map))
	}
	return maps
}

// keptFiles reads each file of a folder once, as Jinja2's loader does. Rendering only calls ReadFile.
type keptFiles struct {
	files.Source
	root  string
	reads map[string]keptRead
}

type keptRead struct {
	content []byte
	err     error
}

func (k *keptFiles) ReadFile(_ context.Context, _, name string) ([]byte, error) {
	read, ok := k.reads[name]
	if !ok {
		read.content, read.err = os.ReadFile(filepath.Join(k.root, name))
		k.reads[name] = read
	}
	return read.content, read.err
}
