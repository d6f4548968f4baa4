package memory

// LeastLarge is the size from which a buffer is worth keeping off the heap.
const LeastLarge = 1 << 20

// Large is a buffer for one large value, outside the Go heap where the system allows. The
// collector lets garbage grow with the heap, so there a few such would take twice their size.
// Its bytes are wrong after Release, but do not fault. The zero value is empty.
type Large struct {
	Bytes []byte

	region []byte
	budget *Budget
}

// NewLarge returns a buffer of n bytes, with arbitrary contents, that no budget counts.
func NewLarge(n int) Large {
	region := obtainLarge(n)
	return Large{Bytes: region[:n:n], region: region}
}

// TakeLarge is NewLarge within the budget.
func (b *Budget) TakeLarge(n int) Large {
	b.mu.Lock()
	b.makeRoom(int64(n))
	b.lent += int64(n)
	b.shed()
	b.mu.Unlock()
	l := NewLarge(n)
	l.budget = b
	return l
}

// Release gives the memory back to the system, and empties l.
func (l *Large) Release() {
	if l.region != nil {
		surrenderLarge(l.region)
	}
	if b := l.budget; b != nil {
		b.mu.Lock()
		b.lent -= int64(len(l.Bytes))
		b.mu.Unlock()
	}
	*l = Large{}
}
