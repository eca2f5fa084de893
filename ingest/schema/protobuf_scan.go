package schema

import (
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// denseNumbers is how many field numbers are looked up in a slice.
const denseNumbers = 512

// layout gives a slot to some members of a message. The members of a oneof share
// one, so that the last written wins.
type layout struct {
	dense  []place
	sparse map[int32]place
	places []place
	slots  int
}

type place struct {
	*member
	index int // among the message's members
	slot  int
	wire  protowire.Type
}

// slot is what a message holds for one member.
type slot struct {
	// raw is the last value written.
	raw
	// count is how often the member occurs. span runs from the first time on.
	count, number int32
	span          []byte
}

// note records an occurrence, which is at the start of span.
func (s *slot) note(number int32, span []byte, v raw) {
	if s.number != number {
		s.number, s.count, s.span = number, 0, span
	}
	s.raw = v
	s.count++
}

var wireTypes = [...]protowire.Type{
	varint: protowire.VarintType, varint32: protowire.VarintType, zigzag: protowire.VarintType,
	fixed32: protowire.Fixed32Type, fixed64: protowire.Fixed64Type, prefixed: protowire.BytesType, group: protowire.StartGroupType,
}

func newLayout(members []*member, wanted func(index int) bool) *layout {
	l := &layout{sparse: map[int32]place{}}
	oneofs := map[int]int{}
	for i, m := range members {
		if _, placed := oneofs[m.oneof]; m.oneof > 0 && !placed && wanted(i) {
			oneofs[m.oneof], l.slots = l.slots, l.slots+1
		}
	}
	for i, m := range members {
		slot, shared := oneofs[m.oneof]
		if !shared && !wanted(i) {
			continue
		} else if !shared {
			slot, l.slots = l.slots, l.slots+1
		}
		p := place{member: m, index: i, slot: slot, wire: wireTypes[m.encoding]}
		if wanted(i) {
			l.places = append(l.places, p)
		}
		if m.number >= denseNumbers {
			l.sparse[m.number] = p
			continue
		}
		l.dense = append(l.dense, make([]place, max(0, int(m.number)+1-len(l.dense)))...)
		l.dense[m.number] = p
	}
	return l
}

// scan finds the members of a message, and pushes their slots. They keep their
// values if the stack moves, and the caller pops them.
func (r *Reader) scan(l *layout, message *slot) []slot {
	base := len(r.slots)
	r.slots = slices.Grow(r.slots, l.slots)[:base+l.slots]
	slots := r.slots[base:]
	clear(slots)
	data := message.bytes
	if message.count > 1 {
		data = r.merged(message)
	}
	r.spend(1 + len(data)/bytesPerWork)
	var far place
	for len(data) > 0 {
		if len(data) > 1 && data[0]&0x87 == byte(protowire.BytesType) && data[1] < 0x80 && int(data[0]>>3) < len(l.dense) {
			// The usual field has a byte for its tag and one for its length.
			p, end := &l.dense[data[0]>>3], 2+int(data[1])
			if p.wire == protowire.BytesType && end <= len(data) {
				slots[p.slot].note(int32(data[0]>>3), data, raw{bytes: data[2:end]})
				data = data[end:]
				continue
			}
		}
		number, wire, v, rest := r.protoField(data)
		p := &far
		if int(number) < len(l.dense) {
			p = &l.dense[number]
		} else if far.member = nil; number >= denseNumbers {
			far = l.sparse[number]
		}
		if p.member != nil {
			if wire != p.wire && (p.kind != array || wire != protowire.BytesType) {
				r.fail(fmt.Errorf("the field %s is not written as its type is", p.name))
				break
			}
			slots[p.slot].note(number, data, v)
		}
		data = rest
	}
	return slots
}

// bytesPerWork makes the scans of nested and repeated fields count as work.
const bytesPerWork = 8

func (r *Reader) pop(l *layout) { r.slots = r.slots[:len(r.slots)-l.slots] }

// merged joins the occurrences of a message, which is how Protobuf merges them.
func (r *Reader) merged(s *slot) (data []byte) {
	r.occurrences(s, func(_ protowire.Type, v raw) { data = append(data, v.bytes...) })
	return data
}

func (r *Reader) occurrences(s *slot, visit func(protowire.Type, raw)) {
	for data, left := s.span, s.count; left > 0 && r.spend(1); {
		number, wire, v, rest := r.protoField(data)
		if data = rest; number == s.number {
			visit(wire, v)
			left--
		}
	}
}

var errTag = errors.New("a field's tag is not valid")

// protoField reads a tag and its value. After a failure, the number is 0.
func (r *Reader) protoField(data []byte) (number int32, wire protowire.Type, v raw, rest []byte) {
	tag, data := r.varint(data)
	if tag>>3-1 >= uint64(protowire.MaxValidNumber) {
		return 0, 0, v, r.fail(errTag)
	}
	number, wire = int32(tag>>3), protowire.Type(tag&7)
	if wire == protowire.StartGroupType {
		v.bytes, data = r.protoGroup(number, data)
	} else {
		v, data = r.protoValue(wire, data)
	}
	if r.err != nil {
		return 0, 0, raw{}, nil
	}
	return number, wire, v, data
}

func (r *Reader) protoValue(wire protowire.Type, data []byte) (v raw, rest []byte) {
	switch wire {
	case protowire.VarintType:
		v.bits, data = r.varint(data)
	case protowire.BytesType:
		var length uint64
		length, data = r.varint(data)
		v.bytes, data = r.take(data, length)
	case protowire.Fixed32Type:
		v.bits, data = r.littleEndian(data, 4)
	case protowire.Fixed64Type:
		v.bits, data = r.littleEndian(data, 8)
	default:
		data = r.fail(errTag)
	}
	return v, data
}

func (r *Reader) protoGroup(number int32, data []byte) (fields, rest []byte) {
	if !r.descend(1) {
		return nil, nil
	}
	defer r.ascend()
	for rest = data; r.spend(1); {
		if tag, after := r.varint(rest); tag == protowire.EncodeTag(protowire.Number(number), protowire.EndGroupType) {
			return data[:len(data)-len(rest)], after
		}
		_, _, _, rest = r.protoField(rest)
	}
	return nil, nil
}
