package schema

import (
	"bytes"
	"errors"
	"fmt"
)

// Each function here reads from the start of data, and returns the rest.

func (r *Reader) readAvro(s *step, data []byte) []byte {
	if s.kind == union && s.inner != nil {
		branch, data := r.avroBranch(s.typ, data)
		if r.err != nil {
			return nil
		}
		return r.readAvro(s.inner[branch], data)
	}
	if s.kind < record {
		v, rest := r.avroScalar(s.typ, data)
		if r.err == nil {
			r.setScalar(s.typ, s.outputs, v)
		}
		return rest
	}
	if len(s.outputs) > 0 && r.err == nil {
		start := len(r.text)
		rest := r.writeAvro(s.typ, data)
		if r.setJSON(s, start); s.inner == nil && s.keys == nil {
			return rest
		}
	}
	switch {
	case s.keys != nil:
		return r.readAvroKeys(s, data)
	case s.inner == nil:
		return r.skipAvro(s.typ, data)
	}
	for _, inner := range s.inner {
		if end := shortEnd(data); inner.onlyText >= 0 && end > 0 && isText(data[1:end]) {
			r.cells[inner.onlyText], data = data[1:end], data[end:]
		} else {
			data = r.readAvro(inner, data)
		}
	}
	return data
}

// readAvroKeys reads the keys that differ in case first, so that exact ones win.
func (r *Reader) readAvroKeys(s *step, data []byte) []byte {
	inexact := false
	pass := func(matches func(a, b []byte) bool) []byte {
		return r.avroBlocks(data, func(data []byte) []byte {
			name, data := r.avroBytes(data)
			for _, k := range s.keys {
				if matches(name, k.name) {
					inexact = inexact || !bytes.Equal(name, k.name)
					r.readAvro(k.step, data)
				}
			}
			return r.skipAvro(s.elem, data)
		})
	}
	rest := pass(bytes.EqualFold)
	if inexact {
		pass(bytes.Equal)
	}
	return rest
}

func (r *Reader) avroScalar(t *typ, data []byte) (v raw, rest []byte) {
	switch t.encoding {
	case prefixed:
		v.bytes, data = r.avroBytes(data)
	case zigzag:
		v.bits, data = r.varint(data)
		if v.bits = uint64(unzigzag(v.bits)); t.kind == enum && v.bits >= uint64(len(t.symbols)) {
			r.fail(fmt.Errorf("an enum has no symbol %d", int64(v.bits)))
		}
	case oneByte:
		if v.bits, data = r.littleEndian(data, 1); v.bits > 1 {
			r.fail(errors.New("a boolean is neither 0 nor 1"))
		}
	case fixed32:
		v.bits, data = r.littleEndian(data, 4)
	case fixed64:
		v.bits, data = r.littleEndian(data, 8)
	default:
		v.bytes, data = r.take(data, uint64(t.size))
	}
	return v, data
}

// shortEnd returns the end of bytes whose length takes one byte, or else 0.
func shortEnd(data []byte) int {
	if len(data) > 0 && data[0]&0x81 == 0 && int(data[0]>>1) < len(data) {
		return 1 + int(data[0]>>1)
	}
	return 0
}

func (r *Reader) avroBytes(data []byte) (taken, rest []byte) {
	if end := shortEnd(data); end > 0 {
		return data[1:end], data[end:]
	}
	n, data := r.varint(data)
	return r.take(data, uint64(unzigzag(n)))
}

func (r *Reader) avroBranch(t *typ, data []byte) (int, []byte) {
	n, data := r.varint(data)
	if branch := unzigzag(n); uint64(branch) >= uint64(len(t.members)) {
		return 0, r.fail(fmt.Errorf("a union has no branch %d", branch))
	}
	return int(n >> 1), data
}

// avroBlocks reads each element of an array, or entry of a map, with read.
func (r *Reader) avroBlocks(data []byte, read func([]byte) []byte) []byte {
	if !r.descend(1) {
		return nil
	}
	defer r.ascend()
	for {
		var n uint64
		if n, data = r.varint(data); n == 0 {
			return data
		}
		count := unzigzag(n)
		if count < 0 { // the block's size follows
			count = -count
			_, data = r.varint(data)
		}
		for i := uint64(0); i < uint64(count) && r.spend(1); i++ {
			data = read(data)
		}
		if r.err != nil {
			return nil
		}
	}
}

// skipAvro checks a value as it passes it, but not its text's encoding.
func (r *Reader) skipAvro(t *typ, data []byte) []byte {
	switch t.kind {
	case union:
		branch, data := r.avroBranch(t, data)
		if r.err != nil {
			return nil
		}
		return r.skipAvro(t.members[branch].typ, data)
	case array, dictionary:
		return r.avroBlocks(data, func(data []byte) []byte {
			if t.kind == dictionary {
				_, data = r.avroBytes(data)
			}
			return r.skipAvro(t.elem, data)
		})
	case record:
		if r.descend(len(t.members)) {
			for _, m := range t.members {
				data = r.skipAvro(m.typ, data)
			}
			r.ascend()
		}
	default:
		_, data = r.avroScalar(t, data)
	}
	return data
}

// writeAvro appends a value to the reader's text, as JSON.
func (r *Reader) writeAvro(t *typ, data []byte) []byte {
	switch t.kind {
	case union:
		branch, data := r.avroBranch(t, data)
		if r.err != nil {
			return nil
		}
		return r.writeAvro(t.members[branch].typ, data)
	case array, dictionary:
		r.open(t)
		data = r.avroBlocks(data, func(data []byte) []byte {
			if r.separate(); t.kind == dictionary {
				var name []byte
				name, data = r.avroBytes(data)
				r.writeKey(name)
			}
			return r.writeAvro(t.elem, data)
		})
		r.close(t)
	case record:
		if r.descend(len(t.members)) {
			r.open(t)
			for _, m := range t.members {
				r.separate()
				r.writeKey([]byte(m.name))
				data = r.writeAvro(m.typ, data)
			}
			r.close(t)
			r.ascend()
		}
	default:
		var v raw
		v, data = r.avroScalar(t, data)
		r.writeJSONScalar(t, v)
	}
	return data
}
