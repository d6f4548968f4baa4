package compaction

import (
	"bytes"
	"sort"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/sstable"
)

// This file splits a job by token range, so that a Team can run its parts at once. No partition, route or
// range tombstone spans two tokens, so the parts share nothing.

// SplitFlush splits a job, whose input is all of one memtable, into parts of about equal size.
func (t *Team) SplitFlush(job Job) []Job {
	return job.cutAt(job.Inputs.Memtables[0].Split(t.Size, t.MinPartSize), job.Keys.Hi)
}

// SplitEvenly splits a job over the whole ring into a part for each worker, of equal widths.
func (t *Team) SplitEvenly(job Job) []Job {
	var cuts [][]byte
	parts := min(t.Size, 256)
	for i := 1; i < parts; i++ {
		cuts = append(cuts, []byte{byte(i * 256 / parts)})
	}
	return job.cutAt(cuts, job.Keys.Hi)
}

// cutAt returns the parts of j between some keys, in ascending order, and then the part up to end.
func (j *Job) cutAt(cuts [][]byte, end []byte) (parts []Job) {
	part := *j
	for _, cut := range append(cuts, end) {
		part.Keys.Hi = cut
		parts = append(parts, part)
		part.Keys.Lo = cut
	}
	return parts
}

// SplitMerge splits the start of a job whose inputs are files. Each part has between half a file and a
// whole file of input, so the step needs no more disk for each worker than a step of one does. It returns
// nil if the job has too few rows for two parts, or if they are too unevenly spread over its tokens. A
// job with large values is not split either, since the indexes do not tell how much it will write.
func (t *Team) SplitMerge(job *Job) ([]Job, error) {
	if t.Size == 1 || job.largestStream() != sstable.RowStream || job.hasLargeValues() {
		return nil, nil
	}
	s := inputSizer{job: job}
	defer s.finder.Release()
	fileSize := t.Lead.output.Options.FileSize
	total := s.sizeUpTo(job.Keys.Hi)
	count := min(int64(t.Size), total/(fileSize/2))
	if count < 2 {
		return nil, s.err
	}
	partSize := min(total/count, fileSize)

	var cuts [][]byte
	var before int64 // the size up to the last cut
	for part := int64(1); part <= count; part++ {
		cut := job.Keys.Hi
		if part < count || total-before > fileSize {
			cut = s.cutReaching(part * partSize)
		}
		size := s.sizeUpTo(cut) - before
		if size < fileSize/4 || size > fileSize+fileSize/4 {
			break
		}
		cuts = append(cuts, cut)
		before += size
	}
	if len(cuts) < 2 || bytes.Compare(cuts[len(cuts)-1], job.mustPass) <= 0 || s.err != nil {
		return nil, s.err
	}
	return job.cutAt(cuts[:len(cuts)-1], cuts[len(cuts)-1]), nil
}

// inputSizer measures the start of a job's input in its files' indexes.
type inputSizer struct {
	job    *Job
	finder sstable.Finder
	err    error // the first
}

// sizeUpTo estimates how many bytes of rows the inputs have between the job's first key and end.
func (s *inputSizer) sizeUpTo(end []byte) (size int64) {
	keys := s.job.Keys.Intersect(row.Range{Hi: end})
	if keys.Empty() {
		return 0
	}
	for _, r := range s.job.Inputs.Runs {
		for _, sst := range r.Overlapping(keys) {
			n, err := s.finder.EstimateSize(sst.Reader, keys.Intersect(sst.Range))
			if s.err == nil {
				s.err = err
			}
			size += n
		}
	}
	return size
}

// cutReaching returns the first cut up to which the input has at least the given size, or the end of the
// job. A cut is the first three bytes of a token. It ends up in the manifest, where more would name a
// partition that may later be erased.
func (s *inputSizer) cutReaching(size int64) []byte {
	const cuts = 1 << 24
	keyOf := func(n int) []byte { return []byte{byte(n >> 16), byte(n >> 8), byte(n)} }
	n := sort.Search(cuts, func(n int) bool { return s.sizeUpTo(keyOf(n)) >= size })
	if n == cuts || bytes.Compare(keyOf(n), s.job.Keys.Hi) > 0 {
		return s.job.Keys.Hi
	}
	return keyOf(n)
}

func (j *Job) hasLargeValues() bool {
	for _, r := range j.Inputs.Runs {
		for _, sst := range r.Overlapping(j.Keys) {
			if sst.LargeValues.Used() {
				return true
			}
		}
	}
	return false
}
