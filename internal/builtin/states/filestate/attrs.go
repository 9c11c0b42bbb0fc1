package filestate

import (
	"errors"

	"github.com/brine-fleet/brine/internal/builtin/modules/file"
	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func (r *regular) wantedAttrs() file.Attrs {
	attrs, _ := file.ParseAttrs(*r.attrs) // managed has checked them.
	return attrs
}

func (r *regular) lookAtAttrs(p files.Place, st *files.Stat) (old file.Attrs, differ bool, err error) {
	if r.attrs == nil || !st.IsRegular() {
		return 0, false, nil
	}
	old, err = file.AttrsAt(p)
	return old, r.wantedAttrs().Over(old) != old, err
}

func (r *regular) attrsChange(old file.Attrs) *data.Map {
	return data.MapOf("attrs", data.MapOf("old", old.String(), "new", *r.attrs))
}

// unlocked runs change, and sets the attributes. A file that this state makes immutable is not so to this state.
func (r *regular) unlocked(p files.Place, st *files.Stat, result *state.Result, change func() error) error {
	if r.attrs == nil || !st.IsRegular() {
		return change()
	}
	old, err := file.EditAttrs(p, func(old file.Attrs) file.Attrs { return old &^ file.Locks })
	if err != nil {
		return err
	}
	err = change()
	_, setErr := file.EditAttrs(p, r.wantedAttrs().Over)
	if setErr == nil && r.wantedAttrs().Over(old) != old {
		result.Changes = merged(result.Changes, r.attrsChange(old))
	}
	return errors.Join(err, setErr)
}
