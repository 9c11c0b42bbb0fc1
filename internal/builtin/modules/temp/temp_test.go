package temp

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
)

func TestWhatIsMadeIsPrivate(t *testing.T) {
	env, parent := fntest.New(Register), t.TempDir()
	for name, mode := range map[string]fs.FileMode{"temp.file": 0o600, "temp.dir": fs.ModeDir | 0o700} {
		got, err := env.Call(t, name, ".conf, app-, "+parent)
		path, _ := got.Value.(string)
		if err != nil || !strings.HasPrefix(path, parent+"/app-") || !strings.HasSuffix(path, ".conf") {
			t.Fatalf("%s = %q, %v", name, path, err)
		}
		if info, err := os.Lstat(path); err != nil || info.Mode() != mode {
			t.Errorf("%s made %v, %v; want %v", name, info, err, mode)
		}
		env.ExpectError(t, name, "'', ../out, "+parent, "separator")
		env.ExpectError(t, name, "'*', a, "+parent, "suffix")
	}
}
