package process

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"
)

// MaxOutput bounds the bytes that Run keeps of standard output and standard error together.
const MaxOutput = 32 << 20

// lingerTime is how long after a program's exit its children's output is still collected.
const lingerTime = time.Second

// ErrTooMuchOutput reports a program that wrote more than MaxOutput.
var ErrTooMuchOutput = errors.New("the command wrote more than 32 MiB and was stopped; send its output to a file")

// An output collects what one program writes. It owns its pipes, because os/exec would close them
// on a child that still writes, which kills that child with SIGPIPE.
type output struct {
	stdout, stderr bytes.Buffer
	size           atomic.Int64
	abort          func(cause error)
	lines          func([]byte)

	readEnds, writeEnds []*os.File
	readers             sync.WaitGroup
}

// captureOutput connects cmd to a new output, on which the caller must call finish.
func captureOutput(cmd *exec.Cmd, c Command, abort func(cause error)) (*output, error) {
	o := &output{abort: abort, lines: c.Lines}
	var err error
	cmd.Stdout, err = o.pipeTo(&o.stdout)
	cmd.Stderr = cmd.Stdout
	if err == nil && !c.MergeStderr {
		cmd.Stderr, err = o.pipeTo(&o.stderr)
	}
	if err != nil {
		_, _, _ = o.finish(0)
		return nil, err
	}
	return o, nil
}

func (o *output) pipeTo(buffer *bytes.Buffer) (*os.File, error) {
	r, w, err := outputPipe()
	if err != nil {
		return nil, err
	}
	o.readEnds, o.writeEnds = append(o.readEnds, r), append(o.writeEnds, w)
	o.readers.Go(func() {
		lines := &lineWriter{emit: o.lines}
		defer lines.flush()
		dest := io.MultiWriter(boundedWriter{o, buffer}, lines)
		if _, err := io.Copy(dest, r); errors.Is(err, os.ErrDeadlineExceeded) {
			// On a stalled machine the deadline can pass before the last bytes are read.
			_, _ = dest.Write(readPending(r))
			discardRest(r)
		} else {
			_ = r.Close()
		}
	})
	return w, nil
}

// finish waits until every writer has gone, or for linger, and returns what was written.
func (o *output) finish(linger time.Duration) (stdout, stderr []byte, err error) {
	for i, r := range o.readEnds {
		_ = o.writeEnds[i].Close()
		_ = r.SetReadDeadline(time.Now().Add(linger)) // It fails only if r is already closed.
	}
	o.readers.Wait()
	if o.size.Load() > MaxOutput {
		err = ErrTooMuchOutput
	}
	return o.stdout.Bytes(), o.stderr.Bytes(), err
}

type boundedWriter struct {
	output *output
	buffer *bytes.Buffer
}

func (w boundedWriter) Write(p []byte) (int, error) {
	if w.output.size.Add(int64(len(p))) > MaxOutput {
		w.output.abort(ErrTooMuchOutput)
		return len(p), nil // Keep the pipe open, so that the kill ends the group and SIGPIPE does not end a part.
	}
	return w.buffer.Write(p)
}
