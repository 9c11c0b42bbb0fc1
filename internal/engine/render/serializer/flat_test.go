package serializer_test

import (
	"testing"

	"github.com/brine-fleet/brine/internal/engine/render/serializer"
	"github.com/brine-fleet/brine/internal/lang/data"
)

func TestDataCannotAddALine(t *testing.T) {
	const two = "a\nb"
	for format, values := range map[string][]*data.Map{
		"keyvalue":     {data.MapOf(two, 1), data.MapOf("key", two)},
		"configparser": {data.MapOf(two, &data.Map{}), data.MapOf("section", data.MapOf(two, 1))},
	} {
		for _, v := range values {
			if text, err := serializer.Serialize(format, v, nil); err == nil {
				t.Errorf("%s wrote %q", format, text)
			}
		}
	}
}
