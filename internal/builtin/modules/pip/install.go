package pip

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Index holds the arguments that say where packages come from.
type Index struct {
	IndexURL      string     `arg:"index_url,keyword" doc:"the package index"`
	ExtraIndexURL []string   `arg:"extra_index_url,keyword" doc:"more indexes"`
	NoIndex       bool       `arg:"no_index,keyword" doc:"use only find_links"`
	FindLinks     data.Value `arg:"find_links,keyword" doc:"folders or pages that hold packages, as a list or with commas"`
	PreReleases   bool       `arg:"pre_releases,keyword" doc:"also take versions that are not final"`
	NoBinary      data.Value `arg:"no_binary,keyword" doc:"packages to build from source, or :all:"`
	Cert          string     `arg:"cert,keyword" doc:"a PEM file of the authorities to trust"`
	TrustedHost   []string   `arg:"trusted_host,keyword" doc:"hosts to use without valid HTTPS"`
	Network
}

// Network holds the arguments that every pip command takes.
type Network struct {
	Proxy   data.Value `arg:"proxy,keyword" doc:"URL of a proxy; by default the minion's proxy_host; False for none"`
	Timeout string     `arg:"timeout,keyword" doc:"seconds to wait on a connection"`
	Log     string     `arg:"log,keyword" doc:"a file for pip's log"`
}

func (n Network) proxy(opts *data.Map) string {
	host, port := opts.Value("proxy_host"), opts.Value("proxy_port")
	switch {
	case data.Truthy(n.Proxy):
		return data.Str(n.Proxy)
	case n.Proxy == false || !data.Truthy(host) || !data.Truthy(port):
		return ""
	}
	address := url.URL{Scheme: "http", Host: net.JoinHostPort(data.Str(host), data.Str(port))}
	if user := opts.Value("proxy_username"); data.Truthy(user) {
		address.User = url.UserPassword(data.Str(user), data.Str(opts.Value("proxy_password")))
	}
	return address.String()
}

// from returns p set to use the index, and the options for that. What has credentials goes in a variable.
func (p Pip) from(i Index, opts *data.Map) (_ Pip, options []string) {
	pass := func(option string, values ...string) {
		if joined := strings.Join(values, " "); usertool.IsSecret(joined) {
			p.tool = p.tool.With("PIP_" + strings.ToUpper(strings.ReplaceAll(option, "-", "_")) + "=" + joined)
		} else {
			options = append(options, usertool.Option("--"+option, values...)...)
		}
	}
	pass("index-url", i.IndexURL)
	pass("extra-index-url", i.ExtraIndexURL...)
	pass("find-links", usertool.Split(i.FindLinks)...)
	if proxy := i.proxy(opts); proxy != "" {
		p.tool = p.tool.With("PIP_PROXY=" + proxy) // It may have a password and no scheme.
	}
	return p, slices.Concat(options, usertool.Flag(i.NoIndex, "--no-index"), usertool.Flag(i.PreReleases, "--pre"),
		usertool.Option("--no-binary", usertool.Split(i.NoBinary)...), usertool.Option("--cert", i.Cert),
		usertool.Option("--trusted-host", i.TrustedHost...), usertool.Option("--timeout", i.Timeout))
}

// Options holds the arguments of pip install, apart from the packages.
type Options struct {
	Index
	Editable        data.Value `arg:"editable,keyword" doc:"paths or repository URLs to install in place, as a list or with commas"`
	Target          string     `arg:"target,keyword" doc:"install into this folder"`
	Source          string     `arg:"source,keyword" doc:"where editable repositories are checked out"`
	Upgrade         bool       `arg:"upgrade,keyword" doc:"take the newest version that fits"`
	ForceReinstall  bool       `arg:"force_reinstall,keyword" doc:"install again what is there"`
	IgnoreInstalled bool       `arg:"ignore_installed,keyword" doc:"install over what is there"`
	ExistsAction    string     `arg:"exists_action,keyword" doc:"for a path that exists: s to switch, i to ignore, w to wipe or b to back up"`
	NoDeps          bool       `arg:"no_deps,keyword" doc:"leave out dependencies"`
	NoCacheDir      bool       `arg:"no_cache_dir,keyword" doc:"use no cache"`
	CacheDir        string     `arg:"cache_dir,keyword" alias:"download_cache" doc:"the cache's folder"`
	InstallOptions  data.Value `arg:"install_options,keyword" doc:"for setup.py install; needs a pip before 23.1"`
	GlobalOptions   data.Value `arg:"global_options,keyword" doc:"for setup.py"`
	ExtraArgs       data.Value `arg:"extra_args,keyword" doc:"more arguments for pip: a list of words, and of maps from option to value"`
	Obsolete
}

// Obsolete holds the arguments for options that pip dropped by version 19. Only False is accepted.
type Obsolete struct {
	UseWheel               bool `arg:"use_wheel,keyword" doc:"must be False: pip no longer has it"`
	NoUseWheel             bool `arg:"no_use_wheel,keyword" doc:"must be False: use no_binary"`
	ProcessDependencyLinks bool `arg:"process_dependency_links,keyword" doc:"must be False: pip no longer has it"`
}

// Check refuses arguments that cannot work.
func (o Options) Check() error {
	switch {
	case o.Obsolete != Obsolete{}:
		return errors.New("pip no longer has use_wheel, no_use_wheel or process_dependency_links; leave them out")
	case o.NoIndex && (o.IndexURL != "" || len(o.ExtraIndexURL) > 0):
		return errors.New("'no_index' and ('index_url' or 'extra_index_url') are mutually exclusive")
	}
	return nil
}

func (o Options) words() []string {
	words := slices.Concat(usertool.Option("--log", o.Log), usertool.Option("--target", o.Target), usertool.Option("--src", o.Source),
		usertool.Flag(o.Upgrade, "--upgrade"), usertool.Flag(o.ForceReinstall, "--force-reinstall"),
		usertool.Flag(o.IgnoreInstalled, "--ignore-installed"), usertool.Option("--exists-action", strings.ToLower(o.ExistsAction)),
		usertool.Flag(o.NoDeps, "--no-deps"), usertool.Option("--cache-dir", o.CacheDir), usertool.Flag(o.NoCacheDir, "--no-cache-dir"),
		usertool.Option("--install-option", usertool.Split(o.InstallOptions)...), usertool.Option("--global-option", usertool.Split(o.GlobalOptions)...))
	extra, isList := data.Items(o.ExtraArgs)
	if !isList && o.ExtraArgs != nil {
		return append(words, strings.Fields(data.Str(o.ExtraArgs))...)
	}
	for _, item := range extra {
		pairs, isMap := item.(*data.Map)
		if !isMap {
			words = append(words, data.Str(item))
		}
		for option, value := range pairs.All() {
			words = append(words, data.Str(option), data.Str(value))
		}
	}
	return words
}

// An Order is what to install or remove.
type Order struct {
	Packages     []string
	Requirements []string // files: paths, or URLs such as salt://
	Saltenv      string
	Options
}

// Met reports whether pip install is sure to find nothing to do. It does not look at dependencies.
func (p Pip) Met(ctx context.Context, env fn.Env, o Order) (bool, error) {
	files, err := p.readRequirements(ctx, env, o.Requirements, o.Saltenv)
	if err != nil || o.Upgrade || o.ForceReinstall || o.IgnoreInstalled || data.Truthy(o.Editable) {
		return false, err
	}
	installed, err := p.Installed(ctx, o.Target)
	return files.metBy(installed) && !slices.ContainsFunc(o.Packages, func(text string) bool { return !plainlyMet(text, installed) }), err
}

// Install runs pip install. That pip failed is not an error.
func (p Pip) Install(ctx context.Context, env fn.Env, o Order) (hosttool.Output, error) {
	if err := o.Check(); err != nil {
		return hosttool.Output{}, err
	}
	p, options := p.from(o.Index, env.Opts())
	return p.carryOut(ctx, env, o, slices.Concat([]string{"install"}, options, o.words()))
}

// Uninstall runs pip uninstall. That pip failed is not an error.
func (p Pip) Uninstall(ctx context.Context, env fn.Env, o Order) (hosttool.Output, error) {
	p, options := p.from(Index{Network: o.Network}, env.Opts())
	return p.carryOut(ctx, env, o, slices.Concat([]string{"uninstall", "--yes"}, options, usertool.Option("--log", o.Log)))
}

// carryOut adds the order's packages and files to args, and runs pip.
func (p Pip) carryOut(ctx context.Context, env fn.Env, o Order, args []string) (hosttool.Output, error) {
	files, filesErr := p.readRequirements(ctx, env, o.Requirements, o.Saltenv)
	packages, err := usertool.Operands("package", o.Packages...)
	if err = cmp.Or(filesErr, err); err != nil {
		return hosttool.Output{}, err
	}
	words := slices.Concat(packages, usertool.Option("--editable", usertool.Split(o.Editable)...))
	var given []string
	for _, name := range files.given {
		if usertool.IsSecret(name) {
			words = append(words, "--requirement="+name)
		} else {
			given = append(given, name)
		}
	}
	const private = "private-requirements.txt" // holds the words that have credentials
	copies := files.copies(p.tool.AsUser())
	for _, word := range words {
		if usertool.IsSecret(word) && !strings.ContainsAny(word, "\r\n") {
			copies[private] = fmt.Appendln(copies[private], word)
		} else {
			args = append(args, word)
		}
	}
	if copies[private] != nil {
		given = append(given, private)
	}
	dir, err := p.tool.Scratch(copies)
	if err != nil {
		return hosttool.Output{}, err
	}
	defer os.RemoveAll(dir)
	for _, name := range given {
		if _, copied := copies[name]; copied {
			name = filepath.Join(dir, filepath.Clean("/"+name))
		}
		args = append(args, "--requirement="+name)
	}
	return p.tool.Run(ctx, args...)
}

// available returns the versions of a package that the index has, the oldest first.
func (p Pip) available(ctx context.Context, env fn.Env, name string, i Index) ([]string, error) {
	if err := hosttool.CheckOperand("package", name); err != nil {
		return nil, err
	}
	p, options := p.from(i, env.Opts())
	out, err := p.query(ctx, slices.Concat([]string{"index", "versions", name}, options)...)
	_, list, _ := strings.Cut(out, "Available versions:")
	list, _, _ = strings.Cut(list, "\n")
	versions := usertool.Split(list)
	slices.Reverse(versions)
	return versions, err
}

// IsNewest reports whether the index is known to have nothing better for r than what is installed.
func (p Pip) IsNewest(ctx context.Context, env fn.Env, r Requirement, installed Packages, i Index) bool {
	if slices.ContainsFunc(r.clauses, func(c clause) bool { return c.operator == "==" && !strings.HasSuffix(c.version, "*") }) {
		return true
	}
	if strings.Contains(r.Text, "/") { // It does not come from the index.
		return false
	}
	versions, err := p.available(ctx, env, r.Name, i)
	noNewer := clause{"<=", installed[Canonical(r.Name)]}
	return err == nil && !slices.ContainsFunc(versions, func(v string) bool { return r.allows(v) && !noNewer.allows(v) })
}
