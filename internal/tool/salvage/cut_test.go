package salvage_test

import (
	"strings"
	"testing"

	"github.com/ringstone/ringstone/internal/tool/salvage"
)

func TestALogThatWasCutShortIsReported(t *testing.T) {
	f := small()
	frames := f.frames()
	for _, length := range []int64{32, frames[1], frames[1] + 10, frames[1] + 30} {
		fs := f.with(f.log(), func(b []byte) []byte { return b[:length] }).disk(t)
		v := verify(t, fs, "db")
		var out strings.Builder
		check(t, v.Print(&out))
		if !v.Failed() || !strings.Contains(out.String(), "cut short, from at least 65536 bytes") || strings.Contains(out.String(), "sound") {
			t.Errorf("at %d bytes verify says:\n%s", length, &out)
		}
		if report, _ := rescue(t, fs, salvage.Options{}); len(report.Lost) != 1 || !strings.Contains(report.Lost[0], "cut short") {
			t.Errorf("at %d bytes the report is %+v", length, report)
		}
	}
}
