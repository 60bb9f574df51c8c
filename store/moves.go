package store

import (
	"context"
	"strings"
)

// Move says that records whose URL names the host From may be listed under the host To.
// Redis keeps the moves, so that an instance that starts under other rules knows where to look for such records.
type Move struct{ From, To string }

func (m Move) member() string { return m.From + " " + m.To }

// NoteMoves adds the moves that are in force, and returns all that have been noted and not forgotten.
func (s *Store) NoteMoves(ctx context.Context, inForce []Move) (noted []Move, _ error) {
	both := s.client.Pipeline()
	for _, move := range inForce {
		both.SAdd(ctx, s.prefix+"moves", move.member())
	}
	members := both.SMembers(ctx, s.prefix+"moves")
	if _, err := both.Exec(ctx); err != nil {
		return nil, &AwayError{err}
	}
	for _, member := range members.Val() {
		from, to, _ := strings.Cut(member, " ")
		noted = append(noted, Move{From: from, To: to})
	}
	return noted, nil
}

// ForgetMove is for one under which no record is listed any longer.
func (s *Store) ForgetMove(ctx context.Context, move Move) error {
	if err := s.client.SRem(ctx, s.prefix+"moves", move.member()).Err(); err != nil {
		return &AwayError{err}
	}
	return nil
}
