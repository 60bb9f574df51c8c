package config

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-viper/mapstructure/v2"
	koanfmaps "github.com/knadh/koanf/maps"
	koanftoml "github.com/knadh/koanf/parsers/toml/v2"
	"github.com/knadh/koanf/providers/rawbytes"
	"github.com/knadh/koanf/v2"
	"github.com/pelletier/go-toml/v2"

	"github.com/redial-notifier/redial/notifier/wire"
)

// delimiter joins koanf's paths. It cannot be a dot, as hosts are keys.
const delimiter = "\x00"

// lookalike finds what a web page or an editor put in place of a space, a quote or a line's end.
var lookalike = regexp.MustCompile(`([\x{a0}\x{3000}‘’“”\r]).`)

// bareWord finds a value such as True or 400d, and escaped finds a backslash in a value that is in double quotes.
var (
	bareWord = regexp.MustCompile(`^[^#"'=]*=\s*\d*[A-Za-z]`)
	escaped  = regexp.MustCompile(`=\s*"[^"]*\\`)
)

// likelyFix adds to the TOML parser's errors, which call True an "incomplete number". It quotes no value, as that may be a secret.
func likelyFix(line string) string {
	switch found := lookalike.FindStringSubmatch(line); {
	case found != nil:
		return fmt.Sprintf("; the line has %+q, so retype it with plain spaces, quotes and line ends", found[1])
	case escaped.MatchString(line):
		return "; a backslash in double quotes starts an escape, so write a path with /, and other text in single quotes"
	case bareWord.MatchString(line):
		return "; write true and false in lower case, and put text and durations in quotes"
	}
	return ""
}

// parse lays the file, and then the environment, over the defaults.
func parse(text string, environ []string) (d document, warnings []string, err error) {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return d, nil, errors.New("is not UTF-8; save it as UTF-8")
	}
	k := koanf.New(delimiter)
	if err := k.Load(rawbytes.Provider([]byte(text)), koanftoml.Parser()); err != nil {
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := located.Position()
			err = fmt.Errorf("line %d: %w%s", line, err, likelyFix(strings.Split(text, "\n")[line-1]))
		}
		return d, nil, err
	}
	warnings, err = loadEnvironment(k, environ)
	if err != nil {
		return d, nil, err
	}
	d = defaults()
	if err := decode(k, "", &d); err != nil {
		return d, nil, err
	}
	base, err := inherit(k, wire.DefaultProfile, defaultProfile())
	profiles := map[string]profileKeys{wire.DefaultProfile: base}
	for name := range maps.Keys(d.Profiles) {
		if name != wire.DefaultProfile && err == nil {
			profiles[name], err = inherit(k, name, base)
		}
	}
	d.Profiles = profiles
	return d, warnings, err
}

func inherit(k *koanf.Koanf, name string, profile profileKeys) (profileKeys, error) {
	path := "profiles" + delimiter + name
	if !k.Exists(path) {
		return profile, nil
	}
	profile.TLSLegacy = false // only a profile that asks for weaker TLS itself gets it
	own := k.Cut(path)
	namesOwnKeys := own.Exists("secret_file") || own.Exists("secrets_dir") || own.Bool("merchant_keys")
	if namesOwnKeys || own.Exists("signing") && own.String("signing") == "" {
		profile.SecretFile, profile.SecretsDir, profile.MerchantKeys = "", "", false
	}
	err := decode(k, path, &profile)
	return profile, err
}

// decode refuses what koanf would let pass: an unknown key, and a value of the wrong kind.
func decode[Table document | profileKeys](k *koanf.Koanf, path string, into *Table) error {
	var found mapstructure.Metadata
	err := k.UnmarshalWithConf(path, into, koanf.UnmarshalConf{DecoderConfig: &mapstructure.DecoderConfig{
		DecodeHook: convert, Metadata: &found, ZeroFields: true, MatchName: func(key, field string) bool { return key == field }}})
	if failed, ok := errors.AsType[*mapstructure.DecodeError](err); ok {
		return fmt.Errorf("%s: %w", keyName(failed.Name()), failed.Unwrap())
	}
	if err == nil && len(found.Unused) > 0 {
		return fmt.Errorf("%s: is not a key of the config", keyName(slices.Min(found.Unused)))
	}
	return err
}

// keyName turns mapstructure's profiles[shop].ladder[1] into profiles.shop.ladder, entry 2.
func keyName(name string) string {
	table, rest, indexed := strings.Cut(name, "[")
	index, rest, _ := strings.Cut(rest, "]")
	if !indexed {
		return name
	}
	if position, err := strconv.Atoi(index); err == nil && table != "profiles" {
		return fmt.Sprintf("%s, entry %d%s", table, position+1, strings.Replace(rest, ".", ", ", 1))
	}
	return keyName(table + "." + index + rest)
}

// convert reads a value of TOML, or the text of a variable, as the type that its key has.
// Its errors quote no value that may be a secret.
func convert(_, to reflect.Type, value any) (any, error) {
	text, isText := value.(string)
	_, isList := value.([]any)
	table, isTable := value.(map[string]any)
	if !isText {
		text = fmt.Sprint(value)
	}
	must := func(converted any, ok bool, be string) (any, error) {
		if !ok {
			return nil, errors.New("must be " + be)
		}
		return converted, nil
	}
	switch {
	case to == reflect.TypeFor[time.Duration]():
		return wire.ParseDuration(text)
	case to == reflect.TypeFor[netip.Prefix]():
		return parseNetwork(text)
	case to == reflect.TypeFor[replyFields]() && isTable:
		flat, _ := koanfmaps.Flatten(table, nil, ".")
		return flat, nil
	}
	switch to.Kind() {
	case reflect.Int:
		number, err := strconv.Atoi(text)
		return must(number, err == nil, "a whole number")
	case reflect.Float64:
		number, err := strconv.ParseFloat(text, 64)
		return must(number, err == nil, "a number")
	case reflect.Bool:
		truth, err := strconv.ParseBool(text)
		return must(truth, err == nil, "true or false")
	case reflect.String:
		return must(text, !isList && !isTable, "one value in quotes, not a list or a table")
	case reflect.Slice:
		if isText {
			return []string{text}, nil
		}
		return must(value, isList, "a list in [ ], or if it lists tables, written as [[name]]")
	}
	return must(value, isTable, "a table")
}

func parseNetwork(text string) (netip.Prefix, error) {
	if addr, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(addr, addr.BitLen()), nil
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		err = fmt.Errorf(`%.64q is not an address or a range such as "10.0.0.0/8"`, text)
	}
	return prefix, err
}
