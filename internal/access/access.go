// Package access decides who is calling and what they may do, for the API and the console alike.
package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redial-notifier/redial/notifier"
)

// Role is what a token may do.
type Role string

// The roles.
const (
	Producer Role = "producer" // submits; reads and cancels only its own
	Viewer   Role = "viewer"   // reads everything
	Operator Role = "operator" // does everything
)

// Identity is who is calling.
type Identity struct {
	Name string
	Role Role
}

// Caller is the identity as the engine knows it.
func (i Identity) Caller() notifier.Caller {
	return notifier.Caller{Name: i.Name, OwnOnly: i.Role == Producer}
}

// Token is an identity with its secret.
type Token struct {
	Identity
	Secret string
}

// local is everyone, while there are no tokens.
var local = Identity{Name: "local", Role: Operator}

// Gate holds the tokens in force, and knows which of their sessions have ended.
type Gate struct {
	tokens atomic.Pointer[[]Token]
	ended  endedSessions
	// unknownBefore is when the gate was made, until it has first read the shared list. An earlier session may have ended.
	unknownBefore atomic.Int64
}

// NewGate returns a gate that is open if there are no tokens.
func NewGate(tokens []Token) *Gate {
	g := &Gate{}
	g.tokens.Store(&tokens)
	g.unknownBefore.Store(time.Now().UnixMilli())
	return g
}

// Set replaces the tokens. The sessions of one that is gone or changed end for good, even if it is put back.
func (g *Gate) Set(tokens []Token) {
	for _, old := range *g.tokens.Swap(&tokens) {
		if !slices.ContainsFunc(tokens, func(kept Token) bool { return kept.Secret == old.Secret }) {
			g.ended.add(old.sessionsName(), time.Now().Add(SessionLength).UnixMilli())
		}
	}
}

// Open reports whether there are no tokens. The server must then answer on loopback only.
func (g *Gate) Open() bool { return len(*g.tokens.Load()) == 0 }

// match compares given with what every token expects, in a time that tells nothing about either.
func (g *Gate) match(given string, expected func(Token) string) (matched Token, found bool) {
	tokens, digest := *g.tokens.Load(), sha256.Sum256([]byte(given))
	if len(tokens) == 0 {
		return Token{Identity: local}, true
	}
	for _, token := range tokens {
		if wanted := sha256.Sum256([]byte(expected(token))); subtle.ConstantTimeCompare(digest[:], wanted[:]) == 1 {
			matched, found = token, true
		}
	}
	return matched, found
}

func secretOf(token Token) string { return token.Secret }

// Identify finds a secret's owner. An open gate takes anyone for an operator.
func (g *Gate) Identify(secret string) (Identity, bool) {
	token, found := g.match(secret, secretOf)
	return token.Identity, found
}

// IsLoopback reports whether a host, with or without a port, can only mean this machine.
func IsLoopback(hostPort string) bool {
	host, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		host = strings.Trim(hostPort, "[]")
	}
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}
