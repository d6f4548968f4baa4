package transfer

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/parquet"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
	"github.com/ringstone/ringstone/keycodec"
)

// parquetData is the Data of an Input that begins as a Parquet file does. Such a file is
// read from its end, and then from all of its columns at once.
type parquetData struct{ *io.SectionReader }

// openFile opens a file of any format, whose fields m matches with columns.
func openFile(data io.Reader, o record.Options, m *matcher, columns []engine.Column) (*record.Reader, error) {
	file, isParquet := data.(parquetData)
	switch {
	case !isParquet && o.Format == record.Parquet:
		return nil, errors.New("it does not begin as a Parquet file does")
	case !isParquet, o.Format != "" && o.Format != record.Parquet:
		return record.Open(data, o)
	case o.Columns != nil || o.Delimiter != 0 || o.Null != "":
		return nil, errors.New("it is a Parquet file, which takes no --columns, --delimiter or --null")
	}
	rows, err := file.open(m, columns)
	if err != nil {
		return nil, err
	}
	return record.ParquetReader(rows.Names, rows), nil
}

func (file parquetData) open(m *matcher, columns []engine.Column) (*parquet.Reader, error) {
	return parquet.Open(file, file.Size(), func(name string, all []string) (keycodec.Type, bool) {
		place := m.find(name, all...)
		if place < 0 {
			return "", place != ignored
		}
		return columns[place].Type, true
	})
}

// declare gives the columns of a file's fields the types that the file has for them.
func (n *inference) declare(ctx context.Context, file parquetData, m *matcher, fields []*guess) error {
	rows, err := file.open(m, n.key)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns(ctx)
	if err != nil {
		return err
	}
	keepStatics := n.keepsPartitions(columns, fields)
	for i, g := range fields {
		if g == nil {
			continue
		}
		t := columns[i].Type
		if t == keycodec.Counter && g.Role != engine.Regular && g.Role != engine.Static {
			t = keycodec.Bigint // no key is a counter
		}
		g.Type = commonType(g.Type, t)
		if keepStatics && g.Role == engine.Regular && columns[i].Role == engine.Static {
			g.Role = engine.Static
		}
	}
	return nil
}

// keepsPartitions reports whether the new table has the partitions of the one that a file
// was exported from, and rows within them. Only then can its static columns stay so.
func (n *inference) keepsPartitions(exported []engine.Column, fields []*guess) bool {
	partitionColumns := 0
	for i, c := range exported {
		if c.Role != engine.PartitionKey {
			continue
		}
		if fields[i] == nil || fields[i].Role != engine.PartitionKey {
			return false
		}
		partitionColumns++
	}
	key := layoutOf(engine.Schema{Columns: n.key})
	return key.partition == partitionColumns && key.key > key.partition
}

// widenings lists types of which each holds the values of those before it.
var widenings = [][]keycodec.Type{
	{keycodec.Tinyint, keycodec.Smallint, keycodec.Int, keycodec.Bigint, keycodec.Varint, keycodec.Decimal},
	{keycodec.Float, keycodec.Double},
	{keycodec.Timestamp, keycodec.Instant},
}

// commonType returns a type for the values of two files. Either may have none.
func commonType(a, b keycodec.Type) keycodec.Type {
	switch {
	case a == "" || a == b:
		return b
	case b == "":
		return a
	}
	for _, types := range widenings {
		if slices.Contains(types, a) && slices.Contains(types, b) {
			return types[max(slices.Index(types, a), slices.Index(types, b))]
		}
	}
	return keycodec.Text
}
