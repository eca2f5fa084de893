package history

import "livecube/coord"

// Catalog is what storage needs of coord.Raft, which documents the methods.
type Catalog interface {
	Catalog() *coord.Catalog
	Epoch() uint64
	Apply(coord.Command) error
	Problem() error
	Receipt(table uint64, key string) (coord.Counts, bool)
	Retired() []string
	Snapshot() error
}
