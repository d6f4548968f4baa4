package compaction

import (
	"bytes"
	"errors"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

// errTiedOnReference ends a merge that keeps references, when only the values behind them can rank two
// versions of a cell. That takes equal timestamps, which is rare.
var errTiedOnReference = errors.New("versions of a large value have the same timestamp")

// valuePolicy is the sstable.ValuePolicy of one job. It decides which large values the output refers to, and
// which it copies.
type valuePolicy struct {
	job    *Job
	merged *row.Range // the keys that the output covers
	owners map[sstable.FileID]valueOwner
	// inUse has the files that will still be in a sorted run after the job. It is nil until it is needed.
	inUse map[sstable.FileID]bool
}

// valueOwner is a file that has some of the inputs' large values.
type valueOwner struct {
	file *version.File
	keep bool
}

func newValuePolicy(job *Job, merged *row.Range, options *sstable.LargeValueOptions) *valuePolicy {
	p := &valuePolicy{job: job, merged: merged, owners: map[sstable.FileID]valueOwner{}}
	for _, r := range job.Inputs.Runs {
		for _, sst := range r.Overlapping(job.Keys) {
			if sst.LargeValues.Used() {
				p.add(sst.File, options.SuitsValueFile(sst.Reader))
			}
			for valueFile := range sst.ValueFiles {
				p.add(valueFile, true)
			}
		}
	}
	return p
}

func (p *valuePolicy) add(f *version.File, suitable bool) {
	id := f.LargeValues.ID
	keep := (suitable || p.owners[id].keep) && !p.job.Evict[f.Number]
	p.owners[id] = valueOwner{file: f, keep: keep}
}

func (p *valuePolicy) file(id sstable.FileID) *version.File { return p.owners[id].file }

// Owner implements sstable.ValuePolicy.
func (p *valuePolicy) Owner(id sstable.FileID) (*sstable.Reader, bool) {
	owner, known := p.owners[id]
	if !known {
		return nil, false
	}
	return owner.file.Reader, owner.keep
}

// Hurried implements sstable.ValuePolicy.
func (p *valuePolicy) Hurried() bool { return p.job.Hurried != nil && p.job.Hurried() }

// Retired implements sstable.ValuePolicy.
func (p *valuePolicy) Retired(id sstable.FileID) bool {
	if p.inUse == nil {
		p.inUse = p.filesLeftInUse()
	}
	return !p.inUse[id]
}

func (p *valuePolicy) filesLeftInUse() map[sstable.FileID]bool {
	inUse := map[sstable.FileID]bool{}
	for _, r := range p.job.Others.Runs {
		for _, sst := range r.SSTs {
			inUse[sst.LargeValues.ID] = true
		}
	}
	for _, r := range p.job.Inputs.Runs {
		for _, sst := range r.SSTs {
			if bytes.Compare(sst.Lo, p.merged.Lo) < 0 || bytes.Compare(sst.Hi, p.merged.Hi) > 0 {
				inUse[sst.LargeValues.ID] = true
			}
		}
	}
	return inUse
}
