package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"regexp"
	"time"

	"github.com/spf13/cobra"
)

// newSheet begins CSV on standard output. Every cell that holds somebody's text must go through textCell.
func newSheet(columns ...string) *csv.Writer {
	fmt.Print("\ufeff") // without it Excel does not read UTF-8
	sheet := csv.NewWriter(os.Stdout)
	_ = sheet.Write(columns) // the sheet keeps the error
	return sheet
}

func timeCell(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.Format(time.RFC3339)
}

// misread matches what a spreadsheet would run as a formula, or turn into a number that has lost digits.
var misread = regexp.MustCompile(`^\s*([=+@＝＋－＠-]|(0\d+|\d{12,}|\d+[eE]\d+)\s*$)`)

func textCell(text string) string {
	if misread.MatchString(text) {
		text = "'" + text
	}
	return printable(text)
}

const formatUsage = "table, json, or csv for a spreadsheet"

// checkFormat is for a command that has both --format and --json.
func checkFormat(command *cobra.Command) error {
	switch format := flagText(command, "format"); {
	case format != "table" && format != "json" && format != "csv":
		return errors.New("--format: must be table, json or csv")
	case format != "json" && command.Flags().Changed("format") && flagText(command, "json") == "true":
		return errors.New("--json: cannot go with --format " + format)
	}
	return nil
}
