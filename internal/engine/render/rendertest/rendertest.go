// Package rendertest replays templates whose output was recorded from Salt.
package rendertest

import (
	"os"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Jinja renders a bare template in env.
func Jinja(t testing.TB, env fn.Env, template string) (string, error) {
	return render.Text(t.Context(), "jinja", render.Request{Env: env, Files: env.Files(), Text: []byte(template)})
}

// Expect fails the test unless a template gives want.
func Expect(t testing.TB, env fn.Env, template, want string) {
	t.Helper()
	if got, err := Jinja(t, env, template); err != nil || got != want {
		t.Errorf("%s\n got %q, %v\nwant %q", template, got, err, want)
	}
}

// ExpectError fails the test unless a template fails with a message that contains want.
func ExpectError(t testing.TB, env fn.Env, template, want string) {
	t.Helper()
	if got, err := Jinja(t, env, template); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s\n got %q, %v\nwant an error with %q", template, got, err, want)
	}
}

// Replay checks each line of a file, a JSON object with a template and either want or fails.
func Replay(t *testing.T, env fn.Env, path string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		parsed, err := data.ParseJSON([]byte(line))
		if err != nil {
			t.Fatal(err)
		}
		c := parsed.(*data.Map)
		if template := data.Str(c.Value("template")); c.Has("fails") {
			ExpectError(t, env, template, "")
		} else {
			Expect(t, env, template, data.Str(c.Value("want")))
		}
	}
}
