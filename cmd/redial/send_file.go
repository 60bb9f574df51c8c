package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/schollz/progressbar/v3"

	"github.com/redial-notifier/redial/notifier/client"
	"github.com/redial-notifier/redial/notifier/wire"
)

const (
	maxLineBytes = 16 << 20
	// A batch stays well under the default limits.request_bytes.
	batchLines, batchBytes = 500, 1 << 20
)

func isUnavailable(err error) bool { return errors.Is(err, client.ErrUnavailable) }

// upload is a JSON Lines file on its way to the server.
type upload struct {
	connection
	bar   *progressbar.ProgressBar
	batch []wire.Notification
	lines []int // the line number of each in the batch
	size  int
	tally uploadTally
}

type uploadTally struct {
	Accepted int `json:"accepted"`
	Repeated int `json:"repeated"`
	Refused  int `json:"refused"`
}

// sendFile reports each bad line by its number, and sends the rest.
func (conn connection) sendFile(path string) (err error) {
	file, size := os.Stdin, int64(-1)
	if path != "-" {
		file, err = os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		size = info.Size()
	}
	u := &upload{connection: conn, bar: progress("sending", size, progressbar.OptionShowBytes(true))}
	err = u.sendAll(bufio.NewReaderSize(file, maxLineBytes))
	_ = u.bar.Finish()
	if err == nil && u.tally.Refused > 0 {
		err = fmt.Errorf("%d of the lines were refused", u.tally.Refused)
	}
	return errors.Join(err, show(conn.output, u.tally, nil, func(t uploadTally) {
		fmt.Printf("%d accepted, %d accepted before, %d refused\n", t.Accepted, t.Repeated, t.Refused)
	}))
}

func (u *upload) sendAll(file *bufio.Reader) error {
	start, _ := file.Peek(shapeBytes) // an error in reading comes again below
	if err := checkJSONLines(start); err != nil {
		return err
	}
	for number, readErr := 1, error(nil); readErr == nil; number++ {
		var line []byte
		line, readErr = file.ReadSlice('\n')
		_ = u.bar.Add(len(line))
		if errors.Is(readErr, bufio.ErrBufferFull) {
			u.refuse(number, "is over the limit of 16 MiB")
			for errors.Is(readErr, bufio.ErrBufferFull) {
				_, readErr = file.ReadSlice('\n')
			}
		} else if err := u.add(number, line); err != nil {
			return err
		}
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return errors.Join(u.flush(), fmt.Errorf("line %d: %w", number, readErr))
		}
	}
	return u.flush()
}

func (u *upload) add(number int, line []byte) error {
	if len(bytes.Trim(line, "\ufeff \t\r\n")) == 0 {
		return nil
	}
	notification, err := wire.ParseSubmission(line)
	if err != nil {
		u.refuse(number, err.Error())
		return nil
	}
	if len(u.batch) == batchLines || u.size+len(line) > batchBytes {
		err = u.flush()
	}
	u.batch, u.lines, u.size = append(u.batch, notification), append(u.lines, number), u.size+len(line)
	return err
}

func (u *upload) refuse(number int, reason string) {
	u.tally.Refused++
	_ = u.bar.Clear()
	note(fmt.Sprintf("line %d: %s", number, reason))
}

func (u *upload) flush() error {
	batch, lines := u.batch, u.lines
	u.batch, u.lines, u.size = nil, nil, 0
	return u.send(batch, lines, 3)
}

// send repeats, under the same ids, those that the server could not make durable.
func (u *upload) send(batch []wire.Notification, lines []int, tries int) error {
	if len(batch) == 0 {
		return nil
	}
	results, err := u.api.SendBatch(u.ctx, batch)
	if refusal, is := errors.AsType[*client.Error](err); is && refusal.Status == http.StatusRequestEntityTooLarge {
		if half := len(batch) / 2; half > 0 {
			return errors.Join(u.send(batch[:half], lines[:half], tries), u.send(batch[half:], lines[half:], tries))
		}
		results, err = []wire.BatchResult{{Status: refusal.Status, Error: refusal.Detail}}, nil
	}
	var again []wire.Notification
	var againLines []int
	for i, result := range results {
		switch result.Status {
		case http.StatusAccepted:
			u.tally.Accepted++
		case http.StatusOK:
			u.tally.Repeated++
		case http.StatusServiceUnavailable:
			again, againLines, err = append(again, batch[i]), append(againLines, lines[i]), errors.New(result.Error)
		default:
			u.refuse(lines[i], result.Error)
		}
	}
	if len(again) > 0 {
		lines = againLines
		if tries > 1 {
			return u.send(again, lines, tries-1)
		}
	}
	if err != nil {
		return fmt.Errorf("stopped at line %d: %w\nLines with an id are safe to send again", lines[0], err)
	}
	return nil
}
