package builtin

import (
	"strings"
	"testing"
)

func TestWhatOtherSystemsLackIsHereOnLinux(t *testing.T) {
	modules, states := Modules(), States().Functions()
	for _, name := range needUnix() {
		if !modules.Provides(t.Context(), nil, name) && !states.Provides(t.Context(), nil, name) {
			t.Errorf("there is no %s", name)
		}
	}
}

func TestALackingFunctionSaysWhyAndSuggestsNoOther(t *testing.T) {
	r := Modules()
	r.Lack("pkg", "file.mknod")
	for _, name := range []string{"pkg.install", "file.mknod"} {
		if _, err := r.Find(name); err == nil || !strings.HasSuffix(err.Error(), "' is not available. Brine does not have it on Linux.") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := r.Find("file.mkdir"); err != nil {
		t.Error(err)
	}
}
