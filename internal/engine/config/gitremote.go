package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/lang/data"
)

// A GitRemote says how to fetch one repository.
type GitRemote struct {
	URL        string        // it may hold a password
	Name       string        `git:"name,own"`
	User       string        `git:"user"`
	Password   string        `git:"password"`
	Privkey    string        `git:"privkey"`
	Passphrase string        `git:"passphrase"`
	Cleartext  bool          `git:"insecure_auth" default:"false"` // credentials may go over plain HTTP
	SSLVerify  bool          `git:"ssl_verify,own" default:"true"` // "own": an exception covers one remote
	Interval   time.Duration `git:"update_interval" default:"60" min:"1"`

	Pubkey   string   `git:"pubkey"`   // unused: it follows from the private key
	Refspecs []string `git:"refspecs"` // unused: all branches and tags are fetched
}

// A GitFSRemote is one member of gitfs_remotes.
type GitFSRemote struct {
	GitRemote
	Base        string     `git:"base" default:"master"`
	Fallback    string     `git:"fallback"`
	AllEnvs     string     `git:"all_saltenvs,own"`
	Root        string     `git:"root"`
	Mountpoint  string     `git:"mountpoint"`
	Whitelist   []string   `git:"saltenv_whitelist"`
	Blacklist   []string   `git:"saltenv_blacklist"`
	RefTypes    []string   `git:"ref_types" default:"[branch, tag, sha]"`
	OnlyMapped  bool       `git:"disable_saltenv_mapping"`
	OwnMappings data.Value `git:"saltenv,own"`

	Envs map[string]GitEnv // from gitfs_saltenv and OwnMappings
}

// A GitEnv holds the settings of a remote for one environment.
type GitEnv struct {
	Ref        string `git:"ref"` // empty for the environment's own name
	Root       string `git:"root"`
	Mountpoint string `git:"mountpoint"`
}

// DecodeGitRemote reads one member of a list such as gitfs_remotes: a URL, or a URL with settings.
// remote points to a struct whose fields have git tags, and usually embeds GitRemote. A setting that
// is not given comes from prefix+name in opts, unless its tag says "own". The URL is returned as written.
func DecodeGitRemote(remote any, member data.Value, opts *data.Map, prefix string) (string, error) {
	var own data.Value
	if m, ok := member.(*data.Map); ok && m.Len() == 1 {
		member, own = m.Entry(0)
	}
	url, ok := member.(string)
	if !ok || url == "" {
		return "", errors.New("want a URL, or a URL with a list of settings")
	}
	return url, decodeGitSettings(remote, own, opts, prefix)
}

func decodeGitSettings(settings any, given data.Value, opts *data.Map, prefix string) error {
	own, err := data.MergeItems(given)
	if err != nil {
		return err
	}
	dest := reflect.ValueOf(settings).Elem()
	for _, field := range reflect.VisibleFields(dest.Type()) {
		name, option, _ := strings.Cut(field.Tag.Get("git"), ",")
		if name == "" {
			continue
		}
		v := own.Value(name)
		own.Delete(name)
		if v == nil && option != "own" {
			name = prefix + name
			v = opts.Value(name)
		}
		if text, ok := field.Tag.Lookup("default"); ok && v == nil {
			v = defaultValue(text)
		}
		if err := assign(dest.FieldByIndex(field.Index), field.Tag, v); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if own.Len() > 0 {
		return fmt.Errorf("unknown setting %q", data.Str(own.Keys()[0]))
	}
	return nil
}

func (l *loader) gitFSRemotes() ([]GitFSRemote, error) {
	var in struct {
		Remotes   []data.Value `key:"gitfs_remotes"`
		SSLVerify *bool        `key:"gitfs_ssl_verify"`
	}
	if err := l.decode(&in); err != nil {
		return nil, err
	}
	l.warnIfUnverified("gitfs_ssl_verify", in.SSLVerify)
	remotes := make([]GitFSRemote, len(in.Remotes))
	for i, member := range in.Remotes {
		if err := remotes[i].decode(member, l.opts); err != nil {
			return nil, l.badKey("gitfs_remotes", fmt.Sprintf("remote %d: %v", i+1, err))
		}
	}
	return remotes, nil
}

// warnIfUnverified reports a key with which Salt would check the certificate of no remote.
func (l *loader) warnIfUnverified(key string, verify *bool) {
	if verify != nil && !*verify {
		file, line := l.sources.find(l.opts, []string{key})
		l.warn(file, line, "Brine ignores "+key+": set ssl_verify on the one remote that needs it, or set ca_bundle")
	}
}

func (r *GitFSRemote) decode(member data.Value, opts *data.Map) (err error) {
	if r.URL, err = DecodeGitRemote(r, member, opts, "gitfs_"); err != nil {
		return err
	}
	for i, kind := range r.RefTypes {
		if r.RefTypes[i] = strings.ToLower(kind); !slices.Contains([]string{"branch", "tag", "sha"}, r.RefTypes[i]) {
			return fmt.Errorf("ref_types: got %q, want branch, tag or sha", kind)
		}
	}
	r.Envs = map[string]GitEnv{}
	for _, mappings := range []data.Value{opts.Value("gitfs_saltenv"), r.OwnMappings} {
		envs, err := data.MergeItems(mappings)
		if err != nil {
			return fmt.Errorf("saltenv: %w", err)
		}
		for name, settings := range envs.All() {
			env := r.Env(data.Str(name))
			if err := decodeGitSettings(&env, settings, nil, ""); err != nil {
				return fmt.Errorf("saltenv %s: %w", data.Str(name), err)
			}
			r.Envs[data.Str(name)] = env
		}
	}
	return nil
}

// Env returns the remote's settings for an environment.
func (r *GitFSRemote) Env(name string) GitEnv {
	if env, ok := r.Envs[name]; ok {
		return env
	}
	return GitEnv{Root: r.Root, Mountpoint: r.Mountpoint}
}
