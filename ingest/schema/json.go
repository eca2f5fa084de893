package schema

// These write the parts of JSON text, for arrays, maps and records.

func (r *Reader) open(t *typ) {
	if t.kind == array {
		r.text = append(r.text, '[')
	} else {
		r.text = append(r.text, '{')
	}
}

func (r *Reader) close(t *typ) {
	if t.kind == array {
		r.text = append(r.text, ']')
	} else {
		r.text = append(r.text, '}')
	}
}

// separate comes before each element or member.
func (r *Reader) separate() {
	if last := r.text[len(r.text)-1]; last != '[' && last != '{' {
		r.text = append(r.text, ',')
	}
}

func (r *Reader) writeKey(name []byte) {
	r.writeString(name, asJSON)
	r.text = append(r.text, ':')
}

func (r *Reader) writeJSONScalar(t *typ, v raw) {
	switch {
	case r.err != nil:
	case t.kind == null:
		r.text = append(r.text, "null"...)
	default:
		r.writeScalar(t, v, asJSON)
	}
}
