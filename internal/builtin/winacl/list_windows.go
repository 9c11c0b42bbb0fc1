package winacl

import (
	"cmp"
	"errors"
	"fmt"

	"golang.org/x/sys/windows"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/hostos"
)

const passing = windows.OBJECT_INHERIT_ACE | windows.CONTAINER_INHERIT_ACE | windows.NO_PROPAGATE_INHERIT_ACE | windows.INHERIT_ONLY_ACE

func read(p files.Place) (list List, err error) {
	err = p.With(windows.READ_CONTROL, func(file windows.Handle) error {
		security, err := windows.GetSecurityInfo(file, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
		if err == nil {
			list, err = listOf(security)
		}
		return err
	})
	if err != nil {
		err = fmt.Errorf("reading the access list of %s: %w", p.Path, err)
	}
	return list, err
}

func listOf(security *windows.SECURITY_DESCRIPTOR) (List, error) {
	control, _, err := security.Control()
	raw, _, _ := security.DACL()
	if err != nil || raw == nil {
		return List{}, cmp.Or(err, errors.New("it has none, as on a FAT disk"))
	}
	entries := hostos.Entries(raw)
	if len(entries) != int(raw.AceCount) {
		return List{}, errors.New("it has conditional entries, which would be lost")
	}
	list := List{Inherits: control&windows.SE_DACL_PROTECTED == 0}
	for _, e := range entries {
		list.Entries = append(list.Entries, Entry{
			Account: hostos.IDOf(hostos.Trustee(e)), Deny: e.Header.AceType == windows.ACCESS_DENIED_ACE_TYPE, Rights: uint32(e.Mask),
			Passes: e.Header.AceFlags & passing, Inherited: e.Header.AceFlags&windows.INHERITED_ACE != 0,
		})
	}
	return list, nil
}

// security has the list's entries in their order.
func (l List) security() (*windows.SECURITY_DESCRIPTOR, error) {
	text := "D:"
	for _, e := range l.Entries {
		kind, flags := map[bool]string{false: "A", true: "D"}[e.Deny], ""
		for bit, flag := range []string{"OI", "CI", "NP", "IO"} {
			if e.Passes&(1<<bit) != 0 {
				flags += flag
			}
		}
		text += fmt.Sprintf("(%s;%s;%#x;;;%v)", kind, flags, e.Rights, hostos.ShownID(e.Account))
	}
	return windows.SecurityDescriptorFromString(text)
}

func write(p files.Place, list List) error {
	security, err := list.security()
	var raw *windows.ACL
	if err == nil {
		raw, _, err = security.DACL()
	}
	if err == nil && raw == nil { // Setting none would allow everything.
		err = errors.New("it would be empty")
	}
	if err == nil {
		err = p.With(windows.READ_CONTROL|windows.WRITE_DAC, func(file windows.Handle) error { return hostos.SetAccess(file, raw, list.Inherits) })
	}
	if err != nil {
		return fmt.Errorf("setting the access list of %s: %w", p.Path, err)
	}
	return nil
}
