package process

import "bytes"

// maxLine is where a line that goes on is broken.
const maxLine = 4 << 10

// A lineWriter passes on whole lines, so that those of two streams never mix.
type lineWriter struct {
	emit    func(lines []byte) // nil to drop them
	partial []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	if w.emit == nil {
		return len(p), nil
	}
	w.partial = append(w.partial, p...)
	if end := bytes.LastIndexByte(w.partial, '\n') + 1; end > 0 {
		w.emit(w.partial[:end])
		w.partial = append(w.partial[:0], w.partial[end:]...)
	}
	if len(w.partial) >= maxLine {
		w.flush()
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	if len(w.partial) > 0 {
		w.emit(append(w.partial, '\n'))
		w.partial = w.partial[:0]
	}
}
