package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/brine-fleet/brine/e2e/browser"
	"github.com/brine-fleet/brine/internal/lang/data"
)

// SALTGUI is a checkout of github.com/erwindon/SaltGUI. SCREENSHOTS, if set, is a folder for a picture of each page.
func TestSaltGUIWorksUnchanged(t *testing.T) {
	t.Parallel()
	checkout := os.Getenv("SALTGUI")
	if checkout == "" {
		t.Skip("SALTGUI is not set")
	}
	tab := newBrowser(t)
	f := newRESTFleet(t, data.MapOf("app", filepath.Join(checkout, "saltgui/index.html"), "static", filepath.Join(checkout, "saltgui/static")), map[string]string{
		"master.d/gui.conf": "nodegroups: {front: web1}\nsaltgui_public_pillars: [colour]",
		"pillar/top.sls":    "base: {'*': [all]}",
		"pillar/all.sls":    "colour: turquoise\nschedule: {nightly: {function: test.ping, hours: 24}}",
	})
	const page = `document.querySelector(".route.current")` // The others are there too, unseen.
	shows := func(name string, texts ...string) {
		t.Helper()
		for _, text := range texts {
			must(t, tab.Await(page+".innerText.includes("+strconv.Quote(text)+")"))
		}
		must(t, tab.Await(`getComputedStyle(`+page+`).opacity == 1 && !/\(loading\)|loading\.\.\./.test(`+page+`.innerText)`))
		if dir := os.Getenv("SCREENSHOTS"); dir != "" {
			must(t, tab.Screenshot(filepath.Join(dir, "saltgui-"+name+".png")))
		}
		if text, err := browser.Eval[string](tab, page+".innerText"); err != nil || strings.Contains(text, "(error)") {
			t.Errorf("%s: %v\n%s", name, err, text)
		}
	}
	script := func(text string) {
		t.Helper()
		_, err := browser.Eval[bool](tab, "{"+text+"}; true")
		must(t, err)
	}
	must(t, tab.Do(chromedp.Navigate(f.api.URL)))
	must(t, tab.Await(`document.querySelector("#login-button")`))
	script(`username.value = "alice"; password.value = "` + f.api.Password + `"; document.querySelector("form select").value = "file"; document.querySelector("#login-button").click()`)
	shows("minions", "web1", "web2", "accepted", "3006", "2 minions")

	finger := f.want(f.alice, "GET /keys/web1", "", 200, `"web1": "<(.{95})>"`)
	for _, each := range [][]string{
		{"keys", finger}, {"grains", "web2", " grains"}, {"grains-minion", "role-of-web1"}, {"pillars", "2 pillars"}, {"pillars-minion", "turquoise"},
		{"schedules", "1 schedule"}, {"schedules-minion", "nightly"}, {"nodegroups", "front"}, {"events", "Events"},
	} {
		must(t, tab.Do(chromedp.Navigate(f.api.URL+"/?minionid=web1#"+each[0])))
		shows(each[0], each[1:]...)
	}
	script(`[...` + page + `.querySelectorAll(".small-button")].find(button => button.innerText == "⯈").click();
		document.querySelector("#button-manual-run").dispatchEvent(new MouseEvent("click", {bubbles: true}));
		target.value = "web*"; command.value = 'cmd.run "expr 6000 + 789"'; document.querySelector("#run-command").click()`)
	must(t, tab.Await(`document.querySelector("#popup-output").innerText.split("6789").length == 3`))
	shows("command", "/ret/web2") // The page behind lists events, which come by the cookie.
	jid := f.want(f.alice, "GET /jobs?search_function=cmd.run", "", 200, `"<(\d{20})>"`)
	must(t, tab.Do(chromedp.Navigate(f.api.URL+"/#jobs")))
	shows("jobs", jid, "cmd.run")
	must(t, tab.Do(chromedp.Navigate(f.api.URL+"/?id="+jid+"#job")))
	shows("job", "6789")

	must(t, errors.Join(f.Minion("web2").Stop(), tab.Do(chromedp.Navigate(f.api.URL+"/#pillars"))))
	shows("offline", "2 pillars", "offline")
}
