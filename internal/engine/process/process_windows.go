package process

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// defaultPath is searched when the environment has no PATH.
var defaultPath = strings.Join(SystemDirs(), ";")

// SystemDirs returns the folders of the system's own programs.
func SystemDirs() []string {
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return nil
	}
	return []string{system, filepath.Dir(system), filepath.Join(system, `WindowsPowerShell\v1.0`)}
}

// QuoteForShell returns a path, which cannot hold a quotation mark, as cmd.exe must be given it.
func QuoteForShell(path string) string { return `"` + path + `"` }

// SplitLine divides a command line as the system's programs do.
func SplitLine(line string) ([]string, error) {
	return windows.DecomposeCommandLine(strings.TrimSpace(line))
}

// StartAndRemove is Start for a program whose folder is to go when it ends, if the caller lives to see that.
func StartAndRemove(c Command, dir string) (pid int, err error) {
	return c.start(func() { _ = os.RemoveAll(dir) })
}

// InCmd returns the Verbatim arguments with which cmd.exe runs a line just as it is typed, and no AutoRun command.
func InCmd(shell, line string) []string { return []string{shell, "/d", "/s", "/c", `"` + line + `"`} }

func (c Command) command(ctx context.Context, program string) (*exec.Cmd, error) {
	if c.Umask != nil {
		return nil, errors.New("umask is not supported on Windows")
	}
	if found, ok := executable(program); ok {
		program = found
	}
	// Windows would give a batch file to cmd.exe by itself, but with the arguments quoted by other rules.
	if kind := strings.ToLower(filepath.Ext(program)); kind != ".exe" && kind != ".com" && kind != "" {
		line, err := cmdLine(append([]string{program}, c.Args[1:]...))
		if err != nil {
			return nil, err
		}
		program, _ = Find("cmd.exe", SystemDirs())
		c.Args, c.Verbatim = InCmd(program, line), true
	}
	cmd := exec.CommandContext(ctx, program, c.Args[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
	if c.Verbatim {
		cmd.SysProcAttr.CmdLine = QuoteForShell(filepath.Clean(program)) + " " + strings.Join(c.Args[1:], " ")
	}
	return cmd, nil
}

// cmdLine quotes words for cmd.exe, and refuses those that it would act on whatever their quotes.
func cmdLine(words []string) (string, error) {
	for i, word := range words {
		if strings.ContainsAny(word, "\"%\r\n") {
			return "", errors.New(`cmd.exe runs this file, and cannot be given an argument that holds ", % or a line break`)
		} else if word == "" || strings.ContainsAny(word, " \t&|<>^(),;=!") {
			words[i] = QuoteForShell(word)
		}
	}
	return strings.Join(words, " "), nil
}

// A group is a command and all that it starts: a job object. A tethered one ends when it is released, or the caller dies.
type group struct {
	cmd *exec.Cmd
	job windows.Handle
}

func newGroup(cmd *exec.Cmd, tethered bool) (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, os.NewSyscallError("CreateJobObject", err)
	}
	g := &group{cmd, job}
	if tethered {
		var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
		limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
		var pinner runtime.Pinner // The call takes its address as a number.
		pinner.Pin(&limits)
		defer pinner.Unpin()
		if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
			uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
			g.release()
			return nil, os.NewSyscallError("SetInformationJobObject", err)
		}
	}
	return g, nil
}

var resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// start holds the program back until it is in the job, so that no child of it starts outside.
func (g *group) start() (err error) {
	g.cmd.SysProcAttr.CreationFlags |= windows.CREATE_SUSPENDED
	if err := g.cmd.Start(); err != nil {
		return err
	}
	handleErr := g.cmd.Process.WithHandle(func(process uintptr) {
		if err = windows.AssignProcessToJobObject(g.job, windows.Handle(process)); err == nil {
			if status, _, _ := resumeProcess.Call(process); status != 0 {
				err = windows.NTStatus(status)
			}
		}
	})
	if err = errors.Join(handleErr, err); err != nil {
		_, _ = g.cmd.Process.Kill(), g.cmd.Wait()
	}
	return err
}

func (g *group) kill() error {
	_ = g.cmd.Process.Kill() // It may not be in the job yet.
	return windows.TerminateJobObject(g.job, 1)
}

func (g *group) release() { _ = windows.Close(g.job) }

func exitCode(state *os.ProcessState) int { return state.ExitCode() }

// outputPipe is os.Pipe, whose own read end takes no deadline on Windows.
func outputPipe() (r, w *os.File, err error) {
	name := hostos.PipeName()
	reader, err := hostos.NewPipe(name, windows.PIPE_ACCESS_INBOUND|windows.FILE_FLAG_FIRST_PIPE_INSTANCE)
	if err != nil {
		return nil, nil, os.NewSyscallError("CreateNamedPipe", err)
	}
	writer, err := windows.CreateFile(windows.StringToUTF16Ptr(name), windows.GENERIC_WRITE|windows.FILE_READ_ATTRIBUTES, 0, nil, windows.OPEN_EXISTING, 0, 0)
	if err != nil {
		return nil, nil, errors.Join(os.NewSyscallError("CreateFile", err), windows.Close(reader))
	}
	return os.NewFile(uintptr(reader), "|0"), os.NewFile(uintptr(writer), "|1"), nil
}

// readPending returns what a pipe holds now, whatever its deadline.
func readPending(pipe *os.File) []byte {
	buffer := make([]byte, 1<<20)
	_ = pipe.SetReadDeadline(time.Now().Add(lingerTime / 10)) // If it is closed, there is nothing to read.
	n, _ := pipe.Read(buffer)
	return buffer[:n]
}

// discardRest takes a pipe, and reads it for as long as it has writers. If the caller exits first, their writes only fail.
func discardRest(pipe *os.File) {
	_ = pipe.SetReadDeadline(time.Time{})
	go func() {
		defer pipe.Close()
		_, _ = io.Copy(io.Discard, pipe)
	}()
}
