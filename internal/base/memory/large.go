package memory

// MinLarge is the size from which a buffer is worth keeping off the heap.
const MinLarge = 1 << 20

// Large is a buffer for one large value, outside the Go heap where the system allows. On the
// heap it would cost twice its size, because garbage may grow in proportion to live data. A use
// after Release reads wrong bytes but does not fault. The zero value is empty.
type Large struct {
	Bytes []byte

	region []byte
	budget *Budget
}

// NewLarge returns a buffer of n bytes, with arbitrary contents, that no budget counts.
func NewLarge(n int) Large {
	region := allocLarge(n)
	return Large{Bytes: region[:n:n], region: region}
}

// TakeLarge is NewLarge with the buffer counted against the budget until its Release.
func (b *Budget) TakeLarge(n int) Large {
	b.mu.Lock()
	b.makeRoom(int64(n))
	b.inUse += int64(n)
	b.trimSpare()
	b.mu.Unlock()
	l := NewLarge(n)
	l.budget = b
	return l
}

// Release gives the memory back to the system, and empties l.
func (l *Large) Release() {
	if l.region != nil || l.budget != nil {
		l.release()
	}
}

func (l *Large) release() {
	if l.region != nil {
		freeLarge(l.region)
	}
	if b := l.budget; b != nil {
		b.mu.Lock()
		b.inUse -= int64(len(l.Bytes))
		b.mu.Unlock()
	}
	*l = Large{}
}
