package npm

import (
	"os/exec"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestSplitSpec(t *testing.T) {
	for spec, want := range map[string][2]string{
		"a": {"a", ""}, "a@^1": {"a", "^1"}, "@s/a": {"@s/a", ""}, "@s/a@latest": {"@s/a", "latest"},
		"owner/repo": {}, "git+ssh://git@host/r": {}, "a.tgz": {}, "./a": {},
	} {
		if name, version := SplitSpec(spec); [2]string{name, version} != want {
			t.Errorf("%s: got %q and %q, want %q", spec, name, version, want)
		}
	}
}

func TestAReportMayFollowOtherLines(t *testing.T) {
	for output, want := range map[string]string{"{\n \"added\": 1\n}": "{'added': 1}", "add a 1.0\n{\n \"added\": 1\n}": "{'added': 1}", "words": "words"} {
		if got := data.Str(ParseReport(output)); got != want {
			t.Errorf("%q: got %s, want %s", output, got, want)
		}
	}
}

func TestAPipeIsNoManifest(t *testing.T) {
	root := tooltest.Root(t, map[string]string{"a/package.json": `{"version": "1.0.0"}`, "b/": ""})
	if err := exec.Command("mkfifo", root+"/b/package.json").Run(); err != nil {
		t.Skip(err)
	}
	if got := Root(root).Versions(); len(got) != 1 || got["a"] != "1.0.0" {
		t.Errorf("got %v", got)
	}
}
