package data

import (
	"math/bits"
	"unsafe"
)

// Profiles returns n one-row partitions that arrive in random key order. Every version has the same keys,
// with other values and in another order.
func Profiles(n, version int) *Set {
	text := corpus()
	words := vocabulary()[:1024]
	domains := [4]string{"@example.com", "@example.org", "@example.net", "@mail.example"}
	email := func(r *Row, p int) {
		h := hash(p, 0)
		b := append(r.scratch[:0], words[h&1023]...)
		b = append(b, '.')
		// An odd multiplier permutes 30-bit numbers, so these six characters alone are unique.
		id := uint32(p) * 0x2545f491
		for range 6 {
			b = append(b, "0123456789abcdefghjkmnpqrstvwxyz"[id&31])
			id >>= 5
		}
		r.scratch = append(b, domains[h>>62]...)
		r.Name = unsafe.String(&r.scratch[0], len(r.scratch))
	}
	s := &Set{Shape: Profile, Partitions: n, Rows: n, Batch: 100, Overwrites: 2}
	s.version = func(version int) *Set { return Profiles(n, version) }
	s.absent = func(r *Row, p int) { email(r, n+p) }
	s.fill = func(r *Row, p, _ int) {
		email(r, p)
		h := hash(p, 2*version+1)
		r.Label = text[:64<<10].cut(h, 8, 18)
		r.Number = int64(18 + h>>32&63)
		r.Text = text.cut(hash(p, 2*version+2), 80, 120)
	}
	s.arrival = func(yield func(int, int) bool) {
		// An odd stride visits every number below a power of two once.
		mask := 1<<bits.Len(uint(n)) - 1
		stride := int(hash(version, 0)>>33 | 1)
		for k := 0; k <= mask; k++ {
			if p := k * stride & mask; p < n && !yield(p, 0) {
				return
			}
		}
	}
	return s
}
