package process

import (
	"bytes"
	"context"
	"errors"
	"os"

	"github.com/brine-fleet/brine/internal/engine/hostos"
)

// maxWorkerStderr bounds what is kept of a worker's standard error.
const maxWorkerStderr = 4 << 10

// A Worker is a long-lived program that reads requests from descriptor 3 and answers on
// descriptor 4. Its whole process group ends when it does, and when the caller dies.
type Worker struct {
	requests, answers *os.File
	kill              context.CancelFunc
	ended             chan struct{}
	result            Result
	pid               int
}

// ErrNoWorkers reports a system whose programs inherit no numbered descriptors.
var ErrNoWorkers = errors.New("extensions in Python do not run on Windows")

// StartWorker starts c. Of its fields, those that Start ignores are ignored.
func StartWorker(c Command) (*Worker, error) {
	if hostos.Windows {
		return nil, ErrNoWorkers
	}
	childRequests, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childRequests.Close()
	answers, childAnswers, err := os.Pipe()
	if err != nil {
		_ = requests.Close()
		return nil, err
	}
	defer childAnswers.Close()

	ctx, kill := context.WithCancel(context.Background())
	w := &Worker{requests: requests, answers: answers, kill: kill, ended: make(chan struct{})}
	cmd, err := c.prepare(ctx)
	if err != nil {
		w.release()
		return nil, err
	}
	stderr := &headWriter{}
	cmd.ExtraFiles, cmd.Stderr, cmd.WaitDelay = []*os.File{childRequests, childAnswers}, stderr, lingerTime
	group, err := newGroup(cmd, true)
	if err == nil {
		cmd.Cancel = group.kill
		err = group.start()
	}
	if err != nil {
		w.release()
		return nil, c.startError(err)
	}
	w.pid = cmd.Process.Pid
	go func() {
		if _ = cmd.Wait(); cmd.ProcessState != nil {
			w.result = Result{PID: cmd.Process.Pid, ExitCode: exitCode(cmd.ProcessState), Stderr: stderr.kept.Bytes()}
		}
		group.release()
		w.release()
		close(w.ended)
	}()
	return w, nil
}

// release also wakes a Read, which a child that left the group could otherwise keep waiting.
func (w *Worker) release() {
	w.kill()
	_ = w.requests.Close()
	_ = w.answers.Close()
}

func (w *Worker) Read(p []byte) (int, error)  { return w.answers.Read(p) }
func (w *Worker) Write(p []byte) (int, error) { return w.requests.Write(p) }

// Ended is closed when the program has gone.
func (w *Worker) Ended() <-chan struct{} { return w.ended }

// Stop kills the process group if it still runs, and returns the exit code and the start of standard error.
func (w *Worker) Stop() Result {
	w.kill()
	<-w.ended
	return w.result
}

type headWriter struct{ kept bytes.Buffer }

func (h *headWriter) Write(p []byte) (int, error) {
	h.kept.Write(p[:min(len(p), maxWorkerStderr-h.kept.Len())])
	return len(p), nil
}
