package value

import (
	"bytes"

	"livecube/cubing/calendar"
	"livecube/cubing/vector"
	"livecube/internal/fault"
)

func (p *Parser) appendArray(dst *vector.Vector, text []byte) error {
	before := dst.Elems.Len
	if err := p.appendElements(dst.Elems, text); err != nil {
		dst.Elems.Truncate(before)
		return err
	}
	dst.EndArray()
	return nil
}

func (p *Parser) appendElements(dst *vector.Vector, text []byte) error {
	malformed := func() error { return fault.New(fault.InvalidText, "malformed array literal: %s", quoted(text)) }
	rest, opens := bytes.CutPrefix(trim(text), []byte("{"))
	rest, closes := bytes.CutSuffix(rest, []byte("}"))
	switch rest = trim(rest); {
	case !opens || !closes:
		return malformed()
	case len(rest) > 0 && rest[0] == '{':
		return fault.New(fault.NotSupported, "arrays of more than one dimension are not supported")
	}
	for more := len(rest) > 0; more; {
		element, literal, after, ok := cutElement(rest)
		if rest, more = bytes.CutPrefix(after, []byte(",")); !ok || !more && len(rest) > 0 {
			return malformed()
		}
		if !literal && bytes.EqualFold(element, []byte("null")) {
			dst.AppendNull()
		} else if err := p.elements.Append(dst, element); err != nil {
			return err
		}
	}
	return nil
}

// cutElement takes one element off text. It is literal if quoted or escaped.
func cutElement(text []byte) (element []byte, literal bool, rest []byte, ok bool) {
	text = bytes.TrimLeft(text, spaces)
	text, inQuotes := bytes.CutPrefix(text, []byte(`"`))
	literal, kept := inQuotes, 0 // kept leaves out spaces at the end
	for ; len(text) > 0 && (inQuotes || text[0] != ','); text = text[1:] {
		switch c := text[0]; {
		case c == '\\' && len(text) > 1:
			text, literal = text[1:], true
			element = append(element, text[0])
			kept = len(element)
		case c == '"' && inQuotes:
			return element, true, bytes.TrimLeft(text[1:], spaces), true
		case !inQuotes && (c == '"' || c == '{' || c == '}' || c == '\\'):
			return nil, false, nil, false
		default:
			if element = append(element, c); !isSpace(c) {
				kept = len(element)
			}
		}
	}
	return element[:kept], literal, text, !inQuotes && kept > 0
}

// Elements returns the elements of an array or the ids of a bitmap, which is not NULL.
func Elements(v *vector.Vector, row int) *vector.Vector {
	v, row = v.Resolve(row)
	if v.Type.Kind == vector.Bitmap {
		return v.Members(row)
	}
	return v.Elems.Slice(int(v.Offsets[row]), int(v.Offsets[row+1]))
}

func appendArrayText(dst []byte, elements *vector.Vector, zone *calendar.Zone) []byte {
	dst = append(dst, '{')
	var text []byte
	for i := range elements.Len {
		if i > 0 {
			dst = append(dst, ',')
		}
		if elements.IsNull(i) {
			dst = append(dst, "NULL"...)
			continue
		}
		text = AppendText(text[:0], elements, i, zone)
		if len(text) > 0 && !bytes.ContainsAny(text, spaces+`{},"\`) && !bytes.EqualFold(text, []byte("null")) {
			dst = append(dst, text...)
			continue
		}
		dst = append(dst, '"')
		for _, c := range text {
			if c == '"' || c == '\\' {
				dst = append(dst, '\\')
			}
			dst = append(dst, c)
		}
		dst = append(dst, '"')
	}
	return append(dst, '}')
}
