package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/brine-fleet/brine/bench/swarm"
	"github.com/brine-fleet/brine/e2e/browser"
	"github.com/brine-fleet/brine/internal/front/sandbox"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// drawn is JavaScript: it returns the time since began, once an element has a number and that frame is on the screen.
const drawn = `(async (began, selector, number) => {
	while (document.querySelector(selector)?.textContent !== number.toLocaleString("en")) await new Promise(requestAnimationFrame);
	await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
	return performance.now() - began;
})`

// webConsole times the console in Chromium, on the page's own clock.
func (b *bench) webConsole(ctx context.Context) error {
	tab, err := browser.Start(ctx)
	if errors.Is(err, browser.ErrMissing) {
		fmt.Fprintln(os.Stderr, "leaving out the console:", err)
		return nil
	} else if err != nil {
		return err
	}
	defer tab.Close()
	web, err := sandbox.NewConsole(b.dir, data.MapOf("bench", sandbox.AllRights()))
	if err != nil {
		return err
	}
	fleet, stop, err := b.startSwarm(ctx, "console-fleet", web.Settings, 0)
	if err != nil {
		return err
	}
	defer stop()
	if err := web.Start(ctx, fleet); err != nil {
		return err
	}
	if err := tab.Do(chromedp.Navigate(web.URL+"/console/"), chromedp.WaitVisible("[name=username]"), chromedp.KeyEvent("bench\t"+web.Password+"\r"), chromedp.WaitVisible("nav")); err != nil {
		return err
	}

	load := func() (float64, error) {
		if err := tab.Do(chromedp.Reload()); err != nil {
			return 0, err
		}
		return browser.Eval[float64](tab, fmt.Sprintf(`%s(0, "[name=connected] b", %d)`, drawn, b.swarm))
	}
	if err := b.timePage(fmt.Sprintf("The console's fleet page of %d minions, from a reload until drawn", b.swarm), load); err != nil {
		return err
	}
	if err := tab.Do(chromedp.KeyEvent("3"), chromedp.WaitVisible("[name=tgt]")); err != nil {
		return err
	}
	typing := func(target string, matches int) (float64, error) {
		return browser.Eval[float64](tab, fmt.Sprintf(`{
			const box = document.querySelector("[name=tgt]"), began = performance.now();
			box.value = %q;
			box.dispatchEvent(new Event("input"));
			%s(began, "[name=match] b", %d);
		}`, target, drawn, matches))
	}
	for _, each := range []struct {
		target  string
		matches int
	}{
		{"G@os_family:Debian and G@role:db", b.count(func(n int) bool { return swarm.Family(n) == "Debian" && swarm.Role(n) == "db" })},
		{"*", b.swarm},
	} {
		err := b.timePage(fmt.Sprintf("Its target box, from a key until the %d matches of `%s` are drawn", each.matches, each.target), func() (float64, error) {
			if _, err := typing("nobody", 0); err != nil {
				return 0, err
			}
			return typing(each.target, each.matches)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// timePage adds the median of what once reports, in milliseconds.
func (b *bench) timePage(work string, once func() (float64, error)) error {
	took, err := medianOf(b.runs, func() (time.Duration, error) {
		ms, err := once()
		return time.Duration(ms * float64(time.Millisecond)), err
	})
	if err == nil {
		b.add(work, showTime(took), "")
	}
	return err
}
