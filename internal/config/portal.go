package config

import (
	"errors"
	"net"
	"strings"

	"github.com/redial-notifier/redial/internal/access"
)

// loadPortal leaves the form of the URL to the engine.
func (c *Config) loadPortal(listen, publicURL string) error {
	c.PortalListen, c.Engine.PortalURL = strings.TrimSpace(listen), strings.TrimSpace(publicURL)
	if c.PortalListen != "" {
		_, port, err := net.SplitHostPort(c.PortalListen)
		switch {
		case err != nil || port == "" || port == "0":
			return errors.New(`portal.listen: must be an address and a port, as in "127.0.0.1:8090"`)
		case c.PortalListen == c.Listen:
			return errors.New("portal.listen: must differ from http.listen, as merchants must not reach the API")
		case c.Engine.PortalURL == "":
			c.Engine.PortalURL = URL(c.PortalListen, false)
			if !access.IsLoopback(c.PortalListen) {
				c.Warnings = append(c.Warnings, "portal.url: is not set, so links begin with "+c.Engine.PortalURL+"; set it to the address that merchants use")
			}
		}
	}
	if c.Engine.PortalURL != "" && !isSecureURL(c.Engine.PortalURL) {
		c.Warnings = append(c.Warnings, "portal.url: is not https, so merchants' links and payloads cross the network in the clear")
	}
	return nil
}
