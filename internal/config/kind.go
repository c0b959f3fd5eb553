package config

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Kind is what the configuration needs to know of one protocol.
type Kind struct {
	// Keys are the venue keys that it takes beyond kind, instruments, fee_bps, max_age,
	// max_failures and proxy.
	Keys []string
	// Required are the keys that must have a value; they need not be repeated in Keys.
	// A required fee_bps is also met by a fee on every instrument.
	Required []string
	// Check, if set, makes the kind's own checks of a venue that has no other fault, except on a
	// query node. It may join several errors, and a [*KeyError] is reported at its key's line.
	Check func(Venue) error
}

var (
	commonKeys = []string{"kind", "instruments", "fee_bps", "max_age", "max_failures", "proxy"}
	kindKeys   = []string{
		"depth", "max_quiet", "max_lag", "interval", "ws_url", "rest_url", "chain", "user", "key",
		"tokens", "gasless", "expiry_type", "headers", "subscribe", "paths",
	}
	// A query node leaves these unread, so that it can share a file without the secrets in it.
	credentialKeys = []string{"user", "key", "headers", "subscribe", "proxy"}
)

// readKind returns the name of a venue's kind, and takes from s the keys that the kind refuses.
func readKind(s section, label string, kinds map[string]Kind) (string, Kind) {
	f := s.get("kind")
	given := f.text()
	name := strings.ToLower(cmp.Or(given, label))
	kind, known := kinds[name]
	if !known {
		mend := suggest(name, slices.Sorted(maps.Keys(kinds)))
		if given != "" {
			f.fail("%s is not a kind of venue; %s", f.shown(), mend)
		} else {
			f.fail("is required, since the label is not a kind of venue; %s", mend)
		}
		return name, kind
	}
	taken := slices.Concat(commonKeys, kind.Keys, kind.Required)
	for _, key := range kindKeys {
		if f, present := s.fields[key]; present && !slices.Contains(taken, key) {
			f.fail("kind %s does not take this key; remove it", name)
			delete(s.fields, key)
		}
	}
	return name, kind
}

// reportCheck files the errors of a kind's Check under the venue at f.
func (f field) reportCheck(err error, hide func(string) string) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			f.reportCheck(each, hide)
		}
		return
	}
	at := f.place
	if keyErr, ok := errors.AsType[*KeyError](err); ok {
		at.path, err = f.pathTo(hide(keyErr.Key)), keyErr.Err
		at.line = f.reader.lineOf(at.path)
	}
	f.reader.faults = append(f.reader.faults, Fault{f.reader.file, at.line, at.path, hide(err.Error())})
}

// lineOf returns the line of a path, or else of the nearest thing that would hold it.
func (r *reader) lineOf(path string) int {
	path = strings.ToLower(path)
	for path != "" && r.lines[path] == 0 {
		path = path[:max(0, strings.LastIndexAny(path, ".["))]
	}
	return r.lines[path]
}

// hider returns a function that takes out of a text, in any letter case, v's secrets and URLs
// and the values of variables.
func hider(v Venue, variables []variable) func(string) string {
	standIns := map[string]string{}
	add := func(text, standIn string) {
		quoted := strconv.Quote(text)
		standIns[strings.ToLower(text)] = standIn
		standIns[strings.ToLower(quoted[1:len(quoted)-1])] = standIn
	}
	for _, secret := range slices.Concat(v.Secrets, []string{v.WSURL, v.RESTURL, v.Proxy}) {
		add(secret, "[hidden]")
	}
	for _, used := range variables {
		add(used.value, "${"+used.name+"}")
		add(strings.ReplaceAll(used.value, "/", "-"), "${"+used.name+"}") // As an instrument's name.
	}
	patterns := longestFirst(slices.Collect(maps.Keys(standIns)))
	for i, text := range patterns {
		patterns[i] = regexp.QuoteMeta(text)
	}
	hidden, err := regexp.Compile("(?i)" + strings.Join(patterns, "|"))
	return func(text string) string {
		switch {
		case len(patterns) == 0:
			return text
		case err != nil:
			return "[hidden]"
		}
		return hidden.ReplaceAllStringFunc(text, func(match string) string {
			return cmp.Or(standIns[strings.ToLower(match)], "[hidden]")
		})
	}
}

// longestFirst orders texts so that blanking one never breaks up another, and drops empty and
// repeated ones.
func longestFirst(texts []string) []string {
	texts = slices.DeleteFunc(texts, func(text string) bool { return text == "" })
	if len(texts) == 0 {
		return nil
	}
	slices.SortFunc(texts, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(texts)
}
