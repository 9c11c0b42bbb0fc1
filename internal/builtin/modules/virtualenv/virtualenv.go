// Package virtualenv is the virtualenv execution module, which makes Python environments.
package virtualenv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/modules/pip"
	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the module's functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "virtualenv.create", "Make a virtual environment, and return the program's retcode, stdout and stderr.", create)
	fn.Add(r, "virtualenv.get_site_packages", "Return the folder that holds an environment's packages.", sitePackages)
}

// Options holds the arguments that say how to make an environment.
type Options struct {
	VenvBin            string     `arg:"venv_bin" doc:"the virtualenv program, or venv for Python's own; by default the venv_bin option, or whichever is installed"`
	SystemSitePackages bool       `arg:"system_site_packages" doc:"let it see the system's packages"`
	Distribute         bool       `arg:"distribute" doc:"ignored: it has had no effect since virtualenv 1.10"`
	Clear              bool       `arg:"clear" doc:"empty it first"`
	Python             string     `arg:"python" doc:"the interpreter to base it on"`
	ExtraSearchDir     data.Value `arg:"extra_search_dir" doc:"folders that hold wheels of pip and setuptools; not for venv"`
	NeverDownload      bool       `arg:"never_download" doc:"use only the pip and setuptools at hand"`
	Prompt             string     `arg:"prompt" doc:"shown in the shell's prompt when it is active"`
	Pip                bool       `arg:"pip" doc:"ignored: every environment gets pip"`
	Symlinks           bool       `arg:"symlinks" doc:"link to the interpreter, not copy it"`
	Upgrade            bool       `arg:"upgrade" doc:"move it to a Python that was upgraded in place; only for venv"`
	pip.Process
}

// Python returns the path of an environment's interpreter.
func Python(path string) string { return filepath.Join(path, "bin", "python") }

// Create makes the environment at path. That the program failed is not an error.
func (o Options) Create(ctx context.Context, env fn.Env, path string) (hosttool.Output, error) {
	if !filepath.IsAbs(path) || filepath.Clean(path) == "/" {
		return hosttool.Output{}, fmt.Errorf("%q: want an absolute path below the root", path)
	}
	tool, err := o.program(ctx, env)
	if err != nil {
		return hosttool.Output{}, err
	}
	return tool.Run(ctx, slices.Concat(usertool.Flag(o.Clear, "--clear"), usertool.Flag(o.SystemSitePackages, "--system-site-packages"),
		usertool.Flag(o.Symlinks, "--symlinks"), usertool.Flag(o.Upgrade, "--upgrade"), usertool.Option("--prompt", o.Prompt), []string{path})...)
}

// program returns virtualenv or venv, with the options that only it has.
func (o Options) program(ctx context.Context, env fn.Env) (usertool.Tool, error) {
	tool, err := o.Tool(ctx)
	if err != nil {
		return tool, err
	}
	tool.Dir = "" // cwd is for pip, and may be inside the environment.
	pillar, _ := env.Pillar(ctx)
	configured, _ := cmp.Or(env.Opts().Value("venv_bin"), pillar.Value("venv_bin")).(string)
	name := cmp.Or(o.VenvBin, configured)
	searchDirs := usertool.Option("--extra-search-dir", usertool.Split(o.ExtraSearchDir)...)
	if name != "venv" && !strings.Contains(filepath.Base(name), "pyvenv") {
		found, err := tool.Using(cmp.Or(name, "virtualenv"),
			slices.Concat(usertool.Option("--python", o.Python), searchDirs, usertool.Flag(o.NeverDownload, "--never-download"))...)
		if err == nil && o.Upgrade {
			err = errors.New("upgrade needs venv_bin set to venv")
		}
		if name != "" || !errors.Is(err, hosttool.ErrNotInstalled) {
			return found, err
		}
	}
	if len(searchDirs) > 0 {
		return tool, errors.New("extra_search_dir needs the virtualenv program")
	}
	if pyvenv, err := tool.Using(name); err == nil && o.Python == "" && strings.Contains(name, "pyvenv") {
		return pyvenv, nil
	}
	return tool.Using(cmp.Or(o.Python, "python3"), "-m", "venv")
}

type createArgs struct {
	Path string `arg:"path,required" doc:"absolute path of the environment"`
	Options
	Saltenv string `arg:"saltenv,keyword" doc:"ignored: nothing is fetched"`
}

func create(ctx context.Context, env fn.Env, a createArgs) (data.Value, error) {
	out, err := a.Create(ctx, env, a.Path)
	return fn.Result{Value: usertool.Report(out), Retcode: out.Code}, err
}

type sitePackagesArgs struct {
	Venv string `arg:"venv,required" doc:"absolute path of the environment"`
}

func sitePackages(ctx context.Context, _ fn.Env, a sitePackagesArgs) (data.Value, error) {
	out, err := hosttool.Do(ctx, Python(a.Venv), "-I", "-c", `import sysconfig; print(sysconfig.get_path("purelib"))`)
	return out.Stdout, err
}
