package format

// PlainNumbers respells a column's values as a decoder would if the column held
// numbers. It fails if the values leave their decimal mark uncertain.
func (d Dialect) PlainNumbers(values []string, mark Mark) (plain []string, ok bool) {
	if mark == EitherMark {
		var e evidence
		for _, text := range values {
			e.add([]byte(text))
		}
		mark = e.mark(d.unprovenMark())
	}
	for _, text := range values {
		_, respelled, err := mark.respell(nil, []byte(text))
		if err != nil {
			return nil, false
		}
		plain = append(plain, string(respelled))
	}
	return plain, true
}
