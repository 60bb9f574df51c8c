package tiers

// A rejected message is the only one whose body this package writes as it came, so it is also the only one that it seals.

import (
	"context"
	"encoding/base64"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"
)

// sealHeader has the start of a sealed body. The body thus stays as long as it was, and cannot outgrow the broker's limit.
const sealHeader = "redial-seal"

// Sealer seals the body and the reason of a rejected message, each bound to the rejection's Key.
type Sealer interface {
	// Seal returns nil while there is no key to seal with.
	Seal(plain []byte, key string) []byte
	Open(sealed []byte, key string) ([]byte, error)
}

// sealRejection changes a message that is on its way to the Rejected queue.
func sealRejection(sealer Sealer, rejected *amqp.Publishing, key, reason string) {
	if sealer == nil {
		return
	}
	sealedBody, sealedReason := sealer.Seal(rejected.Body, key), sealer.Seal([]byte(reason), key)
	if sealedBody == nil || sealedReason == nil {
		return
	}
	added := len(sealedBody) - len(rejected.Body)
	rejected.Headers[sealHeader] = base64.StdEncoding.EncodeToString(sealedBody[:added])
	rejected.Headers[reasonHeader] = base64.StdEncoding.EncodeToString(sealedReason)
	rejected.Body = sealedBody[added:]
}

// open replaces the sealed body and reason with the plain ones. If they do not open, the reason says why, and there is no body.
func (r *Rejection) open(sealer Sealer, message *Message) {
	// What is not base64 does not open either.
	r.Seal, _ = base64.StdEncoding.DecodeString(message.Header(sealHeader))
	sealedReason, _ := base64.StdEncoding.DecodeString(r.Reason)
	reason, err := sealer.Open(sealedReason, r.Key)
	if err == nil {
		message.Body, err = sealer.Open(slices.Concat(r.Seal, message.Body), r.Key)
	}
	r.Reason, r.Unopened = string(reason), err
	if err != nil {
		r.Reason, message.Body = err.Error(), nil
	}
}

// ResealRejected puts each rejected message for which isOutdated is true in its queue again, under the same Key, and then removes
// the old copy. It reaches as many as ListRejected, and returns how many of the queue's lay beyond.
// After an error, some may be there twice.
func (b *Broker) ResealRejected(ctx context.Context, isOutdated func(Rejection) bool) (unreached int, failure error) {
	var replaced []uint64
	reached := 0
	total, err := b.lookAtRejected(ctx, func(rejection seen, message Message) {
		reached++
		if failure != nil || !isOutdated(rejection.Rejection) || rejection.Unopened != nil {
			return
		}
		failure = b.putRejected(ctx, message, rejection.Rejection)
		if failure == nil {
			replaced = append(replaced, rejection.tag)
		}
	}, func() []uint64 { return replaced })
	if err != nil {
		return 0, err
	}
	return total - reached, failure
}
