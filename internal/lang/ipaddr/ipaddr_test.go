package ipaddr

import "testing"

func TestParsePrefix(t *testing.T) {
	for text, want := range map[string]string{
		"10.1.2.3":               "10.1.2.3/32",
		"10.1.2.3/8":             "10.1.2.3/8",
		"10.1.2.3/255.255.240.0": "10.1.2.3/20",
		"10.1.2.3/0.0.0.255":     "10.1.2.3/24",
		"10.1.2.3/0.0.0.0":       "10.1.2.3/0",
		"fd00::1/64":             "fd00::1/64",
		"10.1.2.3/255.0.255.0":   "",
		"10.1.2.3/33":            "",
		"10.1.2.3/":              "",
		"fd00::1/255.0.0.0":      "",
		"web1/0":                 "",
	} {
		got, err := ParsePrefix(text)
		if (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("%s: got %v, %v; want %q", text, got, err, want)
		}
	}
}

func FuzzParsePrefix(f *testing.F) {
	f.Add("10.0.0.1/255.0.0.0")
	f.Fuzz(func(t *testing.T, text string) {
		if prefix, err := ParsePrefix(text); err == nil && !prefix.Contains(prefix.Addr()) {
			t.Errorf("%v lacks its own address", prefix)
		}
	})
}
