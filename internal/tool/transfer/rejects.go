package transfer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/ringstone/ringstone/internal/tool/humanize"
)

// Rejects takes the rows that --skip-bad sets aside, as they were and under their
// header, so that the file can be mended and imported in turn. A file has one header:
// rows under another begin a new file.
type Rejects struct {
	Path string
	// Tell is given a line for the user about each row, and each file that is renamed.
	Tell func(line string)

	file   *os.File // from the first row on
	out    *bufio.Writer
	header []byte
}

// Add is for [Import.Skip].
func (r *Rejects) Add(bad *RowError) error {
	if r.file == nil || !bytes.Equal(bad.Header, r.header) {
		if err := r.create(); err != nil {
			return fmt.Errorf("--skip-bad: %w", err)
		}
		r.header = bytes.Clone(bad.Header)
		if r.header != nil {
			fmt.Fprintf(r.out, "%s\n", r.header)
		}
	}
	r.Tell("skipped: " + bad.Error())
	_, err := fmt.Fprintf(r.out, "%s\n", bad.Raw)
	return err
}

// create overwrites no file: "--skip-bad *.csv" is an easy slip, and an earlier run's
// rows may not have been dealt with.
func (r *Rejects) create() (err error) {
	earlier := "the earlier " + humanize.Name(r.Path) + " is now "
	if r.file != nil {
		earlier = "the rows under the earlier header are now in "
	}
	if err := r.Close(); err != nil {
		return err
	}
	if info, err := os.Lstat(r.Path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		kept := ""
		for n := 1; err == nil; n++ {
			kept = fmt.Sprintf("%s.%d", r.Path, n)
			_, err = os.Lstat(kept)
		}
		if err := os.Rename(r.Path, kept); err != nil {
			return err
		}
		r.Tell("note: " + earlier + humanize.Name(kept))
	}
	if r.file, err = openInPlace(r.Path); err == nil {
		r.out = bufio.NewWriter(r.file)
	}
	return err
}

// Close syncs the file, if there is one.
func (r *Rejects) Close() error {
	if r.file == nil {
		return nil
	}
	err := r.out.Flush()
	if info, statErr := r.file.Stat(); err == nil && statErr == nil && info.Mode().IsRegular() {
		err = r.file.Sync()
	}
	err = errors.Join(err, r.file.Close())
	r.file = nil
	return err
}
