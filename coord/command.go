package coord

import (
	"time"

	"livecube/cubing/vector"
)

// Command is one entry of the Raft log. Exactly one of its pointers is set.
// Time and random names travel in it, since the state machine has neither.
type Command struct {
	Time time.Time `json:"time"`
	// Node and Epoch name the writer. A command from an earlier epoch is refused.
	Node  string `json:"node"`
	Epoch uint64 `json:"epoch"`

	Join            *Join            `json:"join,omitempty"`
	CreateTable     *CreateTable     `json:"create_table,omitempty"`
	DropTable       *TableRef        `json:"drop_table,omitempty"`
	StartPartitions *StartPartitions `json:"start_partitions,omitempty"`
	Pause           *Pause           `json:"pause,omitempty"`
	Skip            *Skip            `json:"skip,omitempty"`
	Commit          *Commit          `json:"commit,omitempty"`
	AppendIDs       *AppendIDs       `json:"append_ids,omitempty"`
	ArchiveIDs      *ArchiveIDs      `json:"archive_ids,omitempty"`
	// Register announces objects before they are uploaded. Abandon retires those
	// that were not committed after all. Forget drops retired ones, once deleted.
	Register *Objects `json:"register,omitempty"`
	Abandon  *Objects `json:"abandon,omitempty"`
	Forget   *Objects `json:"forget,omitempty"`
}

// Join starts a node's next epoch, and retires what it left half done.
type Join struct {
	// Cluster names the cluster if it has no name yet.
	Cluster string `json:"cluster"`
}

// TableRef names a table, and not a later one with the same name.
type TableRef struct {
	Name string `json:"name"`
	ID   uint64 `json:"id"`
}

// CreateTable adds a table, and those of its id dictionaries that are new.
type CreateTable struct {
	Name         string                 `json:"name"`
	Definition   string                 `json:"definition"`
	Zone         string                 `json:"zone"`
	Dictionaries map[string]vector.Kind `json:"dictionaries,omitempty"`
}

// StartPartitions records where partitions that have no position yet start.
type StartPartitions struct {
	Table   TableRef        `json:"table"`
	Topic   string          `json:"topic"`
	TopicID string          `json:"topic_id"`
	Offsets map[int32]int64 `json:"offsets"`
}

// Pause pauses a table's source, or ends the pause.
type Pause struct {
	Table  TableRef `json:"table"`
	Paused bool     `json:"paused"`
}

// Skip ends a topic's incarnation and puts gaps on record. The next incarnation
// goes on after the gaps, or, if Restart is set, has no partitions yet.
type Skip struct {
	Table       TableRef `json:"table"`
	Topic       string   `json:"topic"`
	Incarnation int32    `json:"incarnation"`
	// Held is how far each partition has been read. History must be there too.
	Held    map[int32]int64 `json:"held"`
	Gaps    []Gap           `json:"gaps"`
	Restart bool            `json:"restart,omitempty"`
}

// Commit changes a table's history in one step: a compaction, an upload or a merge.
type Commit struct {
	ID    string   `json:"id"`
	Table TableRef `json:"table"`
	// Ranges are the offsets that the new files cover.
	Ranges   []Range    `json:"ranges,omitempty"`
	Segments []*Segment `json:"segments,omitempty"`
	Rejects  []File     `json:"rejects,omitempty"`
	// The inputs of a rewrite, by segment id and by object. Their files are
	// retired, but for those that the new segments keep.
	OldSegments []string `json:"old_segments,omitempty"`
	OldRejects  []string `json:"old_rejects,omitempty"`
	// Receipts has the reply to each upload, by idempotency key.
	Receipts map[string]Counts `json:"receipts,omitempty"`
}

// AppendIDs adds values to a dictionary if Batch.From is still its length.
type AppendIDs struct {
	Name  string  `json:"name"`
	ID    uint64  `json:"id"`
	Batch IDBatch `json:"batch"`
}

// ArchiveIDs moves codes out of the log: Part holds those from From on, and
// replaces the parts and batches that did.
type ArchiveIDs struct {
	Name string `json:"name"`
	ID   uint64 `json:"id"`
	From int    `json:"from"`
	Part File   `json:"part"`
}

// Objects lists objects by name.
type Objects struct {
	Names []string `json:"names"`
}
