package charset

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Clean undoes what editors do to a file that a person wrote: the result is UTF-8, with no byte-order
// mark, and with lines that end in \n. It may be content itself.
func Clean(content []byte) []byte {
	if len(content) > 0 && content[0] >= 0xef { // Nothing else can start a mark, and most files need no copy.
		content, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), content) // It replaces what it cannot decode.
	}
	switch {
	case !bytes.Contains(content, []byte("\r")):
		return content
	case bytes.Contains(content, []byte("\n")):
		return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	}
	return bytes.ReplaceAll(content, []byte("\r"), []byte("\n"))
}
