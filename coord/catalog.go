// Package coord keeps the catalog: the Raft-replicated record of tables,
// historical segments, offsets, owners and id dictionaries.
//
// The state machine (State) has no I/O and no clock. Raft runs it.
package coord

import (
	"time"

	"livecube/cubing/cuboid"
	"livecube/cubing/model"
	"livecube/cubing/vector"
)

// Catalog is one immutable version of the catalog. A command replaces the parts
// that it changes and shares the rest, so pointers tell what has changed.
type Catalog struct {
	// Version is the Raft index of the last command applied.
	Version uint64 `json:"version"`
	// Cluster is the random name under which all objects lie.
	Cluster string `json:"cluster"`
	// LastID is the last id given to a table or a dictionary. None is reused.
	LastID uint64 `json:"last_id"`
	// Epochs has each node's present epoch, which every start of it raises.
	Epochs       map[string]uint64      `json:"epochs"`
	Tables       map[string]*Table      `json:"tables"`
	Dictionaries map[string]*Dictionary `json:"dictionaries"`
}

// Table is a cube and its history.
type Table struct {
	ID   uint64 `json:"id"`
	Name string `json:"name"`
	// Definition is the cube file, and Zone its zone, frozen at creation.
	Definition   string    `json:"definition"`
	Zone         string    `json:"zone"`
	Created      time.Time `json:"created"`
	Dictionaries []string  `json:"dictionaries,omitempty"`

	// Topics has every incarnation of the source's topics, oldest first, with how
	// far Segments and Rejects cover it. None is ever removed.
	Topics []Topic `json:"topics,omitempty"`
	// Paused and Gaps are what operators have decided about the source.
	Paused   bool       `json:"paused,omitempty"`
	Gaps     []Gap      `json:"gaps,omitempty"`
	Segments []*Segment `json:"segments,omitempty"`
	Rejects  []File     `json:"rejects,omitempty"`
	// Commits has the ids of the latest commits, so that a repeat does nothing.
	Commits []string `json:"commits,omitempty"`
}

// Segment is a historical segment: some events, held in full by its detail
// files together and again by each cuboid file.
type Segment struct {
	ID      string `json:"id"`
	Detail  []File `json:"detail"`
	Cuboids []File `json:"cuboids,omitempty"`
}

// File is a Parquet object.
type File struct {
	Object string `json:"object"`
	Bytes  int64  `json:"bytes"`
	// Checksum covers the file's footer, which has the checksums of the rest.
	Checksum uint64 `json:"checksum"`
	Rows     int    `json:"rows"`
	// Memory is the size of the columns when decoded.
	Memory int64        `json:"memory,omitempty"`
	Times  cuboid.Span  `json:"times,omitzero"`
	Shape  *model.Shape `json:"shape,omitempty"`
}

// Dictionary is an id dictionary. Codes run from 1, through Parts and then Tail.
type Dictionary struct {
	ID uint64 `json:"id"`
	// Kind is Text, or Int8 for integers of any width.
	Kind vector.Kind `json:"kind"`
	// Len is the next free code.
	Len   int       `json:"len"`
	Parts []File    `json:"parts,omitempty"`
	Tail  []IDBatch `json:"tail,omitempty"`
}

// Archived returns the first code that is not in a part.
func (d *Dictionary) Archived() int {
	next := 1
	for _, part := range d.Parts {
		next += part.Rows
	}
	return next
}

// IDBatch is the values of Count codes from From on, as vector.Packed encodes them.
type IDBatch struct {
	From   int    `json:"from"`
	Count  int    `json:"count"`
	Values []byte `json:"values,omitempty"`
}

// objects lists the objects of some segments and other files.
func objects(segments []*Segment, files ...File) []string {
	var names []string
	add := func(files []File) {
		for _, file := range files {
			names = append(names, file.Object)
		}
	}
	for _, segment := range segments {
		add(segment.Detail)
		add(segment.Cuboids)
	}
	add(files)
	return names
}
