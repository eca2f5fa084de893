package segments

import (
	"cmp"
	"context"
	"slices"
	"time"

	"livecube/coord"
)

// rejectAges is into how many spans the retention of rejects is cut. Files are
// merged only within one, so a reject outstays its time by no more than that.
const rejectAges = 8

// expireRejects drops the files of rejects that the cube's retention has no
// room or time for. The caller holds historyWork.
func (t *Table) expireRejects(now time.Time) error {
	entry, err := t.entry()
	if err != nil {
		return err
	}
	newestFirst := slices.Clone(entry.Rejects)
	slices.SortStableFunc(newestFirst, func(a, b coord.File) int { return cmp.Compare(b.Times.Last, a.Times.Last) })
	retention := t.Cube().Retention
	var expired []string
	for _, file := range newestFirst {
		if retention.RejectBytes -= file.Bytes; retention.RejectBytes < 0 || now.Sub(time.UnixMicro(file.Times.Last)) > retention.Rejects {
			expired = append(expired, file.Object)
		}
	}
	if len(expired) == 0 {
		return nil
	}
	w := t.newWriter()
	w.next.OldRejects = expired
	return w.commit()
}

// mergeRejects joins small files of rejects of like age, once there are many.
func (t *Table) mergeRejects(ctx context.Context, files []coord.File) error {
	retention := t.Cube().Retention
	byAge := map[int64][]coord.File{}
	for _, file := range files {
		if file.Memory <= t.store.buildBytes()/64 && file.Bytes <= retention.RejectBytes/64 {
			age := file.Times.Last / (retention.Rejects / rejectAges).Microseconds()
			byAge[age] = append(byAge[age], file)
		}
	}
	w := t.newWriter()
	defer w.abandon()
	for _, small := range byAge {
		if len(small) < 2*mergeFanIn {
			continue
		}
		for _, file := range small {
			w.next.OldRejects = append(w.next.OldRejects, file.Object)
		}
		if err := w.writeRejects(ctx, t.store.history.Tables(t.schema, small)); err != nil {
			return err
		}
	}
	if len(w.next.OldRejects) == 0 {
		return nil
	}
	return w.commit()
}
