package read

import "bytes"

// With Query.StaticOnly, a Scanner walks the static rows beside the regular ones, to find the partitions
// that have only the first.

// nextStaticOnlyPartition looks for a partition that has only a static row and comes before the
// next regular row. If there is one, it makes that the current batch and reports true.
func (s *Scanner) nextStaticOnlyPartition() (bool, error) {
	for {
		if err := s.statics.peek(s.ctx, s.now); err != nil || s.statics.done {
			return false, err
		}
		partition := s.statics.partition()
		if !s.rows.done {
			order := bytes.Compare(partition, s.rows.partition())
			comesLater := (order > 0) != s.query.Reverse
			if order == 0 || comesLater {
				return false, nil
			}
		}
		s.statics.take(1, s.now)
		if !bytes.Equal(partition, s.Partition) {
			return true, s.takeStaticOnly(partition)
		}
	}
}

// takeStaticOnly makes a partition that has only a static row the current batch. It counts as one row.
func (s *Scanner) takeStaticOnly(partition []byte) error {
	err := s.enterPartition(partition)
	kept := true
	if err == nil && len(s.query.Where) > 0 {
		kept, err = s.filter.keepsStaticOnly(partition, s.Static)
	}
	s.Batch = nil
	s.From = 0
	s.To = 0
	if kept {
		s.To = 1
		s.Taken = 1
		s.remaining--
	}
	return err
}
