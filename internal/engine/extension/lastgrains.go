package extension

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/brine-fleet/brine/internal/engine/hostos"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// lastGrains are what each grain function last gave without failing. A grain that vanished would
// make "not G@name:value" select the host.
type lastGrains struct {
	byExtension *data.Map // by extension, then by function
	onDisk      []byte
}

func (h *Host) lastGrainsFile() string {
	return filepath.Join(h.cfg.StateDir, "minion", "custom-grains.json")
}

// recallGrains reads the file each time, since the daemon and salt-call both write it.
func (h *Host) recallGrains() lastGrains {
	var last lastGrains
	var err error
	if last.onDisk, err = os.ReadFile(h.lastGrainsFile()); err == nil {
		if last.byExtension, err = decode(last.onDisk); err != nil {
			err = errors.New("the file is damaged")
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		h.log.Warn("cannot read the last good custom grains", "file", h.lastGrainsFile(), "error", err)
	}
	if unsaved := h.unsavedGrains.Load(); unsaved != nil {
		last.byExtension = unsaved
	}
	return last
}

// rememberGrains replaces last. If the disk refuses, they are still kept while this process lives.
func (h *Host) rememberGrains(last lastGrains, byExtension *data.Map) {
	h.unsavedGrains.Store(nil)
	if byExtension.Len() == 0 && last.onDisk == nil {
		return
	}
	content, err := encode(byExtension)
	if err == nil && bytes.Equal(content, last.onDisk) {
		return
	}
	if err == nil {
		err = os.MkdirAll(filepath.Dir(h.lastGrainsFile()), 0o700)
	}
	if err == nil {
		err = hostos.WriteFile(h.lastGrainsFile(), content, 0o600, filepath.Dir(h.lastGrainsFile()))
	}
	if err != nil {
		h.unsavedGrains.Store(byExtension)
		h.log.Warn("cannot save the last good custom grains", "error", err)
	}
}
