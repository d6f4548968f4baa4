package block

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
