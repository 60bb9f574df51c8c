package settings

import (
	"cmp"
	"fmt"
	"mime"
	"strings"
	"time"

	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
)

// Admission is how a valid submission begins.
type Admission struct {
	Target     wire.Target
	Rung       int
	RungWait   time.Duration // before the first attempt, whatever the submitter's own delay
	MaxPending int           // zero for no cap
}

// AdmitFrom is Admit for a submission of some owner. The limits on producers do not apply to results, which have one of their own.
func (s *Settings) AdmitFrom(owner string, notification wire.Notification) (Admission, error) {
	if owner == store.ResultsOwner {
		_, target, err := s.AdmitTarget(notification.Profile, notification.NotifyURL)
		return Admission{Target: target, MaxPending: s.Results.Limit}, err
	}
	profile, target, err := s.Admit(notification)
	if err != nil {
		return Admission{}, err
	}
	admitted := Admission{Target: target, RungWait: profile.Ladder[0], MaxPending: s.MaxPending}
	if notification.StartRung != nil { // it has done its waiting in another notifier
		admitted.Rung, admitted.RungWait = min(*notification.StartRung, len(profile.Ladder)-1), 0
	}
	return admitted, nil
}

// Admit is the one validation of every submission. It refuses what could never be sent as meant. Its error is a *wire.InvalidError.
func (s *Settings) Admit(notification wire.Notification) (*Profile, wire.Target, error) {
	if size := len(notification.Body) + len(notification.BodyBase64); size > s.MaxBodyBytes {
		return nil, wire.Target{}, wire.TooLarge("body", size, s.MaxBodyBytes, "bytes")
	}
	target, err := notification.ValidTarget()
	if err != nil {
		return nil, wire.Target{}, err
	}
	profile, err := s.profileNamed(notification.Profile)
	if err != nil {
		return nil, wire.Target{}, err
	}
	err = s.checkAllowed(profile, target)
	if err == nil && notification.BodyIsJSON && notification.ContentType == "" {
		err = checkTakesJSON(profile.ContentType)
	}
	return profile, target, cmp.Or(err, profile.Keys.checkMerchant(notification.Merchant))
}

// AdmitTarget is the part of Admit that a new URL for an accepted notification must pass.
func (s *Settings) AdmitTarget(profileName, notifyURL string) (*Profile, wire.Target, error) {
	profile, err := s.profileNamed(profileName)
	if err != nil {
		return nil, wire.Target{}, err
	}
	target, err := wire.ParseTarget(notifyURL)
	return profile, target, cmp.Or(err, s.checkAllowed(profile, target))
}

// checkAllowed lets a standing move mend a URL, but never spoil one: a producer is not refused for an operator's rule.
func (s *Settings) checkAllowed(profile *Profile, target wire.Target) error {
	err := profile.Allows(target)
	if err != nil && profile.Allows(s.Route(target).Target) == nil {
		return nil
	}
	return err
}

func (s *Settings) profileNamed(name string) (*Profile, error) {
	profile := s.Profiles[cmp.Or(name, wire.DefaultProfile)]
	if profile == nil {
		return nil, &wire.InvalidError{Field: "profile", Reason: fmt.Sprintf("%q is not in the config", name)}
	}
	return profile, nil
}

// checkTakesJSON refuses to label JSON as something that it cannot be. Redial never converts a body, as the producer may have signed it.
func checkTakesJSON(contentType string) error {
	var wanted string
	switch media, _, _ := mime.ParseMediaType(contentType); {
	case media == "application/x-www-form-urlencoded":
		wanted = `the encoded form as a string, such as "order=1001&paid=true"`
	case strings.HasPrefix(media, "multipart/"):
		wanted = "the encoded form as a string"
	case strings.HasSuffix(media, "/xml"), strings.HasSuffix(media, "+xml"):
		wanted = "the XML as a string"
	default:
		return nil
	}
	return &wire.InvalidError{Field: "body", Reason: fmt.Sprintf("is a JSON object or array, but its profile's content type is %s; "+
		"give %s, or else a content_type", contentType, wanted)}
}
