// Package browser drives a headless Chromium, for tests and benchmarks.
package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// ErrMissing reports that there is no Chromium to start.
var ErrMissing = errors.New("chromium is not on PATH")

// patience bounds each step. It is long, for a loaded machine.
const patience = time.Minute

// A Tab is a browser with one page.
type Tab struct {
	// Context is for chromedp's own functions.
	Context context.Context
	// Close ends the browser, and removes its profile.
	Close func()
}

// Start starts a browser that can reach only this machine.
func Start(ctx context.Context) (*Tab, error) {
	program, err := exec.LookPath("chromium")
	if err != nil {
		return nil, ErrMissing
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.WindowSize(1280, 800),
		chromedp.StartTimeout(patience), chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"))
	if os.Geteuid() == 0 { // As root it starts no other way.
		options = append(options, chromedp.NoSandbox)
	}
	allocator, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, stopTab := chromedp.NewContext(allocator)
	tab := &Tab{Context: ctx, Close: func() { stopTab(); stopBrowser() }}
	if err = chromedp.Do(ctx, chromedp.Navigate("about:blank")); err == nil { // With no window, a page would never have the focus.
		_, err = chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	}
	if err != nil {
		tab.Close()
		return nil, err
	}
	return tab, nil
}

// Do takes some of chromedp's steps, such as Navigate, Click or KeyEvent.
func (t *Tab) Do(steps ...chromedp.Action[chromedp.Void]) error {
	ctx, cancel := context.WithTimeout(t.Context, patience)
	defer cancel()
	return chromedp.Do(ctx, steps...)
}

// Eval returns the value of a JavaScript expression, or of its promise.
func Eval[T any](t *Tab, expression string) (T, error) {
	ctx, cancel := context.WithTimeout(t.Context, patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Await returns when a JavaScript expression is true, even if the page is replaced meanwhile.
// If it never is, the error has the page's text.
func (t *Tab) Await(expression string) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		holds, err := Eval[bool](t, "Boolean("+expression+")")
		if holds {
			return nil
		} else if time.Now().After(deadline) || t.Context.Err() != nil {
			text, _ := Eval[string](t, "location.href + '\\n' + document.body.innerText")
			return errors.Join(fmt.Errorf("waited in vain for %s on %.3000s", expression, text), err)
		}
	}
}

// Screenshot saves what is in view as a PNG file.
func (t *Tab) Screenshot(path string) error {
	picture, err := chromedp.Run(t.Context, chromedp.CaptureScreenshot())
	if err != nil {
		return err
	}
	return os.WriteFile(path, picture, 0o644)
}
