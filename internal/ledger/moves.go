package ledger

import (
	"context"
	"strings"

	"github.com/redial-notifier/redial/internal/scripts"
)

// Moves remembers the hosts that were moved, so that an instance that starts under other rules knows where to look for their records.
type Moves struct{ runner *scripts.Runner }

// Move says that records whose URL names the host From may be listed under the host To.
type Move struct{ From, To string }

func (m Move) member() string { return m.From + " " + m.To }

// Note adds the moves that are in force, and returns all that have been noted and not forgotten.
func (m Moves) Note(ctx context.Context, inForce []Move) (noted []Move, _ error) {
	both := m.runner.Client.Pipeline()
	for _, move := range inForce {
		both.SAdd(ctx, m.runner.Prefix+"moves", move.member())
	}
	members := both.SMembers(ctx, m.runner.Prefix+"moves")
	if _, err := both.Exec(ctx); err != nil {
		return nil, &scripts.AwayError{Err: err}
	}
	for _, member := range members.Val() {
		from, to, _ := strings.Cut(member, " ")
		noted = append(noted, Move{From: from, To: to})
	}
	return noted, nil
}

// Forget removes a move once no record is listed under its target.
func (m Moves) Forget(ctx context.Context, move Move) error {
	return scripts.AwayUnlessNil(m.runner.Client.SRem(ctx, m.runner.Prefix+"moves", move.member()).Err())
}
