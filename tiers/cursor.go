package tiers

// cursor walks over AMQP's wire encoding without copying it.
// Once something is cut short or unknown, broken is set and every later call returns nothing.
type cursor struct {
	rest   []byte
	broken bool
}

func (c *cursor) fail() { c.rest, c.broken = nil, true }

func (c *cursor) take(size uint64) (taken []byte) {
	if size > uint64(len(c.rest)) {
		c.fail()
		return nil
	}
	taken, c.rest = c.rest[:size], c.rest[size:]
	return taken
}

// number reads an unsigned integer of width bytes.
func (c *cursor) number(width uint64) (number uint64) {
	for _, digit := range c.take(width) {
		number = number<<8 | uint64(digit)
	}
	return number
}

// sized reads a length of width bytes and then that many bytes, and returns the two together.
func (c *cursor) sized(width uint64) []byte {
	start := c.rest
	size := c.number(width)
	c.take(size)
	if c.broken {
		return nil
	}
	return start[:width+size]
}

// field reads a value of a table or an array, with the letter that gives its type.
func (c *cursor) field() (kind byte, value []byte) {
	kind = byte(c.number(1))
	switch kind {
	case 'V':
	case 't', 'b', 'B':
		value = c.take(1)
	case 's', 'u', 'U':
		value = c.take(2)
	case 'I', 'i', 'f':
		value = c.take(4)
	case 'D':
		value = c.take(5)
	case 'l', 'L', 'd', 'T':
		value = c.take(8)
	case 'S', 'x', 'A', 'F':
		value = c.sized(4)
	default:
		c.fail()
	}
	return kind, value
}

// header reads an entry of a table. Some clients write integers with the letters of the AMQP specification,
// where the library knows only RabbitMQ's, so those are translated.
func (c *cursor) header() header {
	h := header{name: c.take(c.number(1))}
	h.kind, h.value = c.field()
	switch h.kind {
	case 'L':
		h.kind = 'l'
	case 'U':
		h.kind = 's'
	}
	return h
}
