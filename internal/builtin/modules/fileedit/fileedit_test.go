package fileedit

import (
	"os"
	"strings"
	"testing"

	"github.com/brine-fleet/brine/internal/builtin/hosttool/tooltest"
	"github.com/brine-fleet/brine/internal/engine/fn/fntest"
)

func TestFunctions(t *testing.T) {
	t.Chdir(t.TempDir())
	env := fntest.New(Register)
	for _, step := range [][3]string{
		{"file.prepend", "f, a, b", `'Prepended 2 lines to "f"'`},
		{"file.append", "f, c", `'Wrote 1 lines to "f"'`},
		{"file.replace", "f, c, d", `"--- \n+++ \n@@ -1,3 +1,3 @@\n a\n b\n-c\n+d\n"`},
		{"file.replace", "f, c, d", "''"},
		{"file.comment", "f, b", `"--- \n+++ \n@@ -1 +1 @@\n-b\n+#b\n"`},
		{"file.uncomment", "f, ghost", "false"},
		{"file.line", "f, A, a, replace, null, null, null, false", "true"},
		{"file.blockreplace", `f, '<', '>', "x\n", true, false, false, false, false`, "true"},
	} {
		env.Expect(t, step[0], step[1], step[2])
	}
	if text, _ := os.ReadFile("f"); string(text) != "A\n#b\nd\n<\nx\n>\n" {
		t.Errorf("the file has %q", text)
	}
	env.ExpectError(t, "file.append", "missing, x", "File not found")
	env.ExpectError(t, "file.replace", "f, a, null", "repl is None")
}

func TestTextInAnyScriptCanBeEdited(t *testing.T) {
	path := tooltest.Root(t, map[string]string{"f": strings.Repeat("語", 200) + "\n"}) + "/f" // Byte 512 is inside a character.
	fntest.New(Register).Expect(t, "file.append", path+", x", `'Wrote 1 lines to "`+path+`"'`)
}

func TestGrepReadsGlobsAsPythonDoes(t *testing.T) {
	root := tooltest.Root(t, map[string]string{"a/f": "", "b/f": "", ".c/f": "", "b/.g": ""})
	stub := tooltest.Install(t, "grep", "true")
	if _, err := fntest.New(Register).Call(t, "file.grep", "'"+root+"/[!a]*/*', x"); err != nil {
		t.Fatal(err)
	}
	stub.ExpectLast(t, "-e", "x", "--", root+"/b/f")
}
