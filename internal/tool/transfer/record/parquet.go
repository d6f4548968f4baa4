package record

// Parquet is the format that is not text. Package parquet reads it.
const Parquet Format = "parquet"

// Rows are the records of a file that another package reads.
type Rows interface {
	// Next fills in the record that it filled the last time, or returns io.EOF.
	Next(*Record) error
	Close()
}

// ParquetReader returns a reader of rows, whose fields have the given names. Neither the
// header nor a record has a Line.
func ParquetReader(names []string, rows Rows) *Reader {
	return &Reader{Format: Parquet, Header: &Record{Names: names}, next: rows.Next, close: rows.Close}
}
