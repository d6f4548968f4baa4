package data

import "math/rand/v2"

// chat is messages over Zipf-weighted channels. Time is cut into four buckets, and ids are Snowflakes:
// milliseconds above 22 bits that name a worker.
func chat(channels, messages int) *Set {
	const buckets, bucketMillis = 4, 10 * 24 * 3600 * 1000
	text := corpus()

	// One bucket's worth of channel numbers, in the order in which they speak.
	var speakers []int32
	sizes := make([]int32, channels)
	for c, total := range zipf(channels) {
		sizes[c] = int32(max(1, int(total*float64(messages/buckets))-len(speakers)))
		for range sizes[c] {
			speakers = append(speakers, int32(c))
		}
	}
	rand.New(rand.NewPCG(seed, 4)).Shuffle(len(speakers), func(i, j int) { speakers[i], speakers[j] = speakers[j], speakers[i] })

	s := &Set{Shape: Chat, Partitions: channels * buckets, Rows: len(speakers) * buckets, Batch: 100, Appends: true}
	s.starts = make([]int32, s.Partitions+1)
	for p := range s.Partitions {
		s.starts[p+1] = s.starts[p] + sizes[p/buckets]
	}
	s.absent = func(r *Row, _ int) { r.Channel++ }
	s.fill = func(r *Row, p, i int) {
		c := p / buckets
		bucket := p % buckets
		h := hash(p, 2*i+1)
		r.Channel = int64(hash(c, 0) >> 24 &^ 1) // scattered, so that busy channels are not neighbours
		r.Bucket = int32(bucket)
		gap := int(bucketMillis / sizes[c])
		r.Clustering = int64(bucket*bucketMillis+i*gap+below(h, gap))<<22 | int64(h>>32&31)<<12
		r.Number = int64(hash(c, int(h>>59)+1) >> 40) // one of the channel's 32 members
		r.Text = text.cut(hash(p, 2*i+2), 20, 200)
	}
	s.arrival = func(yield func(int, int) bool) {
		for bucket := range buckets {
			sent := make([]int32, channels)
			for _, c := range speakers {
				if !yield(int(c)*buckets+bucket, int(sent[c])) {
					return
				}
				sent[c]++
			}
		}
	}
	return s
}
