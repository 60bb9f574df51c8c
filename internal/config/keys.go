package config

import (
	"net/netip"
	"reflect"
	"time"

	"github.com/redial-notifier/redial/notifier"
)

// document is config.toml, key for key.
type document struct {
	Namespace string `koanf:"namespace"`
	HTTP      struct {
		Listen   string `koanf:"listen"`
		CertFile string `koanf:"cert_file"`
		KeyFile  string `koanf:"key_file"`
	} `koanf:"http"`
	RabbitMQ struct {
		URLs   []string `koanf:"urls"`
		CAFile string   `koanf:"ca_file"`
	} `koanf:"rabbitmq"`
	Redis struct {
		URL    string `koanf:"url"`
		Mode   string `koanf:"mode"`
		CAFile string `koanf:"ca_file"`
	} `koanf:"redis"`
	Database struct {
		URL string `koanf:"url"`
	} `koanf:"database"`
	Delivery struct {
		Concurrency     int            `koanf:"concurrency"`
		HostConcurrency int            `koanf:"host_concurrency"`
		HostRate        float64        `koanf:"host_rate"`
		AllowNetworks   []netip.Prefix `koanf:"allow_networks"`
		FailingAfter    time.Duration  `koanf:"failing_after"`
		ProbeInterval   time.Duration  `koanf:"probe_interval"`
		CatchUpRate     float64        `koanf:"catch_up_rate"`
	} `koanf:"delivery"`
	Recovery struct {
		Grace time.Duration `koanf:"grace"`
	} `koanf:"recovery"`
	Retention struct {
		Finished time.Duration `koanf:"finished"`
		Hot      time.Duration `koanf:"hot"`
		Archive  time.Duration `koanf:"archive"`
		Audit    time.Duration `koanf:"audit"`
	} `koanf:"retention"`
	Encryption struct {
		KeyFile string `koanf:"key_file"`
	} `koanf:"encryption"`
	Limits struct {
		BodyBytes    int `koanf:"body_bytes"`
		RequestBytes int `koanf:"request_bytes"`
		Pending      int `koanf:"pending"`
		BytesInHand  int `koanf:"bytes_in_hand"`
	} `koanf:"limits"`
	Alerts struct {
		URL     string        `koanf:"url"`
		Profile string        `koanf:"profile"`
		Quiet   time.Duration `koanf:"quiet"`
	} `koanf:"alerts"`
	Results struct {
		Queue   bool   `koanf:"queue"`
		URL     string `koanf:"url"`
		Profile string `koanf:"profile"`
		Limit   int    `koanf:"limit"`
	} `koanf:"results"`
	Log struct {
		Level   string `koanf:"level"`
		Format  string `koanf:"format"`
		Replies bool   `koanf:"replies"`
	} `koanf:"log"`
	Tracing struct {
		Endpoint string `koanf:"endpoint"`
	} `koanf:"tracing"`
	Portal struct {
		Listen string `koanf:"listen"`
		URL    string `koanf:"url"`
	} `koanf:"portal"`
	OIDC     oidcKeys               `koanf:"oidc"`
	Hosts    map[string]hostKeys    `koanf:"hosts"`
	Profiles map[string]profileKeys `koanf:"profiles"`
	Tokens   []tokenKeys            `koanf:"tokens"`
}

type hostKeys struct {
	Concurrency int     `koanf:"concurrency"`
	Rate        float64 `koanf:"rate"`
	MoveTo      string  `koanf:"move_to"`
	Retired     bool    `koanf:"retired"`
}

type profileKeys struct {
	Ladder         []time.Duration `koanf:"ladder"`
	Timeout        time.Duration   `koanf:"timeout"`
	ContentType    string          `koanf:"content_type"`
	Jitter         float64         `koanf:"jitter"`
	RetryAfterMax  time.Duration   `koanf:"retry_after_max"`
	CatchUp        bool            `koanf:"catch_up"`
	AckStatus      []string        `koanf:"ack_status"`
	AckBody        []string        `koanf:"ack_body"`
	AckExact       bool            `koanf:"ack_exact"`
	AckJSON        replyFields     `koanf:"ack_json"`
	AckXML         replyFields     `koanf:"ack_xml"`
	StopStatus     []string        `koanf:"stop_status"`
	UserAgent      string          `koanf:"user_agent"`
	Signing        string          `koanf:"signing"`
	SecretFile     string          `koanf:"secret_file"`
	SecretsDir     string          `koanf:"secrets_dir"`
	MerchantKeys   bool            `koanf:"merchant_keys"`
	Serial         string          `koanf:"serial"`
	HTTPSOnly      bool            `koanf:"https_only"`
	TLSLegacy      bool            `koanf:"tls_legacy"`
	CAFile         string          `koanf:"ca_file"`
	ClientCertFile string          `koanf:"client_cert_file"`
	ClientKeyFile  string          `koanf:"client_key_file"`
	Proxy          string          `koanf:"proxy"`
}

// replyFields are the values that a reply must have, by their dotted paths.
type replyFields map[string]string

type tokenKeys struct {
	Name      string `koanf:"name"`
	Role      string `koanf:"role"`
	TokenFile string `koanf:"token_file"`
}

type oidcKeys struct {
	Issuer           string            `koanf:"issuer"`
	ClientID         string            `koanf:"client_id"`
	ClientSecretFile string            `koanf:"client_secret_file"`
	RedirectURL      string            `koanf:"redirect_url"`
	Scopes           []string          `koanf:"scopes"`
	GroupsClaim      string            `koanf:"groups_claim"`
	Roles            map[string]string `koanf:"roles"`
}

func defaults() document {
	var d document
	o := notifier.DefaultOptions()
	d.Namespace, d.HTTP.Listen, d.RabbitMQ.URLs = o.Namespace, "127.0.0.1:8080", o.RabbitMQURLs
	d.Redis.URL, d.Redis.Mode = o.RedisURL, o.RedisMode
	d.Delivery.Concurrency, d.Delivery.HostConcurrency = o.Concurrency, o.EachHost.Concurrency
	d.Recovery.Grace, d.Retention.Finished = o.Grace, o.Retention
	d.Retention.Hot, d.Retention.Archive, d.Retention.Audit = o.Archive.Hot, o.Archive.Keep, o.AuditRetention
	d.Limits.BodyBytes, d.Limits.RequestBytes, d.Limits.BytesInHand = o.MaxBodyBytes, 16<<20, o.BytesInHand
	d.Alerts.Profile, d.Alerts.Quiet = o.Alerts.Profile, o.Alerts.Quiet
	d.Results.Profile, d.Results.Limit = o.Results.Profile, o.Results.Limit
	d.Delivery.FailingAfter, d.Delivery.ProbeInterval, d.Delivery.CatchUpRate = o.CatchUp.FailingAfter, o.CatchUp.ProbeInterval, o.CatchUp.Rate
	d.Log.Level, d.Log.Format, d.Log.Replies = "info", "text", true
	d.OIDC.GroupsClaim = "groups"
	return d
}

func defaultProfile() profileKeys {
	p := notifier.DefaultProfile()
	return profileKeys{Ladder: p.Ladder, Timeout: p.Timeout, ContentType: p.ContentType, RetryAfterMax: p.RetryAfterMax, AckStatus: p.AckStatus}
}

// eachKey visits the keys of a table that hold a value, a list or an open table, and descends into the others.
func eachKey(table reflect.Value, path []string, visit func(path []string, value reflect.Value)) {
	for field, value := range table.Fields() {
		path := append(path[:len(path):len(path)], field.Tag.Get("koanf"))
		if value.Kind() == reflect.Struct {
			eachKey(value, path, visit)
		} else {
			visit(path, value)
		}
	}
}
