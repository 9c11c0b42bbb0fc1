package file

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// maxLinks is how many links the kernel follows in one path.
const maxLinks = 40

func isLink(_ context.Context, _ fn.Env, a pathArg) (data.Value, error) {
	st, err := hostos.LstatOf(a.expanded())
	return err == nil && st.IsLink(), nil
}

type readlinkArgs struct {
	pathArg
	Canonicalize bool `arg:"canonicalize" doc:"follow every link, and return an absolute path"`
}

func readlink(_ context.Context, _ fn.Env, a readlinkArgs) (data.Value, error) {
	link := ExpandVariables(a.expanded())
	if !filepath.IsAbs(link) {
		return nil, fn.SaltError("Path to link must be absolute: %s", link)
	}
	target, err := os.Readlink(link)
	if err != nil {
		return nil, fn.SaltError("A valid link was not specified: %s", link)
	}
	if a.Canonicalize {
		return Resolve(link), nil
	}
	return target, nil
}

var variablePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$(\w+|\{[^}]*\})`) })

// ExpandVariables leaves a variable that is not set as it stands, which os.ExpandEnv does not.
func ExpandVariables(text string) string {
	return variablePattern().ReplaceAllStringFunc(text, func(variable string) string {
		if value, set := os.LookupEnv(strings.Trim(variable, "${}")); set {
			return value
		}
		return variable
	})
}

// Resolve follows every link. Unlike filepath.EvalSymlinks it goes on past what does not exist.
func Resolve(p string) string {
	if hostos.Windows { // There .. is read before any link is.
		p, _ = filepath.Abs(p)
	} else if !filepath.IsAbs(p) {
		cwd, _ := os.Getwd()
		p = cwd + "/" + p
	}
	resolved, p := cutTop(p)
	for links := 0; p != ""; {
		var name string
		name, p, _ = strings.Cut(p, "/")
		next := filepath.Join(resolved, name)
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			resolved = next
			continue
		}
		top, rest := cutTop(target)
		if filepath.IsAbs(target) {
			resolved = top
		}
		p, links = rest+"/"+p, links+1
	}
	return resolved
}

// cutTop returns the root of a path's drive, and the rest of the path with forward slashes.
func cutTop(p string) (top, rest string) {
	volume := filepath.VolumeName(p)
	return volume + string(filepath.Separator), filepath.ToSlash(p[len(volume):])
}

type linkArgs struct {
	Target string `arg:"src,required" doc:"what the link leads to"`
	pathArg
}

func hardlink(_ context.Context, _ fn.Env, a linkArgs) (data.Value, error) {
	target, err := pathArg{a.Target}.absolute()
	if err != nil {
		return nil, err
	}
	if _, missing := os.Lstat(a.Path); missing == nil {
		err = syscall.EEXIST
	} else {
		err = Hardlink(target, a.Path)
	}
	if err != nil {
		return nil, fn.SaltError("Could not create '%s': %w", a.Path, err)
	}
	return true, nil
}

// Hardlink makes path another name of target, replacing any file that is there.
func Hardlink(target, path string) error { return between(path, target, files.Place.Link) }

type symlinkArgs struct {
	linkArgs
	Force  bool `arg:"force" doc:"replace a file or link that is there"`
	Atomic bool `arg:"atomic" doc:"the same as force, since replacing is always atomic"`
}

func symlink(_ context.Context, _ fn.Env, a symlinkArgs) (data.Value, error) {
	path, err := a.absolute()
	if err != nil {
		return nil, err
	}
	return true, At(path, false, func(p files.Place) error {
		old, _ := p.Stat()
		switch target, _ := p.Readlink(); {
		case old.IsLink() && filepath.Clean(target) == filepath.Clean(a.Target):
			return nil
		case a.Force || a.Atomic || !old.Exists():
			return p.Symlink(a.Target)
		case old.IsLink():
			return fn.SaltError("Found existing symlink: %s", path)
		}
		return fn.SaltError("Existing path is not a symlink: %s", path)
	})
}

func isHardlink(_ context.Context, _ fn.Env, a pathArg) (data.Value, error) {
	m, err := metadataOf(a.expanded(), false)
	return err == nil && m.Nlink > 1, nil
}
