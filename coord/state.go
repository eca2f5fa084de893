package coord

import (
	"maps"
	"slices"
	"time"

	"livecube/internal/fault"
)

// ReceiptLife is how long an idempotency key is honoured.
const ReceiptLife = 24 * time.Hour

// State is the catalog's state machine. A refused command changes nothing.
type State struct {
	Catalog *Catalog `json:"catalog"`

	// The rest is of no use to queries, so it is changed in place.

	// Pending has the node that registered each object not yet committed.
	Pending map[string]string `json:"pending"`
	// Retired has the objects that may be deleted once no reader needs them.
	Retired map[string]bool `json:"retired"`
	// Receipts is oldest first, and receipts indexes it.
	Receipts []Receipt `json:"receipts"`
	receipts map[receiptKey]Receipt
}

// Receipt is the reply to an upload that had an idempotency key.
type Receipt struct {
	Table  uint64    `json:"table"`
	Key    string    `json:"key"`
	Time   time.Time `json:"time"`
	Counts Counts    `json:"counts"`
}

type receiptKey struct {
	table uint64
	key   string
}

// NewState returns the state before any command.
func NewState() *State {
	return &State{
		Catalog:  &Catalog{},
		Pending:  map[string]string{},
		Retired:  map[string]bool{},
		receipts: map[receiptKey]Receipt{},
	}
}

// Apply runs the command at a Raft index.
func (s *State) Apply(index uint64, c *Command) error {
	if c.Join == nil && c.Epoch != s.Catalog.Epochs[c.Node] {
		return conflict("node %s has been started again since this work began", c.Node)
	}
	s.expireReceipts(c.Time)
	next := *s.Catalog
	next.Version = index
	var err error
	switch {
	case c.Join != nil:
		s.join(&next, c)
	case c.CreateTable != nil:
		err = next.createTable(c.CreateTable, c.Time)
	case c.DropTable != nil:
		err = s.dropTable(&next, *c.DropTable)
	case c.StartPartitions != nil:
		err = next.startPartitions(c.StartPartitions, c.Node)
	case c.Pause != nil:
		err = next.pause(c.Pause)
	case c.Skip != nil:
		err = next.skip(c.Skip, c.Time)
	case c.Commit != nil:
		err = s.commit(&next, c)
	case c.AppendIDs != nil:
		err = next.appendIDs(c.AppendIDs)
	case c.ArchiveIDs != nil:
		err = s.archiveIDs(&next, c.ArchiveIDs)
	case c.Register != nil:
		for _, name := range c.Register.Names {
			s.Pending[name] = c.Node
		}
	case c.Abandon != nil:
		s.abandon(c.Abandon.Names)
	case c.Forget != nil:
		for _, name := range c.Forget.Names {
			delete(s.Retired, name)
		}
	default:
		err = errUnknownCommand
	}
	if err == nil {
		s.Catalog = &next
	}
	return err
}

var errUnknownCommand = fault.New(fault.Corrupt, "the catalog's log has a command that this version of livecube does not know")

func conflict(format string, args ...any) error { return fault.New(fault.Conflict, format, args...) }

// with returns a copy of m in which key has value.
func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	changed := make(map[K]V, len(m)+1)
	maps.Copy(changed, m)
	changed[key] = value
	return changed
}

func (s *State) join(next *Catalog, c *Command) {
	if next.Cluster == "" {
		next.Cluster = c.Join.Cluster
	}
	next.Epochs = with(next.Epochs, c.Node, next.Epochs[c.Node]+1)
	for name, node := range s.Pending {
		if node == c.Node {
			s.abandon([]string{name})
		}
	}
}

func (s *State) abandon(names []string) {
	for _, name := range names {
		if _, pending := s.Pending[name]; pending {
			delete(s.Pending, name)
			s.Retired[name] = true
		}
	}
}

// replace commits the objects in added and retires those in removed, but for
// those in both. It is the last step of a command that can fail.
func (s *State) replace(removed, added []string) error {
	leaving := make(map[string]bool, len(removed))
	for _, name := range removed {
		leaving[name] = true
	}
	for _, name := range added {
		if _, pending := s.Pending[name]; !pending && !leaving[name] {
			return conflict("object %s is not registered", name)
		}
	}
	for _, name := range added {
		delete(s.Pending, name)
		delete(leaving, name)
	}
	maps.Copy(s.Retired, leaving)
	return nil
}

// Receipt returns the reply to the upload that had an idempotency key.
func (s *State) Receipt(table uint64, key string, now time.Time) (Counts, bool) {
	receipt, ok := s.receipts[receiptKey{table, key}]
	return receipt.Counts, ok && now.Sub(receipt.Time) <= ReceiptLife
}

func (s *State) expireReceipts(now time.Time) {
	for len(s.Receipts) > 0 && now.Sub(s.Receipts[0].Time) > ReceiptLife {
		delete(s.receipts, receiptKey{s.Receipts[0].Table, s.Receipts[0].Key})
		s.Receipts = s.Receipts[1:]
	}
}

// clone returns a copy that later commands do not change.
func (s *State) clone() *State {
	return &State{Catalog: s.Catalog, Pending: maps.Clone(s.Pending), Retired: maps.Clone(s.Retired), Receipts: slices.Clip(s.Receipts)}
}
