package wire

import "bytes"

// Record is the keys of an object that a venue sends very often, in the order that it usually does.
type Record struct {
	keys     []string
	prefixes [][]byte // what stands before each value in an object that has just these keys and no spaces
}

// NewRecord describes an object with these keys, which need no escapes.
func NewRecord(keys ...string) *Record {
	r, before := &Record{keys: keys}, `{"`
	for _, key := range keys {
		r.prefixes, before = append(r.prefixes, []byte(before+key+`":`)), `,"`
	}
	return r
}

// Record reads the next value into values, which has a place for each key: the Text of that member,
// or nil if there is none or the value is no object. The usual order is only the quickest.
func (s *Scanner) Record(r *Record, values [][]byte) {
	start, usual := s.pos, 0
	for usual < len(r.prefixes) && bytes.HasPrefix(s.data[s.pos:], r.prefixes[usual]) {
		s.pos += len(r.prefixes[usual])
		values[usual] = s.Text()
		usual++
	}
	if usual == len(r.prefixes) && s.Peek() == '}' {
		s.pos++
		return
	}
	if clear(values); s.err != nil {
		return
	}
	if s.pos = start; s.Peek() != '{' {
		s.Raw()
		return
	}
	for key := range s.Object() {
		for i := range r.keys {
			if string(key) == r.keys[i] {
				values[i] = s.Text()
			}
		}
	}
}
