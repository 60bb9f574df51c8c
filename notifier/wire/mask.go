package wire

import (
	"regexp"
	"strings"
)

// Mask stands where a credential was. Intake refuses it, so that a masked copy is never sent by mistake.
const Mask = "***"

var (
	credentialHeader = regexp.MustCompile(`(?i)auth|cookie|token|secret|key|passw|credential|session|jwt|bearer`)
	idempotencyKey   = regexp.MustCompile(`(?i)idempotency`)
	anyUserInfo      = regexp.MustCompile(`(:\\?/\\?/)[^/?#"\s]*@`)
	userInfo         = regexp.MustCompile(`^((?:[A-Za-z][A-Za-z0-9+.-]*:)?//)[^/?#]*@`)
	upToLastAt       = regexp.MustCompile(`^("\s*(?:[A-Za-z]+:\\?/\\?/)?).*@`)
	// A header given as a number or a list is a reason for refusal, and as secret as a string.
	member = regexp.MustCompile(`"([\w-]+)"(\s*:\s*)(` + jsonString + `|\d+|\[(?:[\s,]*` + jsonString + `)+\s*\]?)`)
)

// jsonString also matches one that the end of the text cuts short.
const jsonString = `"(?:[^"\\]|\\.)*(?:"|\\?$)`

// IsCredential reports whether a header of this name is taken to carry a secret.
func IsCredential(header string) bool {
	return credentialHeader.MatchString(header) && !idempotencyKey.MatchString(header)
}

// MaskURL hides a URL's user and password. The user goes too, as it is often an API key.
func MaskURL(url string) string {
	url = strings.TrimSpace(url)
	if !strings.Contains(url, "@") {
		return url
	}
	return userInfo.ReplaceAllString(url, "${1}"+Mask+"@")
}

// MaskText hides what looks like a credential in text that was meant to be a notification, but may not even be JSON.
func MaskText(text string) string {
	text = member.ReplaceAllStringFunc(text, func(whole string) string {
		parts := member.FindStringSubmatch(whole)
		name, value := parts[1], parts[3]
		if IsCredential(name) {
			value = `"` + Mask + `"`
		} else if name == "notify_url" {
			// With no scheme, or a / or # in the password, nothing tells where the credentials end.
			if _, err := ParseTarget(strings.Trim(value, `"`)); err != nil {
				value = upToLastAt.ReplaceAllString(value, "${1}"+Mask+"@")
			}
		}
		return `"` + name + `"` + parts[2] + value
	})
	return anyUserInfo.ReplaceAllString(text, "${1}"+Mask+"@")
}

// Masked returns a copy that is safe to show.
func (n Notification) Masked() Notification {
	n.NotifyURL = MaskURL(n.NotifyURL)
	if len(n.Headers) == 0 {
		return n
	}
	headers := make(map[string]string, len(n.Headers))
	for name, value := range n.Headers {
		if IsCredential(name) {
			value = Mask
		}
		headers[name] = value
	}
	n.Headers = headers
	return n
}
