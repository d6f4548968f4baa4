package inspect

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/ringstone/ringstone/internal/tool/humanize"
)

// printer writes lines whose tab-separated fields it aligns.
type printer struct{ w *tabwriter.Writer }

func newPrinter(w io.Writer) printer { return printer{w: tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

// line prints a line, and escapes every string among its arguments.
func (p printer) line(format string, args ...any) {
	for i, arg := range args {
		if s, ok := arg.(string); ok {
			args[i] = humanize.Printable(s)
		}
	}
	fmt.Fprintf(p.w, format+"\n", args...)
}

// heading begins a part, whose fields are aligned apart from those before.
func (p printer) heading(format string, args ...any) { p.line("\n"+format, args...) }
