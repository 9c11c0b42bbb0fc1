// Package charset turns bytes into text: by an encoding's name, as Python or IANA gives it, or by a byte-order mark.
package charset

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
)

// Find returns UTF-8 for "".
func Find(name string) (encoding.Encoding, error) {
	fromPython := strings.NewReplacer("latin-", "latin", "cp125", "windows-125", "utf8", "utf-8", "utf16", "utf-16", "16-le", "16le", "16-be", "16be")
	switch iana := fromPython.Replace(strings.ReplaceAll(strings.ToLower(name), "_", "-")); iana {
	case "":
		return unicode.UTF8, nil
	case "utf-8-sig":
		return unicode.UTF8BOM, nil
	case "utf-16":
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), nil
	case "ascii":
		return Find("us-ascii")
	default:
		for _, spelling := range []string{iana, name} {
			if charset, err := ianaindex.IANA.Encoding(spelling); err == nil && charset != nil {
				return charset, nil
			}
		}
	}
	return nil, fmt.Errorf("encoding %q is not supported; use an IANA name such as iso-8859-1", name)
}
