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

// openRecords begins to read data as Parquet if it is that, and otherwise as text.
func (r *reader) openRecords(data io.Reader, o record.Options) (_ *record.Reader, err error) {
	file, isParquet := data.(parquetData)
	switch {
	case !isParquet && o.Format == record.Parquet:
		return nil, errors.New("it does not begin as a Parquet file does")
	case !isParquet, o.Format != "" && o.Format != record.Parquet:
		return record.Open(data, o)
	case o.Columns != nil || o.Delimiter != 0 || o.Null != "":
		return nil, errors.New("it is a Parquet file, which takes no --columns, --delimiter or --null")
	}
	r.parquet, err = parquet.Open(file, file.Size(), func(name string, all []string) (t keycodec.Type, wanted bool) {
		column := r.matcher.find(name, all...)
		if column >= 0 {
			t = r.columns[column].Type
		}
		return t, column != ignored
	})
	if err != nil {
		return nil, err
	}
	return record.ParquetReader(r.parquet.Names, r.parquet.Next, r.parquet.Close), nil
}

// takeSchema gives the columns of a Parquet file's fields the types that the file has for them.
func (n *inference) takeSchema(ctx context.Context, file *parquet.Reader, fields []*guess) error {
	columns, err := file.Columns(ctx)
	if err != nil {
		return err
	}
	keepStatics := n.keepsPartitions(columns, fields)
	for i, g := range fields {
		if g == nil {
			continue
		}
		t := columns[i].Type
		if t == keycodec.Counter && g.values.Key {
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
	return n.key.partition == partitionColumns && n.key.key > n.key.partition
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
	case a == "" || a == b || b.Extends(a):
		return b
	case b == "" || a.Extends(b):
		return a
	}
	for _, types := range widenings {
		if slices.Contains(types, a) && slices.Contains(types, b) {
			return types[max(slices.Index(types, a), slices.Index(types, b))]
		}
	}
	return keycodec.Text
}
