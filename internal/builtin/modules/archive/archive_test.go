package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"os"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
)

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func tarOf(t testing.TB, headers ...tar.Header) []byte {
	var raw bytes.Buffer
	w := tar.NewWriter(&raw)
	for _, h := range headers {
		h.Mode = 0o700
		must(t, w.WriteHeader(&h))
	}
	must(t, w.Close())
	return raw.Bytes()
}

func open(t *testing.T, format string, raw []byte) Archive {
	path := t.TempDir() + "/archive"
	must(t, os.WriteFile(path, raw, 0o600))
	f, err := os.Open(path)
	must(t, err)
	t.Cleanup(func() { _ = f.Close() })
	return Archive{File: f, Format: format}
}

func TestNoMemberLeavesTheDestination(t *testing.T) {
	link := func(name, target string) tar.Header {
		return tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}
	}
	for name, headers := range map[string][]tar.Header{
		"dots":                {{Name: "a/../../new"}},
		"a link":              {link("l", ".."), {Name: "l/new"}},
		"a link and a folder": {link("l", ".."), {Name: "l/new/f"}},
		"two harmless links":  {link("a/up", ".."), link("a/up/l", ".."), {Name: "l/new"}},
		"a hard link":         {{Name: "h", Linkname: "../outside", Typeflag: tar.TypeLink}},
		"both kinds of link":  {link("l", ".."), {Name: "h", Linkname: "l/outside", Typeflag: tar.TypeLink}},
	} {
		dir := t.TempDir()
		must(t, os.Mkdir(dir+"/dest", 0o700), os.WriteFile(dir+"/outside", nil, 0o600))
		_, err := open(t, "tar", tarOf(t, headers...)).Extract(t.Context(), Extraction{Dest: dir + "/dest", NoOwners: true})
		if entries, _ := os.ReadDir(dir); !errors.Is(err, errOutside) || len(entries) != 2 {
			t.Errorf("%s: got %v, and %v", name, err, entries)
		}
	}
}

func TestAMemberReplacesALinkAndNotItsTarget(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(dir+"/dest", 0o700), os.WriteFile(dir+"/outside", []byte("kept"), 0o600), os.Symlink("../outside", dir+"/dest/f"))
	_, err := open(t, "tar", tarOf(t, tar.Header{Name: "/f"})).Extract(t.Context(), Extraction{Dest: dir + "/dest", NoOwners: true})
	if content, _ := os.ReadFile(dir + "/outside"); err != nil || string(content) != "kept" {
		t.Errorf("got %v, and %q", err, content)
	}
}

func TestWhatIsPackedIsListedAndUnpacked(t *testing.T) {
	dir, env := t.TempDir(), fntest.New(Register)
	must(t, os.Mkdir(dir+"/d", 0o700), os.WriteFile(dir+"/d/f", []byte("text"), 0o600))
	env.Expect(t, "archive.tar", "czf, a.tgz, d, null, "+dir, "[]")
	env.Expect(t, "archive.list", dir+`/a.tgz, "**": {verbose: true}`,
		"{dirs: [d/], files: [d/f], links: [], top_level_dirs: [d/], top_level_files: [], top_level_links: []}")
	env.Expect(t, "archive.zip", dir+"/a.zip, d, null, "+dir, "[d/, d/f]")
	env.Expect(t, "archive.is_encrypted", dir+"/a.zip", "false")
	env.Expect(t, "archive.unzip", dir+"/a.zip, "+dir+`/out, "**": {trim_output: 1}`, "[d/, List trimmed after 1 files.]")
	if content, err := os.ReadFile(dir + "/out/d/f"); string(content) != "text" {
		t.Errorf("got %q, %v", content, err)
	}
}

func TestUnzipKeepsALinkToAFolder(t *testing.T) {
	dir, env := tooltest.Root(t, map[string]string{"d/f": "text", "in/d": "-> real", "in/real/": "", "out/d": "-> ../other", "other/": ""}), fntest.New(Register)
	env.Expect(t, "archive.zip", dir+"/a.zip, d, null, "+dir, "[d/, d/f]")
	env.Expect(t, "archive.unzip", dir+"/a.zip, "+dir+"/in", "[d/, d/f]")
	env.ExpectError(t, "archive.unzip", dir+"/a.zip, "+dir+"/out", errOutside.Error())
	_, fileErr := os.Stat(dir + "/in/real/f")
	_, linkErr := os.Readlink(dir + "/out/d")
	must(t, fileErr, linkErr)
}

func TestSourcesAreRenderedButNotWhatTheyMatch(t *testing.T) {
	dir, env := tooltest.Root(t, map[string]string{"d/{{ 1 }}": ""}), fntest.New(Register)
	tar := tooltest.Install(t, "tar", "")
	for _, sources := range []string{`"{{ ['d', 'e'][0] }}/*"`, `["{{ ['d', 'e'][0] }}/*"]`} {
		env.Expect(t, "archive.zip", `"`+dir+`/{{ 2 }}.zip", `+sources+", jinja, "+dir, "['d/{{ 1 }}']")
		must(t, os.Remove(dir+"/2.zip"))
		env.Expect(t, "archive.tar", "cf, a.tar, "+sources+", null, "+dir+", jinja", "[]")
		tar.ExpectLast(t, "cf", "a.tar", "d/{{ 1 }}")
	}
}

func FuzzList(f *testing.F) {
	f.Add(tarOf(f, tar.Header{Name: "a/b"}), true)
	f.Add([]byte("PK\x05\x06"+string(make([]byte, 18))), false)
	f.Fuzz(func(t *testing.T, raw []byte, isTar bool) {
		l, err := open(t, map[bool]string{true: "tar", false: "zip"}[isTar], raw).List(t.Context(), 0)
		for _, name := range l.Files {
			if _, outside := Inside(name); err == nil && outside != nil && l.Hazard == "" {
				t.Errorf("%q was not noticed", name)
			}
		}
	})
}
