package main

import (
	"strings"
	"testing"
)

func TestAFileThatIsNotJSONLinesIsNamedForWhatItIs(t *testing.T) {
	const line = `{"notify_url": "https://shop.example/notify"}`
	many := strings.Repeat(line+",\n", shapeBytes/len(line))
	for file, want := range map[string]string{
		"[" + line + "," + line + "]\n":                      "one JSON array",
		"\ufeff\r\n[\r\n  " + line + "\r\n]\r\n":             "one JSON array",
		"[\n" + line + ",\n]":                                "one JSON array",
		"[" + many + line + "]":                              "one JSON array",
		"[" + strings.ReplaceAll(many, "\n", "") + "7]":      "one JSON array",
		`{"notifications": [` + line + "]}":                  "a batch",
		"{\n  \"notifications\": [\n" + many:                 "a batch",
		"{\n  \"notify_url\": \"a\"\n}\n{\n  \"id\": 1\n}":   "spread over several lines",
		"{\"id\": 1,\n \"notify_url\": \"a\"}":               "spread over several lines",
		"id,notify_url\r\n1,https://shop.example/notify\r\n": "CSV",
		"[" + line + ",\n" + line + ",\n]":                   "one JSON array",
		"[" + line + "]\n[" + line + "]":                     "one JSON array",
		"{\"notify_url\":\n\"a\"\n}":                         "spread over several lines",
		many + line:                                          "commas",
		line + "\r" + line + "\r":                            "carriage return",
		line + " \r\r" + line + "\n":                         "carriage return",
		"\xff\xfe[\x00":                                      "UTF-16",

		// These are JSON Lines, some with a bad line.
		"": "", line: "", "\n" + line + "\r\n\r\n" + line: "", "[1]\n" + line: "", "[INFO] export\n" + line: "", "# export\n" + line: "",
		"{\"notify_url\":\n" + line + "\n" + line: "", "{\n" + line: "", "nonsense": "", `{"body": "` + strings.Repeat("x", shapeBytes) + "\"}\n" + line: "",
	} {
		err := checkJSONLines([]byte(file[:min(len(file), shapeBytes)]))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", file, err, want)
		}
	}
}
