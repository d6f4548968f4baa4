package inspect

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/ringstone/ringstone/internal/tool/humanize"
)

// page writes lines whose tab-separated fields it aligns.
type page struct{ w *tabwriter.Writer }

func newPage(w io.Writer) page { return page{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

// line escapes every string among its arguments.
func (p page) line(format string, args ...any) {
	for i, arg := range args {
		if s, ok := arg.(string); ok {
			args[i] = humanize.Printable(s)
		}
	}
	fmt.Fprintf(p.w, format+"\n", args...)
}

// heading begins a part, whose fields are aligned apart from those before.
func (p page) heading(format string, args ...any) { p.line("\n"+format, args...) }
