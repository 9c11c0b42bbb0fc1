package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brine-fleet/brine/internal/builtin/hosttool"
	"github.com/brine-fleet/brine/internal/builtin/modules/cp"
	"github.com/brine-fleet/brine/internal/builtin/usertool"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
)

// Access holds the arguments that let git into a remote repository.
type Access struct {
	Identity  []string `arg:"identity" doc:"ssh private keys to try in turn: paths on the minion, or salt:// URLs"`
	HTTPSUser string   `arg:"https_user" doc:"user for an https URL"`
	HTTPSPass string   `arg:"https_pass" doc:"password or token for an https URL; it is never stored"`
	Saltenv   string   `arg:"saltenv,keyword" doc:"the environment of a salt:// identity"`
}

// SplitURL takes the user and password out of an HTTP URL. Any other address comes back as it is.
func SplitURL(address string) (plain string, login *url.Userinfo) {
	scheme, rest, _ := strings.Cut(address, "://")
	authority, _, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(authority, '@')
	if at < 0 || (scheme != "http" && scheme != "https") {
		return address, nil
	}
	unescape := func(text string) string {
		plain, _ := url.PathUnescape(text) // Git takes a stray % as it stands.
		return cmp.Or(plain, text)
	}
	user, password, _ := strings.Cut(authority[:at], ":")
	return scheme + "://" + rest[at+1:], url.UserPassword(unescape(user), unescape(password))
}

// Login returns address without its credentials, and the credentials to use for it, if any.
func (a Access) Login(address string) (plain string, login *url.Userinfo) {
	plain, login = SplitURL(address)
	if a.HTTPSUser != "" || a.HTTPSPass != "" {
		login = url.UserPassword(a.HTTPSUser, a.HTTPSPass)
	}
	return plain, login
}

// Reaching returns r with what it needs to connect to address, and the address to give git.
func (r Repo) Reaching(ctx context.Context, env fn.Env, address string, a Access) (_ Repo, plain string, err error) {
	plain, login := a.Login(address)
	if (a.HTTPSUser != "" || a.HTTPSPass != "") && !strings.HasPrefix(plain, "https://") {
		return r, "", errors.New("https_user and https_pass are only supported for HTTPS")
	}
	if login != nil {
		if r, err = r.withLogin(plain, login); err != nil {
			return r, "", err
		}
	}
	for _, identity := range a.Identity {
		if strings.HasPrefix(identity, "salt://") {
			key, err := cp.Download{URL: identity, Saltenv: a.Saltenv}.Read(ctx, env)
			if err != nil {
				return r, "", fmt.Errorf("identity: %w", err)
			}
			r.keys = append(r.keys, key)
			continue
		}
		if rest, ok := strings.CutPrefix(identity, "~/"); ok {
			identity = filepath.Join(r.tool.Home(), rest)
		}
		if !filepath.IsAbs(identity) {
			return r, "", fmt.Errorf("identity '%s' is not an absolute path", identity)
		}
		r.keyFiles = append(r.keyFiles, identity)
	}
	return r, plain, nil
}

// withLogin hands git the credentials through its environment, for the one host of address.
func (r Repo) withLogin(address string, login *url.Userinfo) (Repo, error) {
	password, _ := login.Password()
	if strings.ContainsAny(login.Username()+password, "\r\n\x00") {
		return r, errors.New("the HTTP user and password must each be one line")
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return r, fmt.Errorf("%s is not a valid URL", address)
	}
	const helper = `!f() { test "$1" != get || printf 'username=%s\npassword=%s\n' "$BRINE_GIT_USER" "$BRINE_GIT_PASSWORD"; }; f`
	setting := "credential." + parsed.Scheme + "://" + parsed.Host + ".helper="
	if password != "" { // An empty value drops the user's own helpers, which would answer first and store the password.
		r.tool.Program = slices.Concat(r.tool.Program, []string{"-c", setting})
	}
	r.tool.Program = slices.Concat(r.tool.Program, []string{"-c", setting + helper})
	r.tool = r.tool.With("BRINE_GIT_USER="+login.Username(), "BRINE_GIT_PASSWORD="+password)
	return r, nil
}

// Connect runs a git command that may reach a remote, and must succeed. It tries each identity in turn.
func (r Repo) Connect(ctx context.Context, args ...string) (out hosttool.Output, err error) {
	attempt := func(tool usertool.Tool) error {
		out, err = tool.Run(ctx, args...)
		return cmp.Or(err, usertool.Failure("git "+args[0], out))
	}
	files := slices.Clone(r.keyFiles)
	for i, key := range r.keys {
		name := "identity" + strconv.Itoa(i)
		dir, err := r.tool.Scratch(map[string][]byte{name: key})
		if err != nil {
			return out, err
		}
		defer os.RemoveAll(dir)
		files = append(files, filepath.Join(dir, name))
	}
	if len(files) == 0 {
		err = attempt(r.tool)
		return out, err
	}
	var failures []error
	for _, file := range files {
		if _, err = os.Stat(file); err == nil {
			err = attempt(r.tool.With("GIT_SSH_COMMAND=ssh -oBatchMode=yes -oIdentitiesOnly=yes -i " + process.QuoteWord(file)))
		}
		if err == nil {
			return out, nil
		}
		failures = append(failures, fmt.Errorf("with identity %s: %w", file, err))
	}
	return out, errors.Join(failures...)
}
