package block

import (
	"math/bits"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
)

// list is a sequence of byte strings to be encoded, stored end to end.
type list struct {
	data []byte
	ends []int // string i is data[ends[i]:ends[i+1]]; empty if there are none
}

func (l *list) len() int { return max(len(l.ends)-1, 0) }

func (l *list) at(i int) []byte { return l.data[l.ends[i]:l.ends[i+1]] }

func (l *list) reset() { l.data, l.ends = l.data[:0], l.ends[:0] }

func (l *list) add(s []byte) {
	if len(l.ends) == 0 {
		l.ends = append(l.ends, 0)
	}
	l.data = append(l.data, s...)
	l.ends = append(l.ends, len(l.data))
}

// addAll appends some strings.
func (l *list) addAll(strings [][]byte) {
	if len(l.ends) == 0 {
		l.ends = append(l.ends, 0)
	}
	data := l.data
	first := len(l.ends)
	l.ends = slices.Grow(l.ends, len(strings))[:first+len(strings)]
	ends := l.ends[first:][:len(strings)]
	for i, s := range strings {
		data = append(data, s...)
		ends[i] = len(data)
	}
	l.data = data
}

// wordAt returns the eight bytes from an offset of l.data on as a big-endian number, padded with zeros.
func (l *list) wordAt(offset int) uint64 { return row.Abbreviate(l.data[offset:]) }

// commonPrefixLen returns how many bytes all the strings begin with. There must be at least one.
func (l *list) commonPrefixLen() int {
	length := l.ends[1] - l.ends[0]
	for i, end := range l.ends[1:] {
		length = min(length, end-l.ends[i])
	}
	starts := l.ends[:l.len()]
	for shared := 0; shared < length; shared += 8 {
		first := l.wordAt(starts[0] + shared)
		var differ uint64
		for _, start := range starts {
			differ |= first ^ l.wordAt(start+shared)
		}
		if differ != 0 {
			return min(length, shared+bits.LeadingZeros64(differ)/8)
		}
	}
	return length
}

// drop removes the first n strings.
func (l *list) drop(n int) {
	if len(l.ends) == 0 {
		return
	}
	cut := l.ends[n]
	l.data = dropFront(l.data, cut)
	l.ends = dropFront(l.ends, n)
	for i := range l.ends {
		l.ends[i] -= cut
	}
}

// truncate keeps only the first n strings.
func (l *list) truncate(n int) { l.data, l.ends = l.data[:l.ends[n]], l.ends[:n+1] }

// slice returns strings [from, to), sharing l's memory.
func (l *list) slice(from, to int) list { return list{data: l.data, ends: l.ends[from : to+1]} }

// size returns the bytes of all the strings.
func (l *list) size() int { return l.ends[len(l.ends)-1] - l.ends[0] }

func dropFront[E any](s []E, n int) []E { return s[:copy(s, s[n:])] }
