// Package config reads config.toml, the REDIAL_* variables and the files that they name, and follows their changes.
package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/redial-notifier/redial/internal/access"
	"github.com/redial-notifier/redial/notifier"
)

// Source is where a config comes from.
type Source struct {
	Path     string
	Optional bool     // a missing file is then an empty one
	Environ  []string // as os.Environ gives it
	// Adjust, if set, changes each config as it is loaded.
	Adjust func(*Config)
}

// Config is a checked config, with the content of the files that it names.
type Config struct {
	Engine       notifier.Options
	Listen       string
	Certificate  *tls.Certificate // nil for plain HTTP
	PortalListen string           // empty if this instance serves no portal
	access.Methods
	MaxRequestBytes int
	LogLevel        slog.Level
	LogJSON         bool
	TracingEndpoint string
	Warnings        []string // those that the engine does not give itself

	touched stamps
	blank   bool // the file is missing or empty
}

// Load reads and checks everything, and connects to nothing. Its errors name the file and the key.
func (s Source) Load() (*Config, error) {
	c, _, err := s.load()
	return c, err
}

// load also returns the files that it looked at, even if it fails.
func (s Source) load() (*Config, stamps, error) {
	f := &files{dir: filepath.Dir(s.Path), touched: stamps{}}
	text, err := s.read(f)
	if err != nil {
		return nil, f.touched, err
	}
	c := &Config{touched: f.touched, blank: strings.TrimSpace(text) == ""}
	d, warnings, err := parse(text, s.Environ)
	c.Warnings = warnings
	if err == nil {
		err = c.fill(d, f)
	}
	if err == nil && s.Adjust != nil {
		s.Adjust(c)
	}
	if err == nil {
		err = c.Engine.Validate()
	}
	if err != nil {
		return nil, f.touched, fmt.Errorf("%s: %w", s.Path, err)
	}
	return c, f.touched, nil
}

func (s Source) read(f *files) (string, error) {
	text, err := f.read(filepath.Base(s.Path))
	if s.Optional && errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return text, err
}

// ServerURL is where this machine reaches a server that runs the config. It reads no file that the config names.
func (s Source) ServerURL() (string, error) {
	text, err := s.read(&files{dir: filepath.Dir(s.Path), touched: stamps{}})
	if err != nil {
		return "", err
	}
	d, _, err := parse(text, s.Environ)
	if err != nil {
		return "", fmt.Errorf("%s: %w", s.Path, err)
	}
	return URL(d.HTTP.Listen, d.HTTP.CertFile != ""), nil
}

// URL is where this machine reaches a server that listens on an address.
func URL(listen string, secure bool) string {
	if host, port, err := net.SplitHostPort(listen); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		listen = "127.0.0.1:" + port
	}
	if secure {
		return "https://" + listen
	}
	return "http://" + listen
}

func (c *Config) fill(d document, f *files) error {
	c.Engine = engineOptions(d, f)
	c.Listen, c.MaxRequestBytes, c.LogJSON, c.TracingEndpoint = d.HTTP.Listen, d.Limits.RequestBytes, d.Log.Format == "json", d.Tracing.Endpoint
	certificate, key := f.need("http.cert_file", d.HTTP.CertFile), f.need("http.key_file", d.HTTP.KeyFile)
	tokensErr, providerErr := c.loadTokens(d.Tokens, f), c.loadProvider(d.OIDC, f)
	if err := cmp.Or(f.err, tokensErr, providerErr, c.loadPortal(d.Portal.Listen, d.Portal.URL)); err != nil {
		return err
	}
	if certificate+key != "" {
		pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
		if err != nil {
			return fmt.Errorf("http.cert_file: with http.key_file: %w", err)
		}
		c.Certificate = &pair
	}
	_, _, listenErr := net.SplitHostPort(c.Listen)
	endpoint, endpointErr := url.Parse(c.TracingEndpoint)
	switch {
	case listenErr != nil:
		return errors.New(`http.listen: must be an address and a port, as in "127.0.0.1:8080"`)
	case c.IsOpen() && !access.IsLoopback(c.Listen):
		return errors.New("http.listen: is beyond loopback, which needs at least one entry in [[tokens]], or [oidc]")
	case c.MaxRequestBytes < c.Engine.MaxBodyBytes:
		return errors.New("limits.request_bytes: must be at least limits.body_bytes")
	case c.Engine.Archive.Keep == 0: // the engine would take two zeros for its defaults
		return errors.New("retention.archive: must be at least 1s")
	case c.Engine.AuditRetention == 0:
		return errors.New("retention.audit: must be at least 1s")
	case c.LogLevel.UnmarshalText([]byte(d.Log.Level)) != nil:
		return errors.New("log.level: must be debug, info, warn or error")
	case !c.LogJSON && d.Log.Format != "text":
		return errors.New("log.format: must be text or json")
	case c.TracingEndpoint != "" && (endpointErr != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https"):
		return errors.New("tracing.endpoint: must be an http or https URL")
	}
	return nil
}

func engineOptions(d document, f *files) notifier.Options {
	o := notifier.DefaultOptions()
	o.Namespace, o.RabbitMQURLs, o.RabbitMQCA = d.Namespace, d.RabbitMQ.URLs, f.need("rabbitmq.ca_file", d.RabbitMQ.CAFile)
	o.RedisURL, o.RedisMode, o.RedisCA = d.Redis.URL, d.Redis.Mode, f.need("redis.ca_file", d.Redis.CAFile)
	o.DatabaseURL, o.Archive = f.databaseURL(d.Database.URL), notifier.Archive{Hot: d.Retention.Hot, Keep: d.Retention.Archive}
	o.EncryptionKeys, o.HideReplies, o.AuditRetention = f.need("encryption.key_file", d.Encryption.KeyFile), !d.Log.Replies, d.Retention.Audit
	o.Concurrency, o.AllowNetworks = d.Delivery.Concurrency, d.Delivery.AllowNetworks
	o.EachHost = notifier.HostLimits{Concurrency: d.Delivery.HostConcurrency, Rate: d.Delivery.HostRate}
	o.Grace, o.Retention, o.MaxBodyBytes, o.MaxPending = d.Recovery.Grace, d.Retention.Finished, d.Limits.BodyBytes, d.Limits.Pending
	o.BytesInHand = cmp.Or(d.Limits.BytesInHand, o.BytesInHand)
	o.Alerts, o.Results = notifier.Alerts(d.Alerts), notifier.Results(d.Results)
	o.CatchUp = notifier.CatchUp{FailingAfter: d.Delivery.FailingAfter, ProbeInterval: d.Delivery.ProbeInterval, Rate: d.Delivery.CatchUpRate}
	o.Hosts, o.Rules = map[string]notifier.HostLimits{}, map[string]notifier.HostRule{}
	for host, keys := range d.Hosts {
		o.Hosts[host] = notifier.HostLimits{Concurrency: keys.Concurrency, Rate: keys.Rate}
		o.Rules[host] = notifier.HostRule{MoveTo: keys.MoveTo, Retired: keys.Retired}
	}
	for name, p := range d.Profiles {
		in := "profiles." + name + "."
		switch hasFiles := p.SecretFile+p.SecretsDir != ""; {
		case hasFiles && p.MerchantKeys:
			f.fail(in+"merchant_keys", errors.New("cannot be given together with secret_file or secrets_dir"))
		case p.SecretFile != "" && p.SecretsDir != "":
			f.fail(in+"secrets_dir", errors.New("cannot be given together with secret_file"))
		case (hasFiles || p.MerchantKeys) != (p.Signing != ""):
			f.fail(in+"signing", errors.New("goes together with secret_file, secrets_dir or merchant_keys"))
		}
		o.Profiles[name] = notifier.Profile{
			Ladder: p.Ladder, Timeout: p.Timeout, ContentType: p.ContentType, Jitter: p.Jitter, RetryAfterMax: p.RetryAfterMax,
			AckStatus: p.AckStatus, AckBody: p.AckBody, AckExact: p.AckExact, AckJSON: p.AckJSON, AckXML: p.AckXML,
			StopStatus: p.StopStatus, UserAgent: p.UserAgent, TLSLegacy: p.TLSLegacy, CatchUp: p.CatchUp,
			Signing: p.Signing, Serial: p.Serial, Secret: f.secret(in+"secret_file", p.SecretFile),
			MerchantSecrets: f.secrets(in+"secrets_dir", p.SecretsDir), MerchantKeys: p.MerchantKeys,
			HTTPSOnly: p.HTTPSOnly, Proxy: p.Proxy, CA: f.need(in+"ca_file", p.CAFile),
			ClientCert: f.need(in+"client_cert_file", p.ClientCertFile), ClientKey: f.need(in+"client_key_file", p.ClientKeyFile),
		}
	}
	return o
}
