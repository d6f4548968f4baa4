package parquet

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// A file ends in its footer, then a trailer: the footer's length in 4 bytes, and endMagic.
const (
	endMagic    = "PAR1"
	trailerSize = 8
)

func openFile(data io.ReaderAt, size int64) (*parquet.File, error) {
	if err := checkFooter(data, size); err != nil {
		return nil, err
	}
	return parquet.OpenFile(data, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
}

// checkFooter walks the footer and keeps nothing of it. The library allocates for each list
// whatever length that claims, and running out of memory cannot be recovered from.
func checkFooter(data io.ReaderAt, size int64) error {
	var trailer [trailerSize]byte
	if size >= trailerSize {
		if n, err := data.ReadAt(trailer[:], size-trailerSize); n < trailerSize {
			return err
		}
	}
	length := int64(binary.LittleEndian.Uint32(trailer[:]))
	if string(trailer[4:]) != endMagic || length > size-trailerSize {
		return errors.New("it does not end in a footer")
	}
	footer := make([]byte, length)
	if _, err := data.ReadAt(footer, size-trailerSize-length); err != nil {
		return err
	}
	var nothing struct{}
	return thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(footer)).Decode(&nothing)
}

// pageHeader has the sizes in a page's header. Decoding skips its other fields.
type pageHeader struct {
	UncompressedSize int32      `thrift:"2"`
	CompressedSize   int32      `thrift:"3"`
	Data             pageValues `thrift:"5"`
	Dictionary       pageValues `thrift:"7"`
	DataV2           pageValues `thrift:"8"`
}

type pageValues struct {
	Count int32 `thrift:"1"`
}

// checkPages walks a column chunk's page headers, which have no checksum. The library
// allocates whatever one claims, so no page may claim more than the footer gives its chunk.
func checkPages(file io.ReaderAt, chunk *format.ColumnMetaData) error {
	const harmless = 1 << 20 // a dictionary may have more values than its chunk, and old writers misstate sizes
	pages := io.NewSectionReader(file, cmp.Or(chunk.DictionaryPageOffset, chunk.DataPageOffset), chunk.TotalCompressedSize)
	maxSize := max(chunk.TotalUncompressedSize, chunk.TotalCompressedSize, harmless)
	for offset := int64(0); offset < pages.Size(); {
		rest := io.NewSectionReader(pages, offset, pages.Size()-offset)
		buffered := bufio.NewReaderSize(rest, 64)
		var h pageHeader
		if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(buffered)).Decode(&h); err != nil {
			return err
		}
		read, _ := rest.Seek(0, io.SeekCurrent) // it cannot fail
		offset += read - int64(buffered.Buffered()) + int64(h.CompressedSize)
		tooLarge := offset > pages.Size() || int64(max(h.UncompressedSize, h.Dictionary.Count)) > maxSize
		tooMany := int64(max(h.Data.Count, h.DataV2.Count)) > max(chunk.NumValues, harmless)
		if h.CompressedSize < 0 || tooLarge || tooMany {
			return errors.New("a page claims more than its column chunk holds")
		}
	}
	return nil
}

// hasNarrowDeltas reports whether a chunk is all INT32 values stored as differences.
//
// DuckDB computes those in 64 bits, so they may take 33, and the library then returns wrong
// values with no error. Read as INT64 and cut to 32 bits, every writer's come out right.
func hasNarrowDeltas(chunk *format.ColumnMetaData) bool {
	isOfOtherValues := func(e format.Encoding) bool {
		return e != format.DeltaBinaryPacked && e != format.RLE && e != format.BitPacked // those two are for levels
	}
	return chunk.Type == format.Int32 && slices.Contains(chunk.Encoding, format.DeltaBinaryPacked) &&
		!slices.ContainsFunc(chunk.Encoding, isOfOtherValues)
}

// widen returns the file as it would be if its footer said INT64 for each INT32.
func widen(file *parquet.File) (*parquet.File, error) {
	metadata := *file.Metadata()
	metadata.Schema = slices.Clone(metadata.Schema)
	for i, element := range metadata.Schema {
		if element.Type.Valid && element.Type.V == format.Int32 {
			wide := format.SchemaElement{Name: element.Name, Type: element.Type, RepetitionType: element.RepetitionType}
			wide.Type.V = format.Int64
			metadata.Schema[i] = wide
		}
	}
	tail, err := thrift.Marshal(new(thrift.CompactProtocol), &metadata)
	if err != nil {
		return nil, err
	}
	tail = binary.LittleEndian.AppendUint32(tail, uint32(len(tail)))
	tail = append(tail, endMagic...)
	return openFile(extended{file: file, tail: bytes.NewReader(tail)}, file.Size()+int64(len(tail)))
}

// extended is a file with more bytes after its end. No read may span the two.
type extended struct {
	file *parquet.File
	tail io.ReaderAt
}

func (e extended) ReadAt(p []byte, offset int64) (int, error) {
	if offset < e.file.Size() {
		return e.file.ReadAt(p, offset)
	}
	return e.tail.ReadAt(p, offset-e.file.Size())
}
