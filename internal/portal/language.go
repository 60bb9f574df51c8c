package portal

import (
	"html/template"
	"slices"
	"time"

	"github.com/nicksnyder/go-i18n/v2/i18n"
	"github.com/pelletier/go-toml/v2"
	tags "golang.org/x/text/language"

	"github.com/redial-notifier/redial/internal/web"
	"github.com/redial-notifier/redial/internal/words"
)

const languageCookie, languageParameter = "redial_language", "lang"

// language is one file of messages, and the pages that use it.
type language struct {
	Tag       string
	localizer *i18n.Localizer
	pages     web.Pages
}

// languages are those that the portal speaks.
type languages struct {
	all     []*language // in the order of the matcher's tags
	matcher tags.Matcher
}

func loadLanguages() (loaded languages) {
	names := []string{"en", "zh-Hans"} // the first is for a browser that asks for none of them
	bundle := i18n.NewBundle(tags.MustParse(names[0]))
	bundle.RegisterUnmarshalFunc("toml", toml.Unmarshal)
	for _, name := range names {
		if _, err := bundle.LoadMessageFileFS(files, "messages/"+name+".toml"); err != nil {
			panic(err) // the files are part of the program
		}
	}
	for _, name := range names {
		l := &language{Tag: name, localizer: i18n.NewLocalizer(bundle, name)}
		l.pages = web.ParsePages(files, template.FuncMap{"t": l.text, "count": l.count, "explanationID": explanationID, "stateName": stateName},
			"overview", "list", "callback", "keys", "message")
		loaded.all = append(loaded.all, l)
	}
	loaded.matcher = tags.NewMatcher(bundle.LanguageTags())
	return loaded
}

func (l *language) text(id string) (string, error) {
	return l.localizer.Localize(&i18n.LocalizeConfig{MessageID: id})
}

// count is text for a message that has a number in it, as {{.Count}}.
func (l *language) count(id string, count int) (string, error) {
	return l.localizer.Localize(&i18n.LocalizeConfig{MessageID: id, PluralCount: count, TemplateData: struct{ Count string }{words.Number(count)}})
}

// Name is the language's own name for itself.
func (l *language) Name() (string, error) { return l.text("language") }

// chooseLanguage goes by the switch, then by its cookie, and then by what the browser asks for.
func (v *visit) chooseLanguage(from languages) {
	const year = 365 * 24 * time.Hour
	switched := v.URL.Query().Get(languageParameter)
	_, at := tags.MatchStrings(from.matcher, switched, v.cookie(languageCookie), v.Header.Get("Accept-Language"))
	v.language, v.otherLanguages = from.all[at], slices.Concat(from.all[:at], from.all[at+1:])
	if switched != "" {
		v.setCookie(languageCookie, v.language.Tag, year)
	}
}
