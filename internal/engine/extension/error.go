package extension

import "fmt"

// A class says how an extension failed. The Python bridge uses the same words.
type class string

const (
	broken   class = "broken"   // it hung, crashed or could not be started
	declined class = "declined" // its __virtual__ said no
	misused  class = "misused"  // the arguments do not fit
	reported class = "reported" // it raised CommandExecutionError, whose text is meant to stand alone
)

// An Error reports an extension that failed.
type Error struct {
	Extension string // its folder and name, such as _grains/facter
	File      string
	Line      int    // 0 if unknown
	Problem   string // such as an exception's type; never holds an argument or a pillar value
	Detail    string // the extension's own words, which may

	class class
}

// Brief returns the error without its Detail, for logs and for other minions.
func (e *Error) Brief() string {
	place := e.File
	if e.Line > 0 {
		place = fmt.Sprintf("%s:%d", e.File, e.Line)
	}
	return fmt.Sprintf("extension %s (%s): %s", e.Extension, place, e.Problem)
}

func (e *Error) Error() string {
	switch {
	case e.Detail == "":
		return e.Brief()
	case e.class == reported:
		return e.Detail
	}
	return e.Brief() + ": " + e.Detail
}

// broke returns an Error for a cause that holds no value.
func (e *extension) broke(cause error) *Error {
	return &Error{Extension: "_" + e.kind + "/" + e.name, File: e.path, Problem: cause.Error(), class: broken}
}
