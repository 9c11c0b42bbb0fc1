package pkgrepo

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"

	"github.com/brine-fleet/brine/internal/builtin/modules/pkg"
	"github.com/brine-fleet/brine/internal/builtin/textfile"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Register adds the functions to r.
func Register(r *fn.Registry) {
	fn.Add(r, "pkg.list_repos", "Describe every repository: by URI for apt, and by id for dnf and zypper.", listRepos)
	fn.Add(r, "pkg.get_repo", "Describe one repository, or return nothing if it is not configured.", getRepo)
	fn.Add(r, "pkg.mod_repo", "Add or change a repository.", textfile.Function(modRepo))
	fn.Add(r, "pkg.del_repo", "Remove a repository.", textfile.Function(delRepo))
	fn.Add(r, "pkg.add_repo_key", "Make apt trust a key.", addRepoKey)
	fn.Add(r, "pkg.del_repo_key", "Remove a key from apt, and return its id.", delRepoKey)
	fn.Add(r, "pkg.get_repo_keys", "Describe the keys that apt trusts, by id.", getRepoKeys)
}

type listArgs struct {
	BaseDir []string `arg:"basedir" doc:"dnf: the folders of .repo files"`
}

func listRepos(_ context.Context, env fn.Env, a listArgs) (data.Value, error) {
	repos, err := Open(env, "")
	if err != nil {
		return nil, err
	}
	return repos.List(a.BaseDir)
}

type repoArgs struct {
	Repo string `arg:"repo,required" doc:"apt: a line of sources.list, or ppa:owner/name; dnf, zypper: the repository's id"`
	listArgs
}

func getRepo(_ context.Context, env fn.Env, a repoArgs) (data.Value, error) {
	repos, err := Open(env, "")
	if err != nil {
		return nil, err
	}
	return repos.Get(a.Repo, a.BaseDir)
}

type modArgs struct {
	Repo    string `arg:"repo,required" doc:"apt: a line of sources.list, or ppa:owner/name; dnf, zypper: the repository's id"`
	Saltenv string `arg:"saltenv,keyword" doc:"the environment of a salt:// key"`
	Definition
}

func modRepo(ctx context.Context, env fn.Env, a modArgs) (data.Value, error) {
	repos, err := Open(env, a.Saltenv)
	if err != nil {
		return nil, err
	}
	edit, err := repos.Configure(a.Repo, a.Definition)
	if err != nil {
		return nil, err
	}
	for _, warning := range edit.Warnings {
		env.Notify(warning)
	}
	if edit.Apply == nil {
		repo, err := repos.Get(a.Repo, a.BaseDir)
		return data.MapOf(a.Repo, repo), err
	}
	return edit.run(ctx, env)
}

func (e Edit) run(ctx context.Context, env fn.Env) (data.Value, error) {
	value, err := e.Apply(ctx)
	if err != nil || e.Refresh == nil {
		return value, err
	}
	h, err := pkg.Open(env, *e.Refresh)
	if err == nil {
		_, err = h.Refresh(ctx)
	}
	return value, err
}

func delRepo(ctx context.Context, env fn.Env, a repoArgs) (data.Value, error) {
	repos, err := Open(env, "")
	if err != nil {
		return nil, err
	}
	edit, err := repos.Remove(a.Repo, a.BaseDir)
	if err != nil {
		return nil, err
	} else if edit.Apply == nil {
		return nil, fmt.Errorf("the repo %s does not exist", a.Repo)
	}
	return edit.run(ctx, env)
}

func openApt(env fn.Env, saltenv string) (*Apt, error) {
	repos, _ := Open(env, saltenv)
	if apt, ok := repos.(*Apt); ok {
		return apt, nil
	}
	return nil, errors.New("only apt's keys can be managed")
}

type keyDirArgs struct {
	AptKey bool   `arg:"aptkey" default:"true" doc:"False: the keys in keydir, which count only where signed-by names them"`
	KeyDir string `arg:"keydir" default:"/etc/apt/keyrings" doc:"with aptkey False: the folder of key files"`
}

// dir returns "" for the keys that apt trusts for every repository.
func (a keyDirArgs) dir() string {
	if a.AptKey {
		return ""
	}
	return a.KeyDir
}

type addKeyArgs struct {
	Path      string     `arg:"path" doc:"where the key is, as salt://, https:// or a path"`
	Text      string     `arg:"text" doc:"the key itself"`
	KeyServer string     `arg:"keyserver" doc:"a host, or an hkp://, hkps:// or https:// address"`
	KeyID     data.Value `arg:"keyid" doc:"the id or fingerprint of a key on keyserver"`
	Saltenv   string     `arg:"saltenv" doc:"the environment of a salt:// path"`
	keyDirArgs
	KeyFile string `arg:"keyfile" doc:"with aptkey False: the file in keydir; by default, named as path is"`
}

func addRepoKey(ctx context.Context, env fn.Env, a addKeyArgs) (data.Value, error) {
	apt, err := openApt(env, a.Saltenv)
	if err != nil {
		return nil, err
	}
	want := wantedKey{url: a.Path, text: a.Text, server: a.KeyServer, alone: !a.AptKey}
	if a.Path == "" && a.Text == "" {
		if want.ids, err = keyIDs(a.KeyID); err != nil {
			return nil, err
		} else if len(want.ids) == 0 || a.KeyServer == "" {
			return nil, errors.New("give path, text, or both keyserver and keyid")
		}
	}
	switch {
	case a.AptKey:
	case filepath.IsAbs(a.KeyFile):
		want.file = a.KeyFile
	case a.KeyFile != "":
		want.file = filepath.Join(a.KeyDir, a.KeyFile)
	case a.Path != "":
		want.file = filepath.Join(a.KeyDir, path.Base(a.Path))
	default:
		return nil, errors.New("with aptkey False, keyfile must name the file for the key")
	}
	return true, apt.addKey(ctx, want)
}

type delKeyArgs struct {
	Name string `arg:"name" doc:"with keyid_ppa: the archive, as ppa:owner/name"`
	keyDirArgs
	KeyID    string `arg:"keyid,keyword" doc:"the id or fingerprint of the key"`
	KeyIDPPA bool   `arg:"keyid_ppa,keyword" doc:"ask Launchpad for the id"`
}

func delRepoKey(ctx context.Context, env fn.Env, a delKeyArgs) (data.Value, error) {
	apt, err := openApt(env, "")
	if err != nil {
		return nil, err
	} else if a.KeyID == "" && !a.KeyIDPPA {
		return nil, errors.New("keyid or keyid_ppa and PPA name must be passed")
	}
	return apt.RemoveKey(ctx, a.Name, a.KeyID, a.dir())
}

func getRepoKeys(_ context.Context, env fn.Env, a keyDirArgs) (data.Value, error) {
	apt, err := openApt(env, "")
	if err != nil {
		return nil, err
	}
	result := &data.Map{}
	for _, path := range apt.keyrings(a.dir()) {
		keys, _ := readKeyring(path) // apt too passes over a file that it cannot read.
		for _, k := range keys {
			result.Set(k.facts.Value("keyid"), k.facts)
		}
	}
	return result, nil
}
