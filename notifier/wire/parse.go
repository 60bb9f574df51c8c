package wire

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Parse reads one notification's JSON, and keeps a body that is not a string as the bytes it was written with.
// It checks the form; Validate checks the content. Its error is an *InvalidError.
func Parse(document []byte) (Notification, error) {
	n, err := ParseSubmission(document)
	n.BodyIsJSON = false
	return n, err
}

// ParseSubmission is Parse for a document that goes on to be submitted as it is. It also sets BodyIsJSON.
func ParseSubmission(document []byte) (Notification, error) {
	var n Notification
	if !utf8.Valid(document) {
		return n, invalid("notification", "is not UTF-8; save it as UTF-8, and send a body in another encoding as body_base64")
	}
	hasBody := false
	err := eachMember("notification", document, func(name string, value []byte) error {
		if string(value) != "null" && (name == "body" || name == "body_base64") {
			if hasBody {
				return invalid("body_base64", "cannot be given together with body")
			}
			hasBody = true
		}
		err := n.set(name, value)
		if _, named := errors.AsType[*InvalidError](err); err != nil && !named {
			return invalid(name, err.Error())
		}
		return err
	})
	return n, err
}

// ParseBatch splits {"notifications": [...]} into its documents, each still to be parsed. They share its memory.
func ParseBatch(document []byte) ([][]byte, error) {
	var documents [][]byte
	err := eachMember("batch", document, func(name string, value []byte) error {
		if name != "notifications" {
			return invalid("batch", fmt.Sprintf(`unknown field %.64q; it takes only "notifications"`, name))
		}
		array := newDecoder(value)
		if open, _ := array.ReadToken(); open.Kind() != '[' {
			return invalid(name, "must be an array")
		}
		for documents = [][]byte{}; array.PeekKind() != ']'; {
			if len(documents) == MaxBatch {
				return &InvalidError{Field: name, Reason: fmt.Sprintf("has more than the limit of %d", MaxBatch), TooLarge: true}
			}
			element, err := nextValue(array, value)
			if err != nil {
				return invalid(name, err.Error())
			}
			documents = append(documents, element)
		}
		return nil
	})
	if err == nil && documents == nil {
		err = invalid("notifications", "is required")
	}
	return documents, err
}

// wantedForms end the sentence "must be a string", for a field whose value is of another kind.
var wantedForms = map[string]string{
	"id": ` or a whole number, such as "paid-1001"`, "merchant": ` or a whole number, such as "shop-7"`, "reference": ` or a whole number, such as "1001"`,
	"notify_url": `, such as "https://shop.example/notify"`, "body_base64": " of base64", "content_type": `, such as "application/json"`,
	"method": `: "POST", "PUT" or "GET"`, "profile": ` that names a profile, such as "default"`,
	"deliver_at": " in RFC 3339 with a time zone, such as " + timeExamples, "after": ` or a whole number that is another notification's id, such as "paid-1001"`,
}

const wantedRung = "must be a whole number from 0, such as 3"

var integer = regexp.MustCompile(`^-?\d+$`)

func (n *Notification) set(name string, value []byte) (err error) {
	var text string
	field := &text
	switch name {
	case "id":
		field = &n.ID
	case "notify_url":
		field = &n.NotifyURL
	case "body":
		field = &n.Body
	case "content_type":
		field = &n.ContentType
	case "method":
		field = &n.Method
	case "profile":
		field = &n.Profile
	case "merchant":
		field = &n.Merchant
	case "reference":
		field = &n.Reference
	case "after":
		field = &n.After
	case "body_base64", "headers", "delay", "deliver_at", "start_rung":
	default:
		return invalid("notification", fmt.Sprintf("unknown field %.64q", name))
	}
	switch {
	case string(value) == "null":
		return nil
	case name == "headers":
		return n.setHeaders(value)
	case name == "start_rung":
		return n.setStartRung(value)
	case value[0] == '"':
		*field, err = decodeString(value)
	case name == "body", name == "delay", // a bare delay is told that it needs a unit
		(name == "id" || name == "after" || name == "merchant" || name == "reference") && integer.Match(value):
		*field = string(value)
		n.BodyIsJSON = n.BodyIsJSON || name == "body" && (value[0] == '{' || value[0] == '[')
	default:
		err = errors.New("must be a string" + wantedForms[name])
	}
	switch {
	case err != nil:
	case name == "id" && n.ID == "":
		err = errors.New("is empty; leave it out to have one made")
	case name == "after" && n.After == "":
		err = errors.New("is empty; leave it out if there is nothing to wait for")
	case name == "body_base64":
		n.BodyBase64, err = decodeBase64(text)
	case name == "delay":
		err = n.Delay.UnmarshalText([]byte(text))
	case name == "deliver_at":
		n.DeliverAt, err = ParseTime(text)
	}
	return err
}

func (n *Notification) setStartRung(number []byte) error {
	rung, err := strconv.Atoi(string(number))
	if err != nil {
		return errors.New(wantedRung)
	}
	n.StartRung = &rung
	return nil
}

func (n *Notification) setHeaders(object []byte) error {
	if string(object) == "[]" { // how PHP writes an empty map
		return nil
	}
	if object[0] != '{' {
		return errors.New(`must be a JSON object of strings, such as {"X-Shop": "7"}`)
	}
	n.Headers = map[string]string{}
	return eachMember("headers", object, func(name string, value []byte) (err error) {
		switch {
		case string(value) == "null":
		case value[0] != '"':
			err = fmt.Errorf(`%.64q must be a string, as in {"X-Shop": "7"}`, name)
		case len(n.Headers) == maxHeaders:
			err = &InvalidError{Field: "headers", Reason: fmt.Sprintf("has more than the limit of %d", maxHeaders), TooLarge: true}
		default:
			n.Headers[name], err = decodeString(value)
		}
		return err
	})
}

func decodeBase64(text string) ([]byte, error) {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n"))
	if err != nil {
		return nil, fmt.Errorf("%w; use the standard alphabet, with + and /", err)
	}
	return decoded, nil
}

// decodeString refuses half a surrogate pair, which would else become U+FFFD.
func decodeString(value []byte) (string, error) {
	text, err := jsontext.AppendUnquote(nil, value)
	if err != nil {
		return "", errors.New(`has a lone surrogate, a \u escape that is only half a character`)
	}
	return string(text), nil
}

// newDecoder reads in place. It is lax, because a body is passed on as it was written.
func newDecoder(document []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(document), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// nextValue returns a part of the document, as what the decoder returns holds only until its next read.
func nextValue(decoder *jsontext.Decoder, document []byte) ([]byte, error) {
	value, err := decoder.ReadValue()
	end := int(decoder.InputOffset())
	return document[end-len(value) : end], err
}

// eachMember visits the members of one JSON object, and refuses a repeated name or anything after the object.
func eachMember(what string, document []byte, visit func(name string, value []byte) error) error {
	document = bytes.TrimPrefix(document, []byte("\ufeff"))
	decoder := newDecoder(document)
	malformed := func(err error) error {
		reason := "it ends too soon"
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && !errors.Is(err, io.ErrUnexpectedEOF) {
			reason = fmt.Sprintf("%v, after %d bytes", syntax.Err, syntax.ByteOffset)
		}
		return invalid(what, "is not valid JSON: "+reason)
	}
	if open, err := decoder.ReadToken(); err != nil {
		return malformed(err)
	} else if open.Kind() != '{' {
		return invalid(what, "must be a JSON object")
	}
	for seen := map[string]bool{}; ; {
		key, err := decoder.ReadToken()
		if err != nil {
			return malformed(err)
		} else if key.Kind() == '}' {
			break
		}
		name := key.String()
		if seen[name] {
			return invalid(what, fmt.Sprintf("repeated field %.64q", name))
		}
		seen[name] = true
		value, err := nextValue(decoder, document)
		if err != nil {
			return malformed(err)
		}
		if err := visit(name, value); err != nil {
			return err
		}
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return invalid(what, "is not valid JSON: more follows the object")
	}
	return nil
}
