package check

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

// unpack writes an archive's files to a new folder, which $ROOT in them stands for.
func unpack(t *testing.T, archive string, respell func(string) string) (root string) {
	t.Helper()
	root = t.TempDir()
	for _, file := range txtar.Parse([]byte(archive)).Files {
		write(t, filepath.Join(root, file.Name), []byte(respell(strings.ReplaceAll(string(file.Data), "$ROOT", root))))
	}
	return root
}

func asIs(text string) string { return text }

func write(t *testing.T, name string, content []byte) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, content, 0o644)); err != nil {
		t.Fatal(err)
	}
}

// picture describes every file and folder below root, so that any write shows.
func picture(t *testing.T, root string) string {
	t.Helper()
	var out strings.Builder
	err := filepath.Walk(root, func(name string, info fs.FileInfo, err error) error {
		if err == nil {
			fmt.Fprintln(&out, name, info.Mode(), info.Size(), info.ModTime().UnixNano())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// run checks a site, and fails if that changes it or leaves a temporary file.
func run(t *testing.T, root string, o Options) *Report {
	t.Helper()
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	before := picture(t, root)
	o.ConfigDir = filepath.Join(root, "etc")
	report, err := Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	if after := picture(t, root); after != before {
		t.Errorf("the check changed the site from\n%s\nto\n%s", before, after)
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("the check left %v behind", left)
	}
	return report
}

func textOf(r *Report, root string) string {
	return strings.ReplaceAll(r.Text([]Scope{Master, Minion}, true), root+"/", "")
}

func TestEachLackIsFoundOnItsLine(t *testing.T) {
	archive, err := os.ReadFile("testdata/site.txtar")
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"etc/master:14 master note ext_pillar", "salt/web/mako.sls:1 minion error renderer", "salt/_returners/chat.py:0 minion error extension"}
	mark := regexp.MustCompile(`# want (\w+ \w+ \w+)`)
	for _, file := range txtar.Parse(archive).Files {
		for i, line := range strings.Split(string(file.Data), "\n") {
			if match := mark.FindStringSubmatch(line); match != nil {
				want = append(want, fmt.Sprintf("%s:%d %s", file.Name, i+1, match[1]))
			}
		}
	}
	fromWindows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	for name, respell := range map[string]func(string) string{"plain": asIs, "windows": fromWindows} {
		t.Run(name, func(t *testing.T) {
			root := unpack(t, string(archive), respell)
			report, missing := run(t, root, Options{NoRender: true}), slices.Clone(want)
			for _, f := range report.Findings {
				got := fmt.Sprintf("%s:%d %s %s %s", strings.TrimPrefix(f.File, root+"/"), f.Line, f.Scope, f.Severity, f.Kind)
				if i := slices.Index(missing, got); i >= 0 {
					missing = slices.Delete(missing, i, i+1)
				} else if !strings.Contains(f.Message, "did not run here") {
					t.Errorf("false alarm: %s: %s", got, f.Message)
				}
			}
			if len(missing) > 0 {
				t.Errorf("not found:\n%s", strings.Join(missing, "\n"))
			}
			if text := textOf(report, root); strings.Contains(text, "hunter2") || !strings.Contains(text, "cannot keep its stock minions") {
				t.Errorf("got\n%s", text)
			}
		})
	}
}

func TestLibrariesAreLookedForAndNotImported(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("python3 is not installed")
	}
	root := unpack(t, siteHead+"-- salt/_grains/g.py --\nimport json\nimport no_such_library\nopen('$ROOT/ran', 'w')\n", asIs)
	if got := run(t, root, Options{NoRender: true}).Findings; len(got) != 1 || got[0].Name != "no_such_library" || got[0].Line != 2 {
		t.Errorf("got %v", got)
	}
}

func TestGitIsReadWithoutTheCache(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	root := unpack(t, `
-- etc/master --
root_dir: $ROOT
pillar_roots: {}
fileserver_backend: [gitfs]
gitfs_remotes: ['file://$ROOT/away', 'file://$ROOT/repo']
ext_pillar: [git: ['master file://$ROOT/repo']]
-- repo/a.sls --
a: {{ salt['lxc.list']() }}
`, asIs)
	commit := exec.CommandContext(t.Context(), "sh", "-c", "git init -qb master && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a && git branch dev")
	commit.Dir = filepath.Join(root, "repo")
	if out, err := commit.CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	wantText(t, textOf(run(t, root, Options{}), root), "gitfs remote 1 was not read", "salt://a.sls:1: error: Brine has no function lxc.list",
		"at master: a.sls:1: error", "master: 1 error, 0 warnings, 1 unchecked", "minion: 1 error,")
	wantText(t, textOf(run(t, root, Options{NoFetch: true}), root), "master: 0 errors, 0 warnings, 3 unchecked")
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in\n%s", part, text)
		}
	}
}
