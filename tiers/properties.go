package tiers

import (
	"encoding/binary"
	"slices"
)

// The client library drops the whole connection at a message whose properties it cannot read, although RabbitMQ
// accepted them. The broker then delivers the same message again, for ever. This file rewrites the properties,
// as they are on the wire, into ones that the library reads.

// The library's limits on a header's value.
const (
	maxNesting = 32
	maxEntries = 8192
)

// The bits that say which properties a message has. The properties follow in this order, highest bit first.
const (
	hasContentType  uint16 = 1 << 15
	hasHeaders      uint16 = 1 << 13
	hasDeliveryMode uint16 = 1 << 12
	hasPriority     uint16 = 1 << 11
	hasMessageID    uint16 = 1 << 7
	hasTimestamp    uint16 = 1 << 6
	hasUserID       uint16 = 1 << 4
	lastProperty    uint16 = 1 << 2
)

const (
	delayHeader = "x-delay"
	deathHeader = "x-death"
)

// neededHeaders are those that Redial reads. They are the last to go when a message has too many.
var neededHeaders = []string{delayHeader, deathHeader, "traceparent", "tracestate", reasonHeader, keyHeader, userHeader, sealHeader,
	rotationHeader}

// unreadableDelay replaces an x-delay that was lost, or may have been. It is not a number, so the message is
// rejected. With no x-delay at all it would be sent early.
var unreadableDelay = header{name: []byte(delayHeader), kind: 'S', value: appendSized(nil, []byte("(unreadable)"))}

// properties are those that a Message or a Rejection shows. Each is in its wire form, or empty if it is absent.
type properties struct {
	contentType, messageID, timestamp, userID []byte
	headers                                   []header
}

// header is one entry of a table. Its value is in its wire form, with the length in front if its kind has one.
type header struct {
	name  []byte
	kind  byte
	value []byte
}

// appendReadableProperties appends a form of the properties that the library reads, in at most room bytes.
// The room must be enough for a content type, a message id, a user id and a few short headers, as any frame's is.
func appendReadableProperties(out []byte, p properties, room int) []byte {
	const flagsAndTableLength = 2 + 4
	p.headers = fitHeaders(p.headers, room-flagsAndTableLength-len(p.contentType)-len(p.messageID)-len(p.timestamp)-len(p.userID))

	flagsAt, flags := len(out), uint16(0)
	out = append(out, 0, 0)
	if p.contentType != nil {
		out, flags = append(out, p.contentType...), flags|hasContentType
	}
	if len(p.headers) > 0 {
		out, flags = appendTable(out, p.headers), flags|hasHeaders
	}
	if p.messageID != nil {
		out, flags = append(out, p.messageID...), flags|hasMessageID
	}
	if p.timestamp != nil {
		out, flags = append(out, p.timestamp...), flags|hasTimestamp
	}
	if p.userID != nil {
		out, flags = append(out, p.userID...), flags|hasUserID
	}
	binary.BigEndian.PutUint16(out[flagsAt:], flags)
	return out
}

func parseProperties(encoded []byte) (p properties) {
	in := cursor{rest: encoded}
	flags := uint16(in.number(2))
	for property := hasContentType; property >= lastProperty; property >>= 1 {
		switch flags & property {
		case 0:
		case hasContentType:
			p.contentType = in.sized(1)
		case hasHeaders:
			p.headers = readableHeaders(in.take(in.number(4)))
		case hasDeliveryMode, hasPriority:
			in.take(1)
		case hasMessageID:
			p.messageID = in.sized(1)
		case hasTimestamp:
			p.timestamp = in.take(8)
		case hasUserID:
			p.userID = in.sized(1)
		default:
			in.sized(1)
		}
	}
	if in.broken {
		p.headers = append(p.headers, unreadableDelay)
	}
	return p
}

// readableHeaders returns the entries of a table, without those whose values the library refuses.
func readableHeaders(table []byte) (headers []header) {
	for in := (cursor{rest: table}); len(in.rest) > 0; {
		h := in.header()
		switch {
		case in.broken: // There is no telling where the next entry starts, and it may be x-delay.
			return append(headers, unreadableDelay)
		case isReadable(h.kind, h.value, 0):
			headers = append(headers, h)
		default:
			headers = append(headers, h.substitute()...)
		}
		if len(headers) > 2*maxEntries { // Most will go anyway, so a huge table need not be listed whole.
			headers = onlyNeeded(headers)
		}
	}
	return headers
}

// substitute returns what stands in for a header that cannot be passed on as it is. For most that is nothing.
func (h header) substitute() []header {
	switch string(h.name) {
	case delayHeader:
		return []header{unreadableDelay}
	case deathHeader:
		return h.latestDeath()
	}
	return nil
}

// latestDeath reduces an x-death header to the time in its first table.
func (h header) latestDeath() []header {
	deaths := cursor{rest: h.value}
	deaths.take(4)
	kind, latest := deaths.field()
	if h.kind != 'A' || kind != 'F' || deaths.broken {
		return nil
	}
	for in := (cursor{rest: latest[4:]}); len(in.rest) > 0; {
		if entry := in.header(); !in.broken && entry.kind == 'T' && string(entry.name) == "time" {
			return []header{{name: h.name, kind: 'A', value: appendSized(nil, appendTable([]byte{'F'}, []header{entry}))}}
		}
	}
	return nil
}

// fitHeaders returns all the headers if they fit, and otherwise the needed ones, giving up the longest of them first.
func fitHeaders(headers []header, room int) []header {
	if len(headers) <= maxEntries && tableSize(headers) <= room {
		return headers
	}
	headers = onlyNeeded(headers)
	slices.SortFunc(headers, func(a, b header) int { return len(a.value) - len(b.value) })
	for i := len(headers) - 1; i >= 0 && tableSize(headers) > room; i-- {
		headers = slices.Replace(headers, i, i+1, headers[i].substitute()...)
	}
	return headers
}

// onlyNeeded keeps the last header of each needed name, as the last is the one that the library would keep.
func onlyNeeded(headers []header) (needed []header) {
	for _, name := range neededHeaders {
		for _, h := range slices.Backward(headers) {
			if string(h.name) == name {
				needed = append(needed, h)
				break
			}
		}
	}
	return needed
}

// isReadable reports whether the library reads a value that lies inside depth tables or arrays of a header.
func isReadable(kind byte, value []byte, depth int) bool {
	if kind != 'F' && kind != 'A' {
		return kind != 'L' && kind != 'U'
	}
	if depth == maxNesting {
		return false
	}
	in := cursor{rest: value[4:]}
	for entries := 0; len(in.rest) > 0; entries++ {
		if kind == 'F' {
			in.sized(1)
		}
		innerKind, inner := in.field()
		if in.broken || entries == maxEntries || !isReadable(innerKind, inner, depth+1) {
			return false
		}
	}
	return true
}

func tableSize(headers []header) (size int) {
	for _, h := range headers {
		size += 1 + len(h.name) + 1 + len(h.value)
	}
	return size
}

func appendTable(out []byte, headers []header) []byte {
	out = binary.BigEndian.AppendUint32(out, uint32(tableSize(headers)))
	for _, h := range headers {
		out = append(append(out, byte(len(h.name))), h.name...)
		out = append(append(out, h.kind), h.value...)
	}
	return out
}

func appendSized(out, content []byte) []byte {
	return append(binary.BigEndian.AppendUint32(out, uint32(len(content))), content...)
}
