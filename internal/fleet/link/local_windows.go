package link

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/windows"

	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// On Windows a daemon listens on a named pipe that only SYSTEM and administrators can open. Any user could take
// a fixed name first, so the name is random, and the file at the socket's path holds it.

// A pipeListener always has one instance of its pipe waiting, so the name stays its own.
type pipeListener struct {
	name    pipeAddr
	closing windows.Handle // an event; like the listener, it is made once

	mu      sync.Mutex     // held during Accept
	waiting windows.Handle // 0 once closed
}

func listenAt(path string) (_ net.Listener, err error) {
	l := &pipeListener{name: pipeAddr(hostos.PipeName())}
	if l.closing, err = windows.CreateEvent(nil, 1, 0, nil); err != nil {
		return nil, err
	}
	if l.waiting, err = hostos.NewPipe(string(l.name), windows.PIPE_ACCESS_DUPLEX|windows.FILE_FLAG_FIRST_PIPE_INSTANCE); err != nil {
		return nil, err
	}
	if err := hostos.WriteFile(path, []byte(l.name), 0o600, filepath.Dir(path)); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (l *pipeListener) Addr() net.Addr { return l.name }

func (l *pipeListener) Accept() (net.Conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting == 0 {
		return nil, net.ErrClosed
	}
	if err := l.awaitClient(); err != nil {
		return nil, err
	}
	next, err := hostos.NewPipe(string(l.name), windows.PIPE_ACCESS_DUPLEX)
	if err != nil {
		return nil, err
	}
	conn := newPipeConn(l.waiting, l.name)
	l.waiting = next
	return conn, nil
}

func (l *pipeListener) awaitClient() (err error) {
	call := &windows.Overlapped{}
	if call.HEvent, err = windows.CreateEvent(nil, 1, 0, nil); err != nil {
		return err
	}
	defer windows.Close(call.HEvent)
	var pinner runtime.Pinner // The system writes to it after the call has returned.
	pinner.Pin(call)
	defer pinner.Unpin()
	if err = windows.ConnectNamedPipe(l.waiting, call); errors.Is(err, windows.ERROR_IO_PENDING) {
		if woken, _ := windows.WaitForMultipleObjects([]windows.Handle{call.HEvent, l.closing}, false, windows.INFINITE); woken != 0 {
			_ = windows.CancelIoEx(l.waiting, call) // It may have just ended.
		}
		err = windows.GetOverlappedResult(l.waiting, call, new(uint32), true)
	}
	switch {
	case errors.Is(err, windows.ERROR_OPERATION_ABORTED):
		return net.ErrClosed
	case errors.Is(err, windows.ERROR_PIPE_CONNECTED), errors.Is(err, windows.ERROR_NO_DATA): // It came early, and may have gone again.
		return nil
	}
	return err
}

func (l *pipeListener) Close() error {
	err := windows.SetEvent(l.closing)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting != 0 {
		err, l.waiting = errors.Join(err, windows.Close(l.waiting)), 0
	}
	return err
}

type pipeAddr string

func (pipeAddr) Network() string  { return "pipe" }
func (a pipeAddr) String() string { return string(a) }

type pipeConn struct {
	*os.File
	handle windows.Handle
}

func newPipeConn(handle windows.Handle, name pipeAddr) *pipeConn {
	return &pipeConn{os.NewFile(uintptr(handle), string(name)), handle}
}

func (c *pipeConn) LocalAddr() net.Addr  { return pipeAddr(c.Name()) }
func (c *pipeConn) RemoteAddr() net.Addr { return pipeAddr(c.Name()) }

// dialPath checks whose the pipe is, since anyone can take the name that a crashed daemon has left.
func dialPath(path string) (net.Conn, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	name, err := windows.UTF16PtrFromString(string(text))
	if err != nil || !strings.HasPrefix(string(text), `\\.\pipe\`) {
		return nil, fmt.Errorf("%s does not name a pipe", path)
	}
	const flags = windows.FILE_FLAG_OVERLAPPED | windows.SECURITY_SQOS_PRESENT | windows.SECURITY_IDENTIFICATION // It cannot act as us.
	var handle windows.Handle
	for end := time.Now().Add(ConnectTimeout); ; time.Sleep(5 * time.Millisecond) {
		handle, err = windows.CreateFile(name, windows.GENERIC_READ|windows.GENERIC_WRITE, 0, nil, windows.OPEN_EXISTING, flags, 0)
		if !errors.Is(err, windows.ERROR_PIPE_BUSY) || time.Now().After(end) { // Another has just taken the waiting instance.
			break
		}
	}
	if err != nil {
		return nil, &fs.PathError{Op: "dial", Path: path, Err: err}
	}
	if security, err := windows.GetSecurityInfo(handle, windows.SE_KERNEL_OBJECT, windows.OWNER_SECURITY_INFORMATION); err == nil {
		if owner, _, _ := security.Owner(); owner != nil && hostos.IsOurs(int(hostos.IDOf(owner))) {
			return newPipeConn(handle, pipeAddr(text)), nil
		}
	}
	_ = windows.Close(handle)
	return nil, fmt.Errorf("the pipe that %s names is another user's: %w", path, fs.ErrPermission)
}

// peerUID is 0 for a process of SYSTEM, of an elevated administrator or of a daemon's own plain user.
func peerUID(conn net.Conn) (int, error) {
	pipe, ok := below[*pipeConn](conn)
	if !ok {
		return -1, errors.ErrUnsupported
	}
	var pid uint32
	if err := windows.GetNamedPipeClientProcessId(pipe.handle, &pid); err != nil {
		return -1, err
	}
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, pid)
	if err != nil {
		return -1, err
	}
	defer windows.Close(process)
	var token windows.Token
	if err := windows.OpenProcessToken(process, windows.TOKEN_QUERY, &token); err != nil {
		return -1, err
	}
	defer token.Close()
	uid, err := hostos.UserOf(token)
	if uid == hostos.Self() {
		uid = 0
	}
	return int(uid), err
}
