package access

// A session is a value that its token or its provider has signed, so any instance can check it, and one can begin while Redis is away.
// What the instances share is the short list of the sessions that have ended early. Each keeps the whole list in memory too,
// and gives it back to a Redis that has lost it.

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"
)

// SessionLength is how long a session lasts unless it is ended.
const SessionLength = 12 * time.Hour

// session is written "EXPIRY.NAME.PERSON.SIGNATURE".
type session struct {
	expiry int64 // in Unix milliseconds
	name   string
	person string // a Person, as JSON in base64; empty for a token's session
}

func newSession(from time.Time) session {
	return session{expiry: from.Add(SessionLength).UnixMilli(), name: rand.Text()}
}

func parseSession(written string) session {
	digits, rest, _ := strings.Cut(written, ".")
	name, rest, _ := strings.Cut(rest, ".")
	person, _, _ := strings.Cut(rest, ".")
	expiry, _ := strconv.ParseInt(digits, 10, 64)
	return session{expiry: expiry, name: name, person: person}
}

func (t Token) sign(text string) []byte {
	mac := hmac.New(sha256.New, []byte(t.Secret))
	fmt.Fprint(mac, text)
	return mac.Sum(nil)
}

func (t Token) write(s session) string {
	signed := fmt.Sprintf("%d.%s.%s", s.expiry, s.name, s.person)
	return fmt.Sprintf("%s.%x", signed, t.sign("console session "+signed))
}

// sessionsName stands for all of a token's sessions. It is too short to tell anything of the secret.
func (t Token) sessionsName() string { return fmt.Sprintf("%.4x", t.sign("all console sessions")) }

// BeginSession trades a secret for a value that stands for it from a time on, on every instance that has the token.
func (g *Gate) BeginSession(secret string, from time.Time) (written string, _ Identity, found bool) {
	token, found := g.tokenOf(secret)
	if !found {
		return "", Identity{}, false
	}
	return token.write(newSession(from)), token.Identity, true
}

// ResumeSession is Identify for a value from BeginSession. It knows what other instances had ended by the last ShareEnded.
func (g *Gate) ResumeSession(written string) (Identity, bool) {
	s, token, found := g.verify(written)
	hasEnded := s.expiry <= max(time.Now().UnixMilli(), g.ended.until(s.name), g.ended.until(token.sessionsName()))
	mayHaveEnded := s.expiry-SessionLength.Milliseconds() < g.unknownBefore.Load()
	if !found || token.Secret != "" && (hasEnded || mayHaveEnded) {
		return Identity{}, false
	}
	return token.Identity, token.Role != ""
}

// EndSession ends a session on this instance, and on the others from the next ShareEnded.
func (g *Gate) EndSession(written string) {
	if s, _, found := g.verify(written); found && !g.Open() {
		g.ended.add(s.name, s.expiry)
	}
}

// verify finds the token that signed a session. The provider's stands for the session's person, whose groups may no longer give a role.
func (g *Gate) verify(written string) (_ session, _ Token, found bool) {
	s, methods := parseSession(written), g.methods.Load()
	token, found := methods.match(methods.signers(), written, func(token Token) string { return token.write(s) })
	if found && methods.Provider != nil && token == methods.Provider.signer() {
		token.Identity = methods.Provider.Identify(DecodeFromCookie[Person](s.person))
	}
	return s, token, found
}

// Ledger is where the instances list the ended sessions. It adds some, and returns all.
type Ledger interface {
	ShareEndedSessions(ctx context.Context, added map[string]int64) (all map[string]int64, _ error)
}

// ShareEnded learns which sessions the other instances have ended, and tells the ledger of any that it lacks.
func (g *Gate) ShareEnded(ctx context.Context, ledger Ledger) error {
	listed, err := ledger.ShareEndedSessions(ctx, nil)
	if err != nil {
		return err
	}
	unlisted := g.ended.merge(listed)
	g.unknownBefore.Store(0)
	if len(unlisted) > 0 {
		_, err = ledger.ShareEndedSessions(ctx, unlisted)
	}
	return err
}

// endedSessions maps the name of a session, or that of all of a token's, to the latest expiry that no longer counts.
type endedSessions struct {
	mu     sync.Mutex
	byName map[string]int64
}

func (e *endedSessions) add(name string, expiry int64) { e.merge(map[string]int64{name: expiry}) }

func (e *endedSessions) until(name string) int64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.byName[name]
}

// merge takes in another list, and returns what that one lacks. It forgets the sessions that have expired anyway.
func (e *endedSessions) merge(other map[string]int64) (lacking map[string]int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.byName == nil {
		e.byName = map[string]int64{}
	}
	for name, expiry := range other {
		e.byName[name] = max(e.byName[name], expiry)
	}
	now := time.Now().UnixMilli()
	maps.DeleteFunc(e.byName, func(_ string, expiry int64) bool { return expiry < now })
	lacking = maps.Clone(e.byName)
	maps.DeleteFunc(lacking, func(name string, expiry int64) bool { return other[name] >= expiry })
	return lacking
}
