package wire

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// Target is a notify_url taken apart.
type Target struct {
	Scheme string        // http or https
	User   *url.Userinfo // nil without credentials
	Host   string        // host[:port] in lower-case ASCII, with no default port or trailing dot
	// RequestURI is the path and query as written, with only what HTTP cannot carry percent-encoded.
	RequestURI string
}

var (
	hostName = regexp.MustCompile(`^([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}$`)
	// Some resolvers read 127.1 and 0x7f000001 as addresses, and others do not.
	numericName = regexp.MustCompile(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)
	// Real hosts have underscores and odd hyphens, which the strict profile refuses.
	hostProfile = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))
)

// ParseTarget checks a notify_url. Its errors never repeat the URL, which may hold a password.
func ParseTarget(notifyURL string) (Target, error) {
	refuse := func(reason string) (Target, error) { return Target{}, invalid("notify_url", reason) }
	notifyURL = strings.TrimSpace(notifyURL)
	if len(notifyURL) > maxURLBytes {
		return Target{}, TooLarge("notify_url", len(notifyURL), maxURLBytes, "bytes")
	}
	scheme, rest, hasScheme := strings.Cut(notifyURL, "://")
	switch {
	case notifyURL == "":
		return refuse("is required")
	case strings.ContainsFunc(notifyURL, unicode.IsControl) || !utf8.ValidString(notifyURL):
		return refuse("has a line break, a control character or a byte that is not UTF-8")
	case !hasScheme || scheme == "" || strings.ContainsAny(scheme, "/?#"):
		return refuse("the scheme is missing; start it with http:// or https://")
	}
	scheme = strings.ToLower(scheme)
	if scheme != "http" && scheme != "https" {
		return refuse("the scheme must be http or https")
	}
	if strings.HasPrefix(rest, Mask+"@") {
		return refuse("its credentials are a mask, not the real ones")
	}
	// net/url would refuse or rewrite paths that merchants really use, so it gets only the authority.
	rest, _, _ = strings.Cut(rest, "#")
	pathStart := strings.IndexAny(rest+"/", "/?")
	authority, err := url.Parse("//" + rest[:pathStart])
	if err != nil {
		return refuse("its host, port or credentials are malformed")
	}
	if strings.Contains(authority.Hostname(), ":") && authority.Host[0] != '[' { // its last group would become the port
		return refuse("an IPv6 address must be in square brackets")
	}
	host, reason := canonicalHost(scheme, authority.Hostname(), authority.Port())
	if reason != "" {
		return refuse(reason)
	}
	return Target{Scheme: scheme, User: authority.User, Host: host, RequestURI: requestURI(rest[pathStart:])}, nil
}

// ParseHost reads a host as an operator types or pastes it: bare, or as a URL.
func ParseHost(text string) (string, error) {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "://") {
		text = "http://" + text
		if strings.HasSuffix(text, ":443") {
			text = "https" + text[len("http"):]
		}
	}
	target, err := ParseTarget(text)
	if err != nil {
		return "", invalid("host", "must be a host name or an address, with its port unless that is 80 or 443")
	}
	return target.Host, nil
}

func canonicalHost(scheme, name, port string) (host, refusal string) {
	if name == "" {
		return "", "the host is missing"
	}
	if addr, err := netip.ParseAddr(name); err == nil && addr.Zone() == "" {
		name = addr.String()
	} else {
		name, err = hostProfile.ToASCII(name)
		name = strings.TrimSuffix(name, ".")
		if err != nil || len(name) > 253 || !hostName.MatchString(name) {
			return "", "the host is not a valid name or address"
		}
		if numericName.MatchString(name) {
			return "", "an IPv4 address must be four plain decimal numbers"
		}
	}
	if port != "" {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return "", "the port must be from 1 to 65535"
		}
		port = strconv.FormatUint(number, 10)
	}
	if scheme+":"+port == "http:80" || scheme+":"+port == "https:443" {
		port = ""
	}
	return strings.TrimSuffix(net.JoinHostPort(name, port), ":"), ""
}

func requestURI(written string) string {
	var uri strings.Builder
	if !strings.HasPrefix(written, "/") {
		uri.WriteByte('/')
	}
	for _, b := range []byte(written) {
		if b <= ' ' || b > '~' {
			fmt.Fprintf(&uri, "%%%02X", b)
		} else {
			uri.WriteByte(b)
		}
	}
	return uri.String()
}
