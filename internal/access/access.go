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

// Role is what a token or a person may do.
type Role string

// The roles.
const (
	Producer Role = "producer" // submits; reads and cancels only its own
	Viewer   Role = "viewer"   // reads everything
	Support  Role = "support"  // also retries single notifications
	Operator Role = "operator" // does everything
)

// peoplesRoles each may do all that the ones before it may.
var peoplesRoles = []Role{Viewer, Support, Operator}

// IsForPeople reports whether a role may use the console.
func (r Role) IsForPeople() bool { return slices.Contains(peoplesRoles, r) }

// Includes reports whether a role may do all that another may.
func (r Role) Includes(other Role) bool {
	return r == other || r == Operator || other.IsForPeople() && slices.Index(peoplesRoles, r) > slices.Index(peoplesRoles, other)
}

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

// local is everyone, while the gate is open.
var local = Identity{Name: "local", Role: Operator}

// Methods are the ways of proving an identity that a config offers.
type Methods struct {
	Tokens   []Token
	Provider *Provider // nil without single sign-on
}

// IsOpen reports whether everyone is let in.
func (m Methods) IsOpen() bool { return len(m.Tokens) == 0 && m.Provider == nil }

// signers are all that sign sessions.
func (m Methods) signers() []Token {
	if m.Provider == nil {
		return m.Tokens
	}
	return append(slices.Clip(m.Tokens), m.Provider.signer())
}

// Gate holds the methods that are in force, and knows which of their sessions have ended.
type Gate struct {
	methods atomic.Pointer[Methods]
	ended   endedSessions
	// unknownBefore is when the gate was made, until it has first read the shared list. An earlier session may have ended.
	unknownBefore atomic.Int64
}

// NewGate returns a gate that is open if there are no methods.
func NewGate(methods Methods) *Gate {
	g := &Gate{}
	g.methods.Store(&methods)
	g.unknownBefore.Store(time.Now().UnixMilli())
	return g
}

// Set replaces the methods. The sessions of a token or a provider that is gone or changed end for good, even if it is put back.
func (g *Gate) Set(methods Methods) {
	for _, old := range g.methods.Swap(&methods).signers() {
		if !slices.ContainsFunc(methods.signers(), func(kept Token) bool { return kept.Secret == old.Secret }) {
			g.ended.add(old.sessionsName(), time.Now().Add(SessionLength).UnixMilli())
		}
	}
}

// Open reports whether everyone is let in. The server must then answer on loopback only.
func (g *Gate) Open() bool { return g.methods.Load().IsOpen() }

// Provider returns the one in force, or nil.
func (g *Gate) Provider() *Provider { return g.methods.Load().Provider }

// match compares given with what every token expects, in a time that tells nothing about either.
func (m *Methods) match(tokens []Token, given string, expected func(Token) string) (matched Token, found bool) {
	if m.IsOpen() {
		return Token{Identity: local}, true
	}
	digest := sha256.Sum256([]byte(given))
	for _, token := range tokens {
		if wanted := sha256.Sum256([]byte(expected(token))); subtle.ConstantTimeCompare(digest[:], wanted[:]) == 1 {
			matched, found = token, true
		}
	}
	return matched, found
}

func (g *Gate) tokenOf(secret string) (_ Token, found bool) {
	methods := g.methods.Load()
	return methods.match(methods.Tokens, secret, func(token Token) string { return token.Secret })
}

// Identify finds a secret's owner. An open gate takes anyone for an operator.
func (g *Gate) Identify(secret string) (Identity, bool) {
	token, found := g.tokenOf(secret)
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
