package transport_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/aggregator/aggregator/transport"
)

// Files of version 1 stay readable, so this text never changes.
const (
	headerLine = `{"format":"aggregator-recording","version":1,"venue":"v","kind":"toy","depth":10,"instruments":{"A-USD":"A"},"settings":{"chain":"base"}}` + "\n"
	openLine   = `{"at":"2021-10-12T00:00:00Z","type":"open","conn":1,"url":"wss://venue.example/?a=1&b=2"}` + "\n"
	version1   = headerLine + openLine + `{"at":"2021-10-12T00:00:00.000000001Z","type":"sent","conn":1,"text":"{\"a\":\"<é>\"}\n"}
{"at":"2021-10-12T00:00:01Z","type":"frame","conn":1,"base64":"AP8="}
{"at":"2021-10-12T00:00:01Z","type":"reply","conn":0,"url":"https://venue.example/list","status":404,"text":"no"}
{"at":"2021-10-12T00:00:02Z","type":"close","conn":1}
`
)

var (
	header = transport.Header{
		Venue: "v", Kind: "toy", Depth: 10, Instruments: map[string]string{"A-USD": "A"}, Settings: map[string]string{"chain": "base"},
	}
	traffic = []transport.Traffic{
		{At: recordedAt, Type: transport.TrafficOpen, Conn: 1, URL: "wss://venue.example/?a=1&b=2", Data: []byte{}},
		{At: recordedAt.Add(1), Type: transport.TrafficSent, Conn: 1, Data: []byte("{\"a\":\"<é>\"}\n")},
		{At: recordedAt.Add(time.Second), Type: transport.TrafficFrame, Conn: 1, Data: []byte{0, 255}, Binary: true},
		{At: recordedAt.Add(time.Second), Type: transport.TrafficReply, URL: "https://venue.example/list", Status: 404, Data: []byte("no")},
		{At: recordedAt.Add(2 * time.Second), Type: transport.TrafficClose, Conn: 1, Data: []byte{}},
	}
)

func read(file io.Reader) (transport.Header, []transport.Traffic, error) {
	recording, err := transport.ReadRecording(file)
	if err != nil {
		return transport.Header{}, nil, err
	}
	defer recording.Close()
	lines := []transport.Traffic{}
	for t, err := range recording.Traffic() {
		if err != nil {
			return recording.Header, lines, err
		}
		lines = append(lines, t)
	}
	return recording.Header, lines, nil
}

func write(t *testing.T, header transport.Header, traffic []transport.Traffic) string {
	var file strings.Builder
	recorder, err := transport.NewRecorder(&file, header)
	require.NoError(t, err)
	for _, line := range traffic {
		require.NoError(t, recorder.Write(line))
	}
	return file.String()
}

type flusher interface {
	io.WriteCloser
	Flush() error
}

// packed compresses a line at a time, as a recorder that may be killed would.
func packed(text string, packer func(io.Writer) flusher) string {
	var file strings.Builder
	w := packer(&file)
	for line := range strings.Lines(text) {
		_, _ = io.WriteString(w, line)
		_ = w.Flush()
	}
	_ = w.Close()
	return file.String()
}

func gzipped(text string) string {
	return packed(text, func(w io.Writer) flusher { return gzip.NewWriter(w) })
}

func zstded(text string) string {
	return packed(text, func(w io.Writer) flusher {
		encoder, _ := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<16))
		return encoder
	})
}

func utf16(order unicode.Endianness) string {
	text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(version1)
	return text
}

var resaved = map[string]string{
	"as written":        version1,
	"CRLF":              strings.ReplaceAll(version1, "\n", "\r\n"),
	"a byte-order mark": "\ufeff" + version1,
	"UTF-16LE":          utf16(unicode.LittleEndian),
	"UTF-16BE":          utf16(unicode.BigEndian),
	"no last line end":  strings.TrimSpace(version1),
	"blank lines":       "\n" + strings.ReplaceAll(version1, "\n", " \n\n\t"),
	"spaces":            strings.NewReplacer(`":`, `": `, `,"`, `, "`, `\":`, `\":`).Replace(version1),
	"capitals":          strings.NewReplacer(`"type":"open"`, `"Type":"OPEN"`, `"kind"`, `"Kind"`).Replace(version1),
	"a new field":       strings.ReplaceAll(version1, `"conn"`, `"new":[1],"conn"`),
	"gzip":              gzipped("\ufeff" + version1),
	"gzip in two parts": gzipped(headerLine) + gzipped(version1[len(headerLine):]),
	"zstd":              zstded(version1),
}

func TestTheRecorderWritesVersion1(t *testing.T) {
	assert.Equal(t, strings.Split(version1, "\n"), strings.Split(write(t, header, traffic), "\n"))
}

func TestTextThatIsNotUTF8IsKept(t *testing.T) {
	_, lines, err := read(strings.NewReader(write(t, header, []transport.Traffic{{At: recordedAt, Type: transport.TrafficFrame, Data: []byte("a\xff")}})))
	require.NoError(t, err)
	assert.Equal(t, []byte("a\xff"), lines[0].Data)
}

func TestARecordingReadsAlikeHoweverItWasSaved(t *testing.T) {
	for name, file := range resaved {
		gotHeader, gotTraffic, err := read(strings.NewReader(file))
		assert.NoError(t, err, name)
		assert.Equal(t, header, gotHeader, name)
		assert.Equal(t, traffic, gotTraffic, name)
	}
}

func TestARecordingCutAnywhereReadsUpToTheCut(t *testing.T) {
	for _, name := range []string{"as written", "CRLF", "UTF-16LE", "gzip", "zstd"} {
		file, most := resaved[name], 0
		for length := range len(file) {
			gotHeader, got, err := read(strings.NewReader(file[:length]))
			if gotHeader.Kind == "" {
				require.ErrorContains(t, err, "not a recording", "%s cut at %d", name, length)
				continue
			}
			require.True(t, err == nil || errors.Is(err, transport.ErrTruncated), "%s cut at %d: %v", name, length, err)
			require.Equal(t, traffic[:len(got)], got, "%s cut at %d", name, length)
			most = max(most, len(got))
		}
		assert.Equal(t, len(traffic), most, name)
	}
}

func TestABadRecordingSaysWhatIsWrong(t *testing.T) {
	for file, want := range map[string]string{
		"":                         "not a recording: the file is empty",
		"venues:\n":                "not a recording: line 1 is not a one-line JSON header",
		"\x1f\x8bnot really gzip":  "not a recording",
		openLine:                   "not a recording",
		strings.Repeat("x", 5<<20): "a line is longer than 4 MiB",
		`{"format":"aggregator-recording","version":"1"}`:          `"version" must be a whole number`,
		strings.ReplaceAll(headerLine+openLine, "\n", "\r"):        "bare CR",
		headerLine + `{"at":"2026-08-09 21:05:48Z","type":"open"}`: `line 2: "at" is "2026-08-09 21:05:48Z"; write it like`,
		`{"format":"aggregator-recording"}`:                        "version 0",
		headerLine + `{"at":"20`:                                   "line 2: the recording is cut off",
		headerLine + "{\"at\":\"20\r\n\n":                          "line 2: the recording is cut off",
		headerLine + "\x00\x00\x00":                                "line 2: the recording is cut off",
		headerLine + "\n{\n" + openLine:                            "line 3: unexpected end of JSON input",
		headerLine + `{"type":"open"}`:                             `line 2: "at" is missing`,
		headerLine + `{"type":"ping"}`:                             `line 2: the type "ping" is none of`,
		headerLine + `{"base64":"?"}` + "\n":                       "illegal base64",

		`{"format":"aggregator-recording","version":2,"instruments":[]}`: "the recording has version 2, and this program reads version 1",
		`{"format":"aggregator-recording","version":1,"kind":"toy"}`:     "the header needs a kind and instruments",
	} {
		_, _, err := read(strings.NewReader(file))
		assert.ErrorContains(t, err, want, "%.80q", file)
	}
}

func FuzzReadRecording(f *testing.F) {
	for _, file := range resaved {
		f.Add([]byte(file))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		header, traffic, _ := read(bytes.NewReader(file))
		if header.Kind == "" {
			return
		}
		for i, line := range traffic {
			if year := line.At.UTC().Year(); year < 1 || year > 9999 {
				return // only its own time zone can spell it
			}
			traffic[i].At, traffic[i].Binary = line.At.UTC(), line.Binary && len(line.Data) > 0
		}
		againHeader, again, err := read(strings.NewReader(write(t, header, traffic)))
		require.NoError(t, err)
		assert.Equal(t, header.Instruments, againHeader.Instruments)
		assert.Equal(t, traffic, again)
	})
}
