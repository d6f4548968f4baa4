package data

import (
	"fmt"
	"math/rand/v2"
)

const epochMillis = 1_767_225_600_000 // the start of 2026

// sensor is readings 10 s apart with 50 ms of jitter, arriving in time order across devices.
func sensor(shape Shape, devices, readings int) *Set {
	names := numbered("dev-", 2*devices) // the odd ones are absent
	walk := randomWalk()
	statuses := [4]string{"ok", "idle", "warn", "fault"}
	firmwares := [4]string{"fw-2.4.1", "fw-2.5.0", "fw-3.0.2", "fw-3.1.0-rc1"}
	s := &Set{Shape: shape, Partitions: devices, Rows: devices * readings, Batch: 100, NameLen: len(names[0]), Appends: true}
	s.arrival = s.acrossPartitions
	s.absent = func(r *Row, p int) { r.Name = names[2*p+1] }
	s.fill = func(r *Row, p, i int) {
		device := hash(p, 0)
		h := hash(p, i+1)
		r.Name = names[2*p]
		r.Clustering = epochMillis + int64(i*10_000+below(device, 10_000)+below(h, 50))
		r.Temp = float64(150+int(device>>32&127)+int(walk[uint16(device)+uint16(i)])) / 10
		r.Humidity = float64(400+int(device>>40&255)+int(walk[uint16(device>>16)+uint16(i)])) / 10
		r.Number = int64(below(h>>32, 101))
		r.Text = statuses[h>>32&3]
		if shape == Feed {
			r.Label = firmwares[device>>62]
		}
	}
	return s
}

// randomWalk returns steps of -1, 0 or 1 that end where they began, so a device can start anywhere and wrap.
func randomWalk() *[1 << 16]int16 {
	rng := rand.New(rand.NewPCG(seed, 3))
	steps := make([]int16, 1<<16)
	for i := range len(steps) - 1 {
		steps[i] = int16(i%3 - 1)
	}
	rng.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
	var walk [1 << 16]int16
	for i := 1; i < len(walk); i++ {
		walk[i] = walk[i-1] + steps[i]
	}
	return &walk
}

// numbered returns n names of one length, in rising order.
func numbered(prefix string, n int) []string {
	width := max(5, len(fmt.Sprint(n-1)))
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("%s%0*d", prefix, width, i)
	}
	return names
}
