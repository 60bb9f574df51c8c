package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
)

// shapeBytes is how much of a file is looked at to tell what it is.
const shapeBytes = 64 << 10

var (
	batchStart    = regexp.MustCompile(`^\{\s*"notifications"\s*:`)
	objectOnALine = regexp.MustCompile(`(?m)^\x{feff}?\s*\{`)
	// No single line of JSON has two objects side by side, so a match shows that the carriage return was meant to end a line.
	objectsPartedByCR = regexp.MustCompile(`\}\s*\r\s*\{`)
)

// checkJSONLines refuses, in one message, a file whose start shows that it is something else. A file with some bad lines passes.
func checkJSONLines(start []byte) error {
	text := bytes.TrimSpace(bytes.TrimPrefix(start, []byte("\ufeff")))
	first, rest := nextLine(text)
	second, _ := nextLine(rest)
	secondIsObject := bytes.HasPrefix(second, []byte("{")) && json.Valid(second)
	firstGoesOn := len(second) > 0 && bytes.ContainsAny(first[len(first)-1:], "[{,:")

	refuse := func(what, change string) error {
		return fmt.Errorf("the file is %s, but JSON Lines is wanted, with one notification on each line; nothing was sent\n%s", what, change)
	}
	switch {
	case bytes.Contains(start[:min(len(start), 4)], []byte{0}):
		return errors.New("the file is UTF-16, or not text; save it as UTF-8")
	case len(second) == 0 && objectsPartedByCR.Match(first):
		return errors.New("the file's lines end in a carriage return alone; nothing was sent\nSave it with LF or CRLF line ends")
	case batchStart.Match(text):
		return refuse("a batch for the API", "Convert it with: jq -c '.notifications[]' FILE")
	case bytes.HasPrefix(first, []byte("[")) && (firstGoesOn || !secondIsObject):
		return refuse("one JSON array", "Convert it with: jq -c '.[]' FILE")
	case bytes.HasPrefix(first, []byte("{")) && firstGoesOn && !secondIsObject:
		return refuse("JSON that is spread over several lines, or joined by commas", "Remove any commas between the objects, and convert it with: jq -c . FILE")
	case len(second) > 0 && !objectOnALine.Match(text):
		return refuse("not JSON (perhaps CSV)", `A line looks like this: {"id": "paid-1001", "notify_url": "https://shop.example/notify", "body": {"paid": true}}`)
	}
	return nil
}

// nextLine returns the first line that is not blank, without the space around it.
func nextLine(text []byte) (line, rest []byte) {
	line, rest, _ = bytes.Cut(bytes.TrimSpace(text), []byte("\n"))
	return bytes.TrimSpace(line), rest
}
