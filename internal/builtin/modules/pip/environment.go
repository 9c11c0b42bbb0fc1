package pip

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/modules/cmd"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Environment holds the arguments that say which pip runs, and how.
type Environment struct {
	BinEnv string `arg:"bin_env" doc:"a virtual environment, or the path of a pip or python; by default pip3 on the PATH"`
	Process
}

// Process holds the arguments that say how pip runs.
type Process struct {
	User    string     `arg:"user" doc:"user to run as"`
	Cwd     string     `arg:"cwd" doc:"folder to run in; by default the user's home"`
	EnvVars data.Value `arg:"env_vars,keyword" alias:"env" doc:"variables to set, as a map"`
	UseVT   data.Value `arg:"use_vt,keyword" doc:"ignored: output is not streamed"`
}

// Tool returns what runs a program in this way.
func (p Process) Tool(ctx context.Context) (usertool.Tool, error) {
	variables, variablesErr := cmd.Variables(p.EnvVars)
	tool, err := usertool.For(ctx, p.User)
	tool.Dir = p.Cwd
	return tool.With(variables...), cmp.Or(variablesErr, err)
}

// A Pip is the pip of one Python environment.
type Pip struct {
	tool usertool.Tool
	venv string // the environment's folder, if it may be a virtual one
}

// Open finds the pip.
func (e Environment) Open(ctx context.Context) (p Pip, err error) {
	if p.tool, err = e.Tool(ctx); err != nil {
		return p, err
	}
	p.tool = p.tool.With("PIP_DISABLE_PIP_VERSION_CHECK=1", "PIP_NO_INPUT=1")
	program := cmp.Or(e.BinEnv, "pip3")
	if info, err := os.Stat(e.BinEnv); err == nil && info.IsDir() {
		if program = filepath.Join(e.BinEnv, "python"); !process.IsExecutable(program) {
			program = filepath.Join(e.BinEnv, "bin", "python")
		}
		p.tool = p.tool.With("VIRTUAL_ENV=" + e.BinEnv)
	}
	var first []string
	if strings.Contains(filepath.Base(program), "python") {
		first = []string{"-m", "pip"}
	}
	if p.tool, err = p.tool.Using(program, first...); err != nil && e.BinEnv == "" {
		p.tool, err = p.tool.Using("pip")
	}
	if err != nil {
		return p, fmt.Errorf("could not find a pip binary: %w", err)
	}
	p.venv = filepath.Dir(filepath.Dir(p.tool.Program[0]))
	return p, nil
}

func (p Pip) dir() string { return cmp.Or(p.tool.Dir, p.tool.Home()) }

// query runs a pip command that is to change nothing, not even a cache.
func (p Pip) query(ctx context.Context, args ...string) (string, error) {
	out, err := p.tool.With("PYTHONDONTWRITEBYTECODE=1").Run(ctx, append(args, "--no-cache-dir")...)
	return out.Stdout, cmp.Or(err, Failure(out))
}

// Failure returns the error of a pip that did not succeed, or else nil.
func Failure(out hosttool.Output) error { return usertool.Failure("pip", out) }

type listed struct {
	Name, Version  string
	LatestVersion  string `json:"latest_version"`
	LatestFiletype string `json:"latest_filetype"`
}

func (p Pip) list(ctx context.Context, options ...string) (packages []listed, err error) {
	out, err := p.query(ctx, append([]string{"list", "--format=json"}, options...)...)
	if err != nil {
		return nil, err
	}
	if err := json.NewDecoder(strings.NewReader(out)).Decode(&packages); err != nil {
		return nil, fmt.Errorf("read the output of pip list: %w", err)
	}
	return packages, nil
}

// Packages maps canonical names to versions.
type Packages map[string]string

// Installed returns the packages in the environment or, if it is given, in the folder target.
func (p Pip) Installed(ctx context.Context, target string) (Packages, error) {
	if target == "" {
		if packages, ok := p.readSitePackages(); ok {
			return packages, nil
		}
	}
	all, err := p.list(ctx, usertool.Option("--path", target)...)
	packages := Packages{}
	for _, one := range all {
		packages[Canonical(one.Name)] = one.Version
	}
	return packages, err
}

// readSitePackages spares starting pip, where the names of folders tell all that it would:
// in a virtual environment that sees no other packages, and has only those installed from wheels.
func (p Pip) readSitePackages() (_ Packages, ok bool) {
	config, _ := textfile.Text(filepath.Join(p.venv, "pyvenv.cfg"))
	sites, _ := filepath.Glob(filepath.Join(p.venv, "lib", "*", "site-packages"))
	if !slices.Contains(requirementLines([]byte(config)), "include-system-site-packages = false") || len(sites) != 1 || p.tool.Getenv("PYTHONPATH") != "" {
		return nil, false
	}
	entries, err := os.ReadDir(sites[0])
	packages := Packages{}
	for _, entry := range entries {
		if strings.HasPrefix(filepath.Ext(entry.Name()), ".egg") {
			return nil, false
		}
		if stem, isPackage := strings.CutSuffix(entry.Name(), ".dist-info"); isPackage {
			name, version, _ := strings.Cut(stem, "-")
			if _, valid := parseVersion(version); !valid || packages[Canonical(name)] != "" {
				return nil, false
			}
			packages[Canonical(name)] = version
		}
	}
	return packages, err == nil
}

// Freeze returns the lines of pip freeze, with pip itself among them.
func (p Pip) Freeze(ctx context.Context) ([]string, error) {
	out, err := p.query(ctx, "freeze", "--all")
	return strings.FieldsFunc(usertool.Redact(out), func(r rune) bool { return r == '\n' }), err
}
