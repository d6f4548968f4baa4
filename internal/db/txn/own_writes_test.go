package txn_test

import (
	"testing"

	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/db/txn"
	"github.com/ringstone/ringstone/internal/testing/storetest"
)

// interrupted is a transaction in which another goroutine acts while a reader is being opened.
type interrupted struct {
	*txn.Txn
	interrupt func()
}

func (i interrupted) OwnWrites() (read.OwnWrites, error) {
	defer i.interrupt()
	return i.Txn.OwnWrites()
}

// If a reader took the dead ranges at one time and the rows at another, it would skip those of
// a later write's rows that lie in a dead range, and see the others.
func TestReaderSeesOwnWritesAsOfOneInstant(t *testing.T) {
	f := open(t)
	f.update(1, func(tx *txn.Txn, _ int) error {
		storetest.Must(t, f.put(tx, 1, 10))
		writeAndRead := func() {
			storetest.Must(t, f.put(tx, 2, 20))
			f.get(tx, 2)
		}
		var r read.Reader
		_, err := r.Open(f.Reads, f.table, nil, interrupted{Txn: tx, interrupt: writeAndRead})
		storetest.Must(t, err)
		defer r.Close()
		if rows := storetest.Scan(t, &r, storetest.Everything()); len(rows) != 1 {
			t.Errorf("the reader sees %v, want only the row written before it was opened", rows)
		}
		return nil
	})
}
