package filters_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
	"github.com/brine-fleet/brine/internal/engine/render"
	"github.com/brine-fleet/brine/internal/engine/render/rendertest"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestMain(m *testing.M) {
	time.Local = time.UTC // The recording's zone.
	m.Run()
}

func TestFiltersAgreeWithSalt(t *testing.T) {
	rendertest.Replay(t, fntest.New(), "testdata/salt.jsonl")
}

func TestJSONQueryKeepsOrderAndWholeNumbers(t *testing.T) {
	const hosts = `{'z': {'port': 80, 'tags': ['a']}, 'm': {'port': 443, 'tags': []}, 'a': {'port': 1.5}, 'b': none}`
	for query, want := range map[string]string{
		"*.port":                           "[80, 443, 1.5]",
		"keys(@)":                          "['z', 'm', 'a', 'b']",
		"values(@)[?port > `80`]":          "[{'port': 443, 'tags': []}]",
		"z.{y: port, x: length(tags)}":     "{'y': 80, 'x': 1}",
		"merge(m, {first: z.port}, a)":     "{'port': 1.5, 'tags': [], 'first': 80}",
		"sort_by(values(@)[:3], &port)[0]": "{'port': 1.5}",
		"z.port.*":                         "None",
	} {
		rendertest.Expect(t, fntest.New(), fmt.Sprintf("{{ %s|json_query(%q) }}", hosts, query), want)
	}
	for _, query := range []string{"a[", "keys(z.port)", "merge(z.port)", "keys()", "nope(@)"} {
		rendertest.ExpectError(t, fntest.New(), fmt.Sprintf("{{ %s|json_query(%q) }}", hosts, query), "")
	}
}

// The answers are those of Python's jmespath, which has no arithmetic.
func TestJSONQueryKeepsNumbersExact(t *testing.T) {
	const rows = `[{'id': 9007199254740993, 'v': 1.0, 'n': 2}, {'id': 9007199254740992, 'v': 3.0, 'n': 1}]`
	for query, want := range map[string]string{
		"[0]":                            "{'id': 9007199254740993, 'v': 1.0, 'n': 2}",
		"[?id == `9007199254740993`].v":  "[1.0]",
		"[?id < `9007199254740993`].v":   "[3.0]",
		"[?v == `1` && n >= `2.0`].n":    "[2]",
		"[?n == `true`].n":               "[]",
		"[sort_by(@, &id)[].n, [].n]":    "[[1, 2], [2, 1]]",
		"[max([].id), min_by(@, &id).n]": "[9007199254740993, 1]",
		"[sum([].v), sum([].n), avg([].v), ceil([0].v), length(@)]":          "[4.0, 3, 2.0, 1, 2]",
		"[contains([].v, `3`), type([0].n), not_null([0].v)]":                "[True, 'number', 1.0]",
		"[to_string([0].v), to_number(to_string([0].id)), to_number('2.0')]": "['1.0', 9007199254740993, 2.0]",
		"['`1`', `[1, 2.0]`]": "['`1`', [1, 2.0]]",
		"[0].n * `3`":         "6",
	} {
		rendertest.Expect(t, fntest.New(), fmt.Sprintf("{{ %s|json_query(%q) }}", rows, query), want)
	}
	for _, query := range []string{"sum([].id)", "sort(@)", "`{`"} {
		rendertest.ExpectError(t, fntest.New(), fmt.Sprintf("{{ %s|json_query(%q) }}", rows, query), "")
	}
}

func TestFiltersThatReadFiles(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"empty": "", "text": "café au lait\n", "binary": "\x00\x01"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]string{
		"empty": "(True, True, False)", "text": "(False, True, False)", "binary": "(False, False, True)", "absent": "(False, False, False)",
	} {
		rendertest.Expect(t, fntest.New(), fmt.Sprintf("{%% set f = %q %%}{{ f|is_empty, f|is_text_file, f|is_bin_file }}", filepath.Join(dir, name)), want)
	}
	rendertest.Expect(t, fntest.New(), fmt.Sprintf("{{ %[1]q|list_files|join(' ')|replace(%[1]q, '.') }}", dir), ". ./binary ./empty ./text")
}

func TestDNSCheck(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	rendertest.Expect(t, fntest.New(), fmt.Sprintf("{{ '127.0.0.1'|dns_check(%d) }}", listener.Addr().(*net.TCPAddr).Port), "127.0.0.1")
	rendertest.ExpectError(t, fntest.New(), "{{ '127.0.0.1'|dns_check('x') }}", "port is not a number")
}

func TestDatesMayBeWritten(t *testing.T) {
	rendertest.Expect(t, fntest.New(), "{{ '2002/12/25'|strftime('%A') }} {{ none|strftime('%Y')|int > 2000 }}", "Wednesday True")
}

func TestHugeResultsAreRefused(t *testing.T) {
	for _, template := range []string{
		"{{ range(50)|permutations|length }}",
		"{{ [0, 1]|product(repeat=2**40) }}",
		"{{ ('a' * 10**5)|regex_replace('a', 'b' * 10**6) }}",
		"{{ 'fd00::/64'|network_hosts }}",
		"{{ (2**50)|random_str }}",
		"{{ [[1]]|json(indent=2**40) }}",
		"{% set l = [] %}{% do l.append(l) %}{{ l|yaml }}",
		"{% set l = [] %}{% do l.append(l) %}{{ l|flatten }}",
		"{% set d = {} %}{{ d|set_dict_key_value('a', d)|json_query('a') }}",
	} {
		rendertest.ExpectError(t, fntest.New(), template, "")
	}
}

func TestTextIsNotHeldToTheLimitOfAList(t *testing.T) {
	rendertest.Expect(t, fntest.New(), "{{ ('a' * 17 * 2**20)|gen_mac is string }}", "True")
}

func FuzzFiltersThatParseText(f *testing.F) {
	for _, seed := range []string{"1.5 KiB", "10.0.0.1/255.255.255.0", "a[?b > `1`].{c: d}", "| a |", "0x_f", "00:11:22:33:44:55"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		run := func(expression string) (string, error) {
			return render.Text(t.Context(), "jinja", render.Request{Env: fntest.New(), Text: []byte("{{ " + expression + " }}"), Context: data.MapOf("s", text)})
		}
		for _, expression := range []string{
			"s|human_to_bytes", "s|to_num", "s|is_hex", "s|network_size", "s|base64_decode", "s|mac_str_to_bytes",
			"s|strftime", "{'a': [{'b': 2}]}|json_query(s)", "[s, s]|mysql_to_dict('a')", "{s: s}|xml",
		} {
			_, _ = run(expression) // It may fail, but must not panic.
		}
		if got, err := run("s|yaml_encode|load_yaml == s"); utf8.ValidString(text) && got != "True" {
			t.Errorf("%q does not survive yaml_encode: %v", text, err)
		}
	})
}
