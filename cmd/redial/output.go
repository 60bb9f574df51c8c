package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/redial-notifier/redial/notifier/wire"
)

// printable escapes what a terminal would obey. The escapes are JSON's, so JSON stays the same JSON.
func printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n")
}

// output is how the user wants results.
type output struct{ json bool }

// show prints a result as JSON or for people, unless there is an error to return instead.
func show[Result any](o output, result Result, err error, forPeople func(Result)) error {
	switch {
	case err != nil:
		return err
	case o.json:
		return printJSON(result, "  ")
	}
	forPeople(result)
	return nil
}

func printJSON[Document any](document Document, indent string) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(document); err != nil {
		return err
	}
	_, err := fmt.Print(printableLines(text.String()))
	return err
}

// table is rows of cells, which may hold anyone's text.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

func (t table) print() {
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range t {
		for _, cell := range row {
			fmt.Fprint(aligned, printable(cell), "\t")
		}
		fmt.Fprintln(aligned)
	}
	_ = aligned.Flush()
	for line := range strings.Lines(text.String()) {
		fmt.Println(strings.TrimRight(line, " \n"))
	}
}

// note is for what is not the result, so that it stays out of a pipe.
func note(text string) { fmt.Fprintln(os.Stderr, printable(text)) }

// noteNextPage says how to go on, if a list does.
func noteNextPage[Item wire.Host | wire.Rejected](list wire.List[Item]) {
	if list.NextCursor != "" {
		note(fmt.Sprintf("These are %d of %d. For more, add --cursor %s", len(list.Items), list.Total, list.NextCursor))
	}
}

func clock(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.Local().Format(time.RFC3339)
}

func excerpt(text string, length int) string {
	if runes := []rune(text); len(runes) > length {
		return string(runes[:length-1]) + "…"
	}
	return text
}

// progress draws a bar on a terminal, and nothing elsewhere. A total of -1 is unknown.
func progress(label string, total int64, options ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total, append(options, progressbar.OptionSetDescription(label), progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())...)
}
