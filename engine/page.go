package engine

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/db/read"
)

// Page returns up to size rows, and a token to pass to the same query for the next page. Pass an
// empty token for the first page. The token returned with the last page is empty.
//
// A token records a position, so it stays valid across compactions and restarts, and each page
// sees the table as it is at that time. A token is URL-safe. It is neither encrypted nor signed,
// and contains the last row's key, but no token can make a query read outside its own bounds.
//
//go:noinline
func (q Query[T]) Page(ctx context.Context, size int, token string) (rows []T, next string, err error) {
	next, err = q.query.page(ctx, size, token, func(more any) error {
		rows = append(rows, *more.(*[]T)...)
		return nil
	})
	if err != nil {
		return nil, "", err
	}
	return rows, next, nil
}

func (q *query) page(ctx context.Context, size int, token string, receive rowsReceiver) (next string, _ error) {
	q = q.clone()
	if q.err != nil {
		return "", q.err
	}
	if size <= 0 {
		return "", fmt.Errorf("%w: a page of %d rows", ErrInvalid, size)
	}
	at := pagePosition{table: q.id, reverse: q.reverse}
	if token != "" {
		if err := q.resume(&at, token); err != nil {
			return "", inTable(q.name, err)
		}
	}
	limited := q.limit != read.Unlimited
	remaining := max(q.limit-at.total, 0)
	// Read one extra row, to learn whether this page is the last.
	q.limit = min(remaining, min(size, math.MaxInt-1)+1)
	w, err := q.open(ctx, scanOptions{taken: at.taken, keepsKeys: true})
	if err != nil {
		return "", err
	}
	defer w.release()
	count, err := w.bufferForReads().each(w, size, receive)
	if err != nil || count < size {
		return "", err
	}
	at.moveTo(w, size, limited)
	if w.nextVectors(1) {
		return at.token(), nil
	}
	return "", w.scan.err
}

// pagePosition is the content of a page token. docs/format/manifest.md gives its encoding.
type pagePosition struct {
	table   uint32
	reverse bool
	// total counts the rows returned so far, if the query has a limit. taken counts those of key's
	// partition.
	total, taken int
	key          []byte
	partitionLen int
}

const tokenVersion = 1

// moveTo sets p to the row that w decoded last, which ends a page of the given size.
func (p *pagePosition) moveTo(w *workspace, size int, limited bool) {
	r := &w.reader
	switch i := w.scan.next - 1; {
	case w.query.AcrossPartitions:
		p.key = bytes.Clone(r.Batch.Key(i))
		p.partitionLen = len(r.Batch.Key(i))
		p.taken = 1
	case w.scan.partitionOnly:
		p.key = bytes.Clone(r.Partition)
		p.partitionLen = len(r.Partition)
		p.taken = r.Taken - (r.To - 1 - i)
	default:
		p.key = bytes.Clone(r.Batch.Key(i))
		p.partitionLen = len(r.Partition)
		p.taken = r.Taken - (r.To - 1 - i)
	}
	if limited {
		p.total += size
	}
}

// token encodes p.
func (p *pagePosition) token() string {
	b := wire.AppendBool([]byte{tokenVersion}, p.reverse)
	for _, n := range []int{int(p.table), p.total, p.taken, p.partitionLen} {
		b = wire.AppendCount(b, n)
	}
	b = append(b, p.key...)
	b = binary.LittleEndian.AppendUint32(b, wire.Checksum(0, b))
	return base64.RawURLEncoding.EncodeToString(b)
}

// resume decodes a token into p, and makes the query start after that position.
func (q *query) resume(p *pagePosition, token string) error {
	b, err := base64.RawURLEncoding.DecodeString(token)
	end := len(b) - 4
	if err != nil || end < 1 || wire.Checksum(0, b[:end]) != binary.LittleEndian.Uint32(b[end:]) {
		return fmt.Errorf("%w: the page token is damaged, or is not one", ErrInvalid)
	}
	if b[0] != tokenVersion {
		return fmt.Errorf("page token of format %d, and this release reads %d: %w", b[0], tokenVersion, ErrVersion)
	}
	in := wire.NewReader(b[1:end])
	reverse := in.Bool()
	table := in.Uvarint()
	p.total = in.Upto(math.MaxInt)
	p.taken = in.Upto(math.MaxInt)
	p.partitionLen = in.Count()
	p.key = in.Take(in.Len())
	_, _, partitionLen, err := q.keySchema.Codec.DecodePartition(nil, nil, p.key)
	wellFormed := !in.Failed() && err == nil && partitionLen == p.partitionLen
	sameQuery := table == uint64(p.table) && reverse == p.reverse
	// The position may be a partition key alone, which sorts just before any slice of that partition.
	atPartition := q.partition != nil && bytes.Equal(q.partition, p.key)
	inBounds := atPartition || q.keys.Contains(p.key)
	if !wellFormed || !sameQuery || !inBounds {
		return fmt.Errorf("%w: the page token is of another query", ErrInvalid)
	}
	pastStart := (bytes.Compare(p.key, q.after) > 0) != q.reverse
	if q.after == nil || pastStart {
		q.after = p.key
		q.partitionLen = p.partitionLen
	}
	return nil
}
