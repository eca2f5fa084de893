package schema

import (
	"bytes"

	"google.golang.org/protobuf/encoding/protowire"

	"livecube/cubing/calendar"
)

// valueIn returns what a message holds for a member, unless that is NULL.
func (p *place) valueIn(slots []slot) (*slot, bool) {
	if s := &slots[p.slot]; s.number == p.number {
		return s, true
	}
	return &absent, p.implicit
}

// absent is the zero value of every type. It is never changed.
var absent slot

func (r *Reader) readProto(s *step, v *slot) {
	switch {
	case r.err != nil:
		return
	case s.kind == wrapper:
		if r.descend(1) {
			if p, inner, ok := r.unwrap(s.typ, v); ok && s.inner != nil {
				r.readProto(s.inner[p.index], inner)
			}
			r.pop(s.layout)
			r.ascend()
		}
		return
	case s.kind < record && s.layout != nil:
		if len(s.outputs) > 0 {
			t, scalar := r.wellKnownScalar(s.typ, v)
			r.blame(s.outputs[0].field)
			r.setScalar(t, s.outputs, scalar)
		}
		return
	case s.kind < record:
		r.setScalar(s.typ, s.outputs, normal(s.typ, v.raw))
		return
	case len(s.outputs) > 0:
		start := len(r.text)
		r.writeProto(s.typ, v)
		r.setJSON(s, start)
	}
	if s.keys != nil {
		r.readProtoKeys(s, v)
	} else if s.wanted != nil {
		r.readProtoMembers(s, v)
	}
}

func (r *Reader) readProtoMembers(s *step, message *slot) {
	slots := r.scan(s.wanted, message)
	for i := range s.wanted.places {
		p := &s.wanted.places[i]
		inner := s.inner[p.index]
		if v, ok := p.valueIn(slots); ok && inner.onlyText >= 0 && v.bytes != nil && isText(v.bytes) {
			r.cells[inner.onlyText] = v.bytes
		} else if ok {
			r.readProto(inner, v)
		}
	}
	r.pop(s.wanted)
}

// readProtoKeys reads the keys that differ in case first, so that exact ones win.
func (r *Reader) readProtoKeys(s *step, v *slot) {
	inexact := false
	pass := func(matches func(a, b []byte) bool) {
		r.entries(s.typ, v, func(name []byte, value *slot) {
			for _, k := range s.keys {
				if matches(name, k.name) {
					inexact = inexact || !bytes.Equal(name, k.name)
					r.readProto(k.step, value)
				}
			}
		})
	}
	if pass(bytes.EqualFold); inexact {
		pass(bytes.Equal)
	}
}

// entries visits a map's values with their keys as text.
func (r *Reader) entries(t *typ, v *slot, visit func(name []byte, value *slot)) {
	entry := t.members[0].typ
	r.occurrences(v, func(_ protowire.Type, pair raw) {
		slots := r.scan(entry.layout, &slot{raw: pair})
		name := slots[0].bytes
		if key := entry.members[0].typ; key.kind != text {
			start := len(r.text)
			r.writeScalar(key, normal(key, slots[0].raw), Plain)
			name, r.text = append(r.key[:0], r.text[start:]...), r.text[:start]
		}
		visit(name, &slots[1])
		r.pop(entry.layout)
	})
}

// unwrap scans a wrapper, and returns the member that it stands for.
func (r *Reader) unwrap(t *typ, message *slot) (*place, *slot, bool) {
	slots := r.scan(t.layout, message)
	for i := range t.layout.places {
		if v, ok := t.layout.places[i].valueIn(slots); ok {
			return &t.layout.places[i], v, true
		}
	}
	return nil, nil, false
}

// normal turns the bits of an integer's encoding into those of its value.
func normal(t *typ, v raw) raw {
	switch narrow := t.encoding == varint32 || t.encoding == fixed32; {
	case t.encoding == zigzag:
		v.bits = uint64(unzigzag(v.bits))
	case narrow && t.kind == unsigned:
		v.bits = uint64(uint32(v.bits))
	case narrow:
		v.bits = uint64(int32(v.bits))
	}
	return v
}

// The seconds that a Timestamp may have: the years 1 to 9999.
const firstSecond, lastSecond = -62135596800, 253402300799

// wellKnownScalar reads a message that stands for a time or a decimal.
func (r *Reader) wellKnownScalar(t *typ, message *slot) (*typ, raw) {
	slots := r.scan(t.layout, message)
	r.pop(t.layout)
	part := func(i int) int64 { return int64(normal(t.members[i].typ, slots[i].raw).bits) }
	switch t.kind {
	case decimal:
		r.decimal = typ{kind: decimal, scale: int(part(2))}
		return &r.decimal, slots[0].raw
	case date:
		year, month, day := int(part(0)), int(part(1)), int(part(2))
		if year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > calendar.DaysInMonth(year, month) {
			r.refuse("year %d, month %d, day %d is not a whole date", year, month, day)
			return t, raw{}
		}
		return t, raw{bits: uint64(calendar.Days(year, month, day))}
	}
	seconds, nanos := part(0), part(1)
	if seconds < firstSecond || seconds > lastSecond || nanos < 0 || nanos >= 1e9 {
		r.refuse("%d seconds and %d nanos are not a valid Timestamp", seconds, nanos)
	}
	micros, _ := rescale(nanos, microsScale-9)
	return t, raw{bits: uint64(seconds*calendar.Second + micros)}
}

// writeProto appends a value to the reader's text, as JSON.
func (r *Reader) writeProto(t *typ, v *slot) {
	if t.kind < record && t.layout != nil {
		scalar, v := r.wellKnownScalar(t, v)
		r.writeJSONScalar(scalar, v)
		return
	} else if t.kind < record {
		r.writeJSONScalar(t, normal(t, v.raw))
		return
	}
	if !r.descend(len(t.members)) {
		return
	}
	defer r.ascend()
	if t.kind == wrapper {
		if p, inner, ok := r.unwrap(t, v); ok {
			r.writeProto(p.typ, inner)
		} else {
			r.text = append(r.text, "null"...)
		}
		r.pop(t.layout)
		return
	}
	r.open(t)
	switch t.kind {
	case array:
		r.writeElements(t.elem, v)
	case dictionary:
		r.entries(t, v, func(name []byte, value *slot) {
			r.separate()
			r.writeKey(name)
			r.writeProto(t.elem, value)
		})
	default:
		r.writeMembers(t.layout, v)
	}
	r.close(t)
}

func (r *Reader) writeMembers(l *layout, message *slot) {
	slots := r.scan(l, message)
	for i := range l.places {
		if v, ok := l.places[i].valueIn(slots); ok {
			r.separate()
			r.writeKey([]byte(l.places[i].name))
			r.writeProto(l.places[i].typ, v)
		}
	}
	r.pop(l)
}

// writeElements takes numbers whether they are packed or not.
func (r *Reader) writeElements(elem *typ, v *slot) {
	r.occurrences(v, func(wire protowire.Type, v raw) {
		if wire == wireTypes[elem.encoding] {
			r.separate()
			r.writeProto(elem, &slot{raw: v})
			return
		}
		for packed := v.bytes; len(packed) > 0 && r.spend(1); {
			v, packed = r.protoValue(wireTypes[elem.encoding], packed)
			r.separate()
			r.writeProto(elem, &slot{raw: v})
		}
	})
}
