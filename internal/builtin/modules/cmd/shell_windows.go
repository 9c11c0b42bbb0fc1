package cmd

import (
	"errors"
	"path/filepath"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/sys/windows"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/lang/data"
)

const defaultShell = "cmd.exe"

func registerForSystem(r *fn.Registry) {
	fn.Add(r, "cmd.powershell", "Run a PowerShell command, and return the objects that it gives.", powerShell)
	fn.Add(r, "cmd.powershell_all", "Run a PowerShell command, and return its pid, retcode, stderr and result.", powerShellAll)
}

// findShell takes a name as well as a path. Only cmd.exe and PowerShell are known how to call.
func findShell(name string) (string, error) {
	path, found := findProgram(name)
	switch {
	case !found:
		return "", fn.SaltError("The shell %s is not available", name)
	case !isPowerShell(path) && !strings.EqualFold(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), "cmd"):
		return "", fn.SaltError("unsupported shell type: %s", path)
	}
	return path, nil
}

func (r request) inShell(fn.Env) (words []string, verbatim bool, err error) {
	line := strings.TrimSpace(text(r.Cmd))
	if items, isList := data.Items(r.Cmd); isList {
		line = windows.ComposeCommandLine(texts(items))
	}
	if strings.ContainsAny(line, "\r\n") {
		return nil, false, errors.New("cmd.exe would run only the first line; join the lines with &&, or use cmd.script or shell=powershell")
	}
	return process.InCmd(r.Shell, line), true, nil
}

// invocation returns the command that runs a script. As in Salt, no shell sees its arguments.
func (a *scriptArgs) invocation(file string) (data.Value, error) {
	words := []string{file}
	if isPowerShell(a.Shell) {
		words = inPowerShell(a.Shell, "-File", file)
	} else if strings.EqualFold(filepath.Ext(file), ".ps1") {
		words = inPowerShell("powershell", "-File", file)
	}
	if items, isList := data.Items(a.Args); isList {
		words = append(words, texts(items)...)
	} else if a.Args != nil {
		line, err := process.SplitLine("script " + text(a.Args)) // The first word has rules of its own.
		if err != nil {
			return nil, err
		}
		words = append(words, line[1:]...)
	}
	a.Shell, a.PythonShell = defaultShell, false
	return data.ListOf(words...), nil
}

// fromConsole reads output that is not UTF-8 in the code page of a console, which is what most programs write.
func fromConsole(output []byte) []byte {
	const consoleCodePage = 1 // CP_OEMCP
	if utf8.Valid(output) {
		return output
	}
	wide := make([]uint16, len(output))
	n, err := windows.MultiByteToWideChar(consoleCodePage, 0, &output[0], int32(len(output)), &wide[0], int32(len(wide)))
	if err != nil {
		return output
	}
	return []byte(string(utf16.Decode(wide[:n])))
}
