package wire

import "github.com/brine-fleet/brine/internal/lang/data"

const (
	// MaxOutputPiece bounds the text of one Output.
	MaxOutputPiece = 64 << 10
	// MaxShownTarget bounds the target that each minion is told, since a list may name thousands.
	MaxShownTarget = 256
)

// Listed returns the call's arguments as Salt lists them: the keywords come last, in a marked map.
func (c *Call) Listed() *data.List {
	args, err := c.Args()
	if err != nil {
		return data.ListOf(err.Error())
	}
	list := &data.List{Items: args.Positional}
	if args.Keyword.Len() > 0 {
		args.Keyword.Set("__kwarg__", true)
		list.Items = append(list.Items, args.Keyword)
	}
	return list
}

// After returns what a piece adds for a reader who has got to an offset: its text, how many bytes
// were missed before that, and the new offset. A malformed piece adds nothing.
func (o *Output) After(offset int64) (text []byte, missed, end int64) {
	text = o.GetText()
	if end = o.GetOffset() + int64(len(text)); o.GetOffset() < 0 || end <= offset || len(text) > MaxOutputPiece {
		return nil, 0, offset
	}
	return text[max(0, offset-o.GetOffset()):], max(0, o.GetOffset()-offset), end
}

// DescribeCalls returns a job's function and its arguments, or if it has several a list of each.
func DescribeCalls(calls []*Call) (function, arguments data.Value) {
	if len(calls) == 1 {
		return calls[0].GetFunction(), calls[0].Listed()
	}
	functions, lists := &data.List{}, &data.List{}
	for _, call := range calls {
		functions.Items, lists.Items = append(functions.Items, call.GetFunction()), append(lists.Items, call.Listed())
	}
	return functions, lists
}
