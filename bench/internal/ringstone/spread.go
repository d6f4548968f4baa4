package ringstone

import (
	"fmt"

	"github.com/ringstone/ringstone/bench/internal/data"
	"github.com/ringstone/ringstone/bench/internal/driver"
	"github.com/ringstone/ringstone/engine"
)

// spread is a lending session that deals a set's partitions out to many tables.
type spread struct {
	*lending
	tables        []*engine.Table[engine.Row]
	tablesInBatch []*engine.Table[engine.Row]
}

// openSpread creates the tables if need be.
func openSpread(db *engine.DB, shape data.Shape, count int) (opener, error) {
	tables := make([]*engine.Table[engine.Row], count)
	for i := range tables {
		name := fmt.Sprintf("%s_%d", tableName, i)
		if _, err := openTyped(db, name, shape); err != nil {
			return nil, err
		}
		table, err := db.Table(name)
		if err != nil {
			return nil, err
		}
		tables[i] = table
	}
	return func(hint driver.Hint) driver.Session {
		s := &spread{lending: newLending(db, tables[0], shape, hint), tables: tables}
		for _, table := range tables {
			s.tablesInBatch = append(s.tablesInBatch, table.In(s.batch))
		}
		return s
	}, nil
}

func (s *spread) Put(rows []data.Row) error {
	for i := range rows {
		r := &rows[i]
		table := s.tablesInBatch[r.Partition%len(s.tables)]
		if err := table.Put(ctx, s.convert(r), s.options...); err != nil {
			return err
		}
	}
	return s.batch.Commit(ctx)
}

func (s *spread) ScanAll(t *data.Tally) error {
	for _, table := range s.tables {
		if err := s.drain(table.Scan().Cursor(ctx), t); err != nil {
			return err
		}
	}
	return nil
}
