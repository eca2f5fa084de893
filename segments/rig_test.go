package segments

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"testing"
	"time"

	"livecube/coord"
	"livecube/cubing/calendar"
	"livecube/cubing/cuboid"
	"livecube/cubing/model"
	"livecube/cubing/vector"
	"livecube/internal/memory"
	"livecube/segments/layout"
)

const salesFile = `
cube: sales
time: ts
columns: {ts: timestamptz, user_id: text, amt: bigint}
measures: [sum(amt), count(distinct user_id)]
cuboids: [{grain: day}]
`

// sale is an event, or if bad a record that is rejected. Its amount identifies it.
type sale struct {
	day    string
	user   string
	amount int64
	bad    bool
}

func salesOf(day string, amounts ...int64) []sale {
	var sales []sale
	for _, amount := range amounts {
		sales = append(sales, sale{day: day, user: fmt.Sprint("u", amount), amount: amount})
	}
	return sales
}

// rig is a store in a world, with one table. No work is done in the background.
type rig struct {
	*process
	t       *testing.T
	options Options
	file    string
	store   *Store
	table   *Table
}

func newRig(t *testing.T, w *world, file string, options Options) *rig {
	options.Dir, options.Log = "/", slog.New(slog.DiscardHandler)
	if options.Budget == nil {
		options.Budget = memory.NewBudget(1 << 30)
	}
	r := &rig{process: &process{world: w}, t: t, options: options, file: file}
	r.must(r.open())
	t.Cleanup(r.shutDown)
	r.must(r.define())
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) open() (err error) {
	r.process, r.table = r.start(), nil
	r.options.Catalog, r.options.Objects, r.options.FS = r.process, r.process, r.fs()
	if r.store, err = Open(context.Background(), r.options); err == nil {
		r.store.cleaner.stop()
		r.findTable()
	}
	return err
}

func (r *rig) findTable() {
	if r.table, _ = r.store.Table("sales"); r.table != nil {
		r.table.headJob.stop()
		r.table.historyJob.stop()
	}
}

// define creates the table if need be, and starts two partitions.
func (r *rig) define() error {
	_, _, err := r.store.Define(context.Background(), "sales", []byte(r.file), calendar.UTC, false)
	if r.findTable(); err != nil {
		return err
	}
	return r.table.StartPartitions(context.Background(), "topic", "id", map[int32]int64{0: 0, 1: 0})
}

// shutDown kills the process, and checks that it gives all of its memory back.
func (r *rig) shutDown() {
	r.die()
	if r.store != nil {
		_ = r.store.Crash() // it may report an injected failure
		r.store = nil
	}
	if budget := r.options.Budget; budget.Heads.Used() != 0 || budget.IDs.Used() != 0 {
		r.t.Errorf("%d bytes of heads and %d of ids have leaked", budget.Heads.Used(), budget.IDs.Used())
	}
}

func (r *rig) restart() {
	r.shutDown()
	r.must(r.open())
}

func (r *rig) encode(sales []sale) (*Chunk, coord.Counts, error) {
	times, users, amounts := vector.New(vector.Timestamptz.Type(), 0), vector.New(vector.Text.Type(), 0), vector.New(vector.Int8.Type(), 0)
	var rejects []Reject
	for _, s := range sales {
		if s.bad {
			rejects = append(rejects, Reject{Partition: NoPartition, Offset: s.amount, Reason: "bad", Payload: []byte(s.user)})
			continue
		}
		day, err := time.Parse(time.DateOnly, s.day)
		r.must(err)
		times.AppendInt(day.UnixMicro())
		users.AppendString(s.user)
		amounts.AppendInt(s.amount)
	}
	chunk, err := r.table.Encode(context.Background(), &vector.Batch{Len: times.Len, Cols: []*vector.Vector{times, users, amounts}}, rejects)
	return chunk, coord.Counts{Accepted: int64(times.Len), Rejected: int64(len(rejects))}, err
}

func (r *rig) position(partition int32) coord.Position {
	return r.table.Positions("topic").Partitions[partition]
}

// stream appends sales as the next records of a partition.
func (r *rig) stream(partition int32, sales []sale) error {
	chunk, counts, err := r.encode(sales)
	if err != nil {
		return err
	}
	from := r.position(partition).Offset
	return r.table.Append(context.Background(), chunk, []coord.Range{{Partition: partition, From: from, To: from + int64(len(sales)), Counts: counts}})
}

func (r *rig) upload(key string, sales []sale) (coord.Counts, error) {
	upload := r.table.NewUpload()
	defer upload.Abort()
	for some := range slices.Chunk(sales, 8+len(sales)/4) {
		chunk, _, err := r.encode(some)
		if err == nil {
			err = upload.Add(context.Background(), chunk)
		}
		if err != nil {
			return coord.Counts{}, err
		}
	}
	return upload.Commit(context.Background(), key)
}

// clean runs the cleaner, but does not wait long for readers.
func (r *rig) clean(patience time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return r.store.cleaner.clean(ctx)
}

// checkNoStrays requires that, after a clean-up, all that is stored is in use.
func (r *rig) checkNoStrays() {
	r.t.Helper()
	r.must(r.clean(time.Minute))
	catalog := r.Catalog()
	files := slices.Clone(catalog.Tables["sales"].Rejects)
	for _, segment := range catalog.Tables["sales"].Segments {
		files = slices.Concat(files, segment.Detail, segment.Cuboids)
	}
	for _, d := range catalog.Dictionaries {
		files = append(files, d.Parts...)
	}
	objects := maps.Clone(r.objects)
	for _, file := range files {
		delete(objects, file.Object)
	}
	if len(objects)+len(r.state.Pending)+len(r.state.Retired) > 0 || len(files) != len(r.objects) {
		r.t.Fatalf("%d files are listed and %d stored; stray: %v; pending: %v; retired: %v",
			len(files), len(r.objects), slices.Collect(maps.Keys(objects)), r.state.Pending, r.state.Retired)
	}
	for id := range catalog.LastID + 1 {
		pieces, err := r.store.sealed.Pieces(r.table.schema, id)
		if r.must(err); len(pieces) > 0 {
			r.t.Fatalf("table %d has %d stray sealed segments", id, len(pieces))
		}
	}
}

// read returns all that a snapshot holds, by amount. It fails the test if
// anything is there twice, or if a cuboid differs from its detail.
func (r *rig) read(snapshot *Snapshot) (map[int64]sale, error) {
	view, held := snapshot.Views[0], map[int64]sale{}
	cube := view.Table.Cube()
	add := func(s sale) {
		if _, twice := held[s.amount]; twice {
			r.t.Fatalf("%v is there twice", s)
		}
		held[s.amount] = s
	}
	for _, segment := range view.Segments() {
		want := summary{users: map[string]bool{}}
		for _, table := range segment.Detail {
			c, err := columnsOf(table, cube.Columns[0].ID, cube.Columns[1].ID, cube.Columns[2].ID)
			if err != nil {
				return nil, err
			}
			for i := range table.Rows {
				add(sale{day: time.UnixMicro(c[0].Int(i)).UTC().Format(time.DateOnly), user: c[1].Str(i), amount: c[2].Int(i)})
				want.rows, want.amount, want.users[c[1].Str(i)] = want.rows+1, want.amount+c[2].Int(i), true
			}
		}
		for _, table := range segment.Cuboids {
			got, err := summarise(cube, table)
			if err != nil {
				return nil, err
			}
			if got.rows != want.rows || got.amount != want.amount || !maps.Equal(got.users, want.users) {
				r.t.Fatalf("a cuboid has %v, and its detail %v", got, want)
			}
		}
	}
	for _, table := range view.Rejects() {
		c, err := columnsOf(table, layout.RejectOffset, layout.RejectPayload)
		if err != nil {
			return nil, err
		}
		for i := range table.Rows {
			add(sale{amount: c[0].Int(i), user: c[1].Str(i), bad: true})
		}
	}
	return held, nil
}

func (r *rig) readNow() (map[int64]sale, error) {
	snapshot, err := r.store.Snapshot(r.table)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	return r.read(snapshot)
}

// total returns the sum of the amounts that were not rejected.
func (r *rig) total() (sum int64) {
	r.t.Helper()
	held, err := r.readNow()
	r.must(err)
	for amount, s := range held {
		if !s.bad {
			sum += amount
		}
	}
	return sum
}

func (r *rig) wantTotal(want int64) {
	r.t.Helper()
	if got := r.total(); got != want {
		r.t.Fatalf("the total is %d, not %d", got, want)
	}
}

type summary struct {
	rows, amount int64
	users        map[string]bool
}

func summarise(cube *model.Cube, table *cuboid.Table) (summary, error) {
	ids := map[string]model.FieldID{}
	for _, state := range cube.States {
		ids[state.Name] = state.ID
	}
	sum := summary{users: map[string]bool{}}
	c, err := columnsOf(table, ids["count(*)"], ids["sum(amt)"], ids["count(DISTINCT user_id)"])
	for i := 0; err == nil && i < table.Rows; i++ {
		sum.rows, sum.amount = sum.rows+c[0].Int(i), sum.amount+c[1].Int(i)
		for users, j := c[2].Members(i), 0; j < users.Len; j++ {
			sum.users[users.Str(j)] = true
		}
	}
	return sum, err
}

func columnsOf(table *cuboid.Table, ids ...model.FieldID) ([]*vector.Vector, error) {
	columns := make([]*vector.Vector, len(ids))
	for i, id := range ids {
		packed, err := table.Columns.Column(context.Background(), id)
		if err != nil {
			return nil, err
		}
		columns[i] = packed.Unpack()
	}
	return columns, nil
}
