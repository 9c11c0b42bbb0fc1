package file

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/brine-fleet/brine/internal/engine/files"
	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// Attrs are the flags of chattr(1).
type Attrs uint32

// attrLetters is in the order of lsattr(1), as attrBits is.
const attrLetters = "suSDiadAcjtTeCP"

var attrBits = [...]Attrs{0x1, 0x2, 0x8, 0x10000, 0x10, 0x20, 0x40, 0x80, 0x4, 0x4000, 0x8000, 0x20000, extents, 0x800000, 0x20000000}

const (
	// Locks are the immutable and append-only flags, which keep a file from being replaced.
	Locks   Attrs = 0x30
	extents Attrs = 0x80000 // the file system's own choice
)

var errNoAttrs = errors.New("the attributes of chattr exist only on Linux")

// ParseAttrs reads letters such as "ai".
func ParseAttrs(letters string) (attrs Attrs, err error) {
	if runtime.GOOS != "linux" {
		return 0, errNoAttrs
	}
	for _, letter := range letters {
		i := strings.IndexRune(attrLetters, letter)
		if i < 0 {
			return 0, fmt.Errorf("attribute %q: want some of %s", letter, attrLetters)
		}
		attrs |= attrBits[i]
	}
	return attrs, nil
}

func (a Attrs) String() string {
	var letters []byte
	for i, bit := range attrBits {
		if a&bit != 0 {
			letters = append(letters, attrLetters[i])
		}
	}
	return string(letters)
}

// Over returns the flags of a file that has old, once it is given exactly a.
func (a Attrs) Over(old Attrs) Attrs {
	settable, _ := ParseAttrs(attrLetters)
	settable &^= extents
	return old&^settable | a&settable
}

// AttrsAt returns the flags of a file.
func AttrsAt(p files.Place) (Attrs, error) { return EditAttrs(p, func(old Attrs) Attrs { return old }) }

func lsattr(_ context.Context, _ fn.Env, a pathArg) (data.Value, error) {
	var attrs Attrs
	err := At(a.Path, true, func(p files.Place) (err error) {
		attrs, err = AttrsAt(p)
		return err
	})
	return data.MapOf(a.Path, data.ListOf(strings.Split(attrs.String(), "")...)), err
}

type chattrArgs struct {
	Paths      []string `arg:"*files" doc:"the files"`
	Operator   string   `arg:"operator,required" doc:"add or remove"`
	Attributes string   `arg:"attributes,required" doc:"letters, as for chattr"`
}

func chattr(_ context.Context, _ fn.Env, a chattrArgs) (data.Value, error) {
	attrs, err := ParseAttrs(a.Attributes)
	edit := map[string]func(Attrs) Attrs{
		"add":    func(old Attrs) Attrs { return old | attrs },
		"remove": func(old Attrs) Attrs { return old &^ attrs },
	}[a.Operator]
	if edit == nil {
		return nil, fn.SaltError("Need an operator: 'add' or 'remove' to modify attributes.")
	}
	for i := 0; err == nil && i < len(a.Paths); i++ {
		err = At(a.Paths[i], true, func(p files.Place) error {
			_, err := EditAttrs(p, edit)
			return err
		})
	}
	return true, err
}
