package extension

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/brine-fleet/brine/internal/engine/fn"
	"github.com/brine-fleet/brine/internal/engine/process"
	"github.com/brine-fleet/brine/internal/engine/state"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// maxMessage bounds one line from a worker.
const maxMessage = 64 << 20

// The patterns leave out what Python's tools may drop into the folder.
//
//go:embed python/*.py python/brine_bridge/*.py python/salt/*.py python/salt/*/*.py python/salt/*/*/*.py
var bridge embed.FS

// boot reads the bridge from the first line of the pipe, so that nothing is installed on the host.
// It first takes the working directory off the import path.
const boot = `import sys; sys.path[:] = filter(None, sys.path); import json, os; ` +
	`requests = os.fdopen(3, "rb"); setup = json.loads(requests.readline().decode()); ` +
	`exec(setup["sources"]["brine_boot.py"]); main(requests, setup)`

// A worker is a Python process that serves one call at a time. Each message is a line of JSON.
// After a request, the worker may send notes and questions before it sends the value or the error.
type worker struct {
	*process.Worker
	lines   *bufio.Scanner
	catalog *catalog
	greeted bool
	lastJob any         // __context__ lasts while this stays the same
	expiry  *time.Timer // runs while it is idle
}

func (c *call) request(ctx context.Context) *data.Map {
	request := data.MapOf("kind", c.kind, "name", c.name, "path", c.path)
	if c.script != nil {
		request.Update(data.MapOf("path", c.script.Path, "source", c.script.Source, "globals", c.script.Globals.Copy()))
	} else if !c.describe {
		args := c.args.Positional
		if c.kind == pillars {
			args = slices.Concat([]data.Value{c.env.Opts().Value("id"), c.pillar}, args)
		}
		request.Update(data.MapOf("attribute", c.attribute, "args", &data.List{Items: args}, "kwargs", c.args.Keyword.Copy()))
	}
	if inStateRun(ctx) {
		request.Set("umask", umaskOf("thread-self"))
	}
	if c.kind == states {
		current := state.Current(ctx)
		request.Set("state", data.MapOf("__env__", current.Saltenv, "__low__", current.Low.Copy(), "__user__", c.env.Opts().Value("user")))
	}
	return request
}

func (c *call) runPython(ctx context.Context) (fn.Result, error) {
	request, job := c.request(ctx), c.job(ctx)
	w, err := c.host.takeWorker(c.catalog)
	if err != nil {
		return fn.Result{}, err
	}
	request.Set("same_job", reflect.ValueOf(job).Comparable() && w.lastJob == job)
	w.lastJob = job

	spare := context.AfterFunc(ctx, func() { w.Stop() })
	back := w.Lend(ctx)
	answer, err := c.converse(ctx, w, request)
	back()
	if spare() && err == nil {
		c.host.putWorker(w)
	} else if ran := w.Stop(); ctx.Err() != nil {
		return fn.Result{}, context.Cause(ctx)
	} else if errors.Is(err, io.EOF) {
		return fn.Result{}, c.exited(ran)
	}
	if err != nil {
		return fn.Result{}, err
	}

	if raised, ok := answer.Value("error").(*data.Map); ok {
		failure := c.broke(errors.New(text(raised, "problem")))
		failure.File, failure.Detail, failure.class = cmp.Or(text(raised, "file"), c.path), text(raised, "detail"), class(text(raised, "class"))
		failure.Line, _ = raised.Value("line").(int)
		return fn.Result{}, failure
	}
	retcode, _ := answer.Value("retcode").(int)
	return fn.Result{Value: answer.Value("value"), Retcode: retcode}, nil
}

// converse sends a request, and serves the worker until it answers. io.EOF means that it has gone.
func (c *call) converse(ctx context.Context, w *worker, request *data.Map) (*data.Map, error) {
	if !w.greeted {
		w.greeted = true
		if err := w.send(c.host.setup(ctx, w.catalog)); err != nil {
			return nil, err
		}
	}
	for err := w.send(request); ; {
		if err != nil {
			return nil, err
		}
		var message *data.Map
		switch message, err = w.receive(); {
		case err != nil:
		case message.Has("note"):
			c.takeNote(ctx, message)
		case message.Has("ask"):
			err = w.send(c.reply(ctx, message))
		default:
			return message, nil
		}
	}
}

func (w *worker) send(message *data.Map) error {
	line, err := encode(message)
	if err != nil {
		return err
	}
	if _, err := w.Write(line); err != nil {
		return w.gone()
	}
	return nil
}

func (w *worker) receive() (*data.Map, error) {
	if w.lines.Scan() && w.lines.Err() == nil {
		return decode(w.lines.Bytes())
	}
	if errors.Is(w.lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("it sent a value of more than %d MiB", maxMessage>>20)
	}
	return nil, w.gone()
}

// gone gives a worker that has closed its pipes a moment to exit, so that its own exit code is seen.
func (w *worker) gone() error {
	select {
	case <-w.Ended():
	case <-time.After(time.Second):
	}
	return io.EOF
}

// setup returns a worker's first message.
func (h *Host) setup(ctx context.Context, c *catalog) *data.Map {
	sources := &data.Map{}
	_ = fs.WalkDir(bridge, "python", func(path string, _ fs.DirEntry, _ error) error {
		if source, err := bridge.ReadFile(path); err == nil { // A folder cannot be read.
			sources.Set(strings.TrimPrefix(path, "python/"), string(source))
		}
		return nil
	})
	helpers := &data.Map{}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, e := range c.shelves[utils].extensions {
		if e.python {
			helpers.Set(e.name, e.path)
		}
	}
	return data.MapOf("sources", sources, "utils", helpers, "utils_dirs", data.ListOf(searchPath(c.cfg, utils)...),
		"umask", umaskOf("self"), "serves_many", h.servesMany(), "log_level", h.pythonLogLevel(ctx))
}

// takeWorker returns an idle worker that has the code of c, or starts one.
func (h *Host) takeWorker(c *catalog) (*worker, error) {
	if w := h.takeIdle(c); w != nil {
		return w, nil
	}
	if err := h.track(); err != nil {
		return nil, err
	}
	started, err := process.StartWorker(process.Command{Args: []string{h.cfg.ExtensionPython, "-B", "-c", boot}})
	if err != nil {
		if h.processes.Done(); errors.Is(err, process.ErrNoWorkers) {
			return nil, err
		}
		return nil, fmt.Errorf("%w; install Python 3, or set extension_python", err)
	}
	go func() {
		<-started.Ended()
		h.processes.Done()
	}()
	w := &worker{Worker: started, lines: bufio.NewScanner(started), catalog: c}
	w.lines.Buffer(nil, maxMessage)
	w.lines.Split(linesInOnePass())
	return w, nil
}

// linesInOnePass is bufio.ScanLines, which alone searches a long line again after each read from the pipe.
func linesInOnePass() bufio.SplitFunc {
	searched := 0
	return func(pending []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(pending[searched:], '\n') < 0 {
			searched = len(pending)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(pending, atEOF)
	}
}

func (h *Host) takeIdle(c *catalog) *worker {
	h.mu.Lock()
	defer h.mu.Unlock()
	for c == h.catalog && len(h.idle) > 0 {
		last := len(h.idle) - 1
		w := h.idle[last]
		h.idle = slices.Delete(h.idle, last, last+1)
		select {
		case <-w.Ended():
		default:
			if w.expiry.Stop() {
				return w
			}
		}
	}
	return nil
}

func (h *Host) putWorker(w *worker) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if w.catalog != h.catalog || h.alive.Err() != nil || len(h.idle) >= h.cfg.ExtensionWorkers {
		w.Stop()
		return
	}
	h.idle = append(h.idle, w)
	w.expiry = time.AfterFunc(h.cfg.ExtensionIdleTimeout, func() {
		w.Stop()
		h.mu.Lock()
		defer h.mu.Unlock()
		h.idle = slices.DeleteFunc(h.idle, func(other *worker) bool { return other == w })
	})
}
