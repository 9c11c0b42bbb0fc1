//go:build linux

package cli

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/brine-fleet/brine/internal/front/output"
)

const (
	progressAfter = 500 * time.Millisecond // A quicker job shows none.
	progressEvery = 100 * time.Millisecond

	clearLine = "\r\x1b[K"
)

// progress is how far a job has got.
type progress struct {
	done, failed, running, waiting int
	last                           []string // those that are running, once they are few
	elapsed                        time.Duration
}

// line fits the progress into a width. It gives up the details first, from the right, and then the bar.
func (p progress) line(width int) string {
	const narrowestBar, widestBar = 10, 30
	total := p.done + p.running + p.waiting
	text := fmt.Sprintf("%d/%d", p.done, total)
	var details []string
	for i, label := range []string{"failed", "running", "waiting"} {
		if count := []int{p.failed, p.running, p.waiting}[i]; count > 0 {
			details = append(details, fmt.Sprint(count, " ", label))
		}
	}
	details = append(details, p.elapsed.Truncate(time.Second).String())
	if len(p.last) > 0 {
		details = append(details, output.Text(strings.Join(p.last, " ")))
	}
	for i, detail := range details {
		if reserved := narrowestBar + len("[] "); len(text)+len("  ")+len(detail)+min(i, 1)*reserved > width {
			break
		}
		text += "  " + detail
	}
	size := min(widestBar, width-len(text)-len("[] "))
	if size < narrowestBar {
		return text[:min(len(text), width)]
	}
	filled := size * p.done / max(1, total)
	return "[" + strings.Repeat("#", filled) + strings.Repeat("-", size-filled) + "] " + text
}

// A progressBar is the last line of a terminal, while a job is out.
type progressBar struct {
	mu    sync.Mutex
	shown bool
}

// aside runs what prints, or changes the progress, while the bar is out of the way.
func (b *progressBar) aside(work func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.shown {
		b.shown = false
		fmt.Fprint(os.Stderr, clearLine)
	}
	work()
}

// show draws the bar, if standard error is a terminal, until stop is called.
func (b *progressBar) show(now func() progress) (stop func()) {
	screen := int(os.Stderr.Fd())
	if !term.IsTerminal(screen) || os.Getenv("TERM") == "dumb" {
		return func() {}
	}
	began, stopped := time.Now(), make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for pause := progressAfter; ; pause = progressEvery {
			select {
			case <-stopped:
				return
			case <-time.After(pause):
			}
			width, _, _ := term.GetSize(screen) // Each time, since it may be resized.
			b.mu.Lock()
			p := now()
			if p.elapsed = time.Since(began); width > 1 {
				b.shown = true
				fmt.Fprint(os.Stderr, "\r", p.line(width-1), "\x1b[K") // A full line would wrap.
			}
			b.mu.Unlock()
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		drawing.Wait()
		b.aside(func() {})
	})
}
