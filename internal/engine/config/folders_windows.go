package config

import (
	"cmp"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// confFolder holds the configuration, below systemRoot.
const confFolder = "conf"

// systemRoot is the default root_dir, as Salt finds it: where its installer says, else the old C:\salt if that is in use.
var systemRoot = sync.OnceValue(func() string {
	if key, err := registry.OpenKey(registry.LOCAL_MACHINE, `SOFTWARE\Salt Project\salt`, registry.QUERY_VALUE); err == nil {
		defer key.Close()
		text, _, _ := key.GetStringValue("root_dir")
		if root, _ := registry.ExpandString(text); filepath.IsAbs(root) {
			return filepath.Clean(root)
		}
	}
	// Not by the environment, in which a service and an administrator's console may differ.
	system, _ := windows.GetSystemWindowsDirectory()
	drive := cmp.Or(filepath.VolumeName(system), "C:")
	if info, err := os.Stat(drive + `\salt\` + confFolder); err == nil && info.IsDir() {
		return drive + `\salt`
	}
	programData, _ := windows.KnownFolderPath(windows.FOLDERID_ProgramData, windows.KF_FLAG_DONT_VERIFY)
	if !filepath.IsAbs(programData) {
		programData = drive + `\ProgramData`
	}
	return filepath.Join(programData, "Salt Project", "Salt")
})

// hostNameFiles has none: \etc is a folder that any user can make.
func hostNameFiles() []string { return nil }

// guardRoot makes root_dir, private, if it is missing, and refuses one that users can add to. All below it
// inherits its access list, and Windows lets any user make folders in C:\ and in ProgramData.
func (l *loader) guardRoot() error {
	root := data.Str(l.opts.Value("root_dir"))
	if os.MkdirAll(filepath.Dir(root), 0o755) == nil {
		_ = hostos.MkdirPrivate(root) // It is there already, or whatever needs it will say that it is not.
	}
	if err := l.vet(root); err != nil {
		return err
	}
	return l.checkOwners()
}
