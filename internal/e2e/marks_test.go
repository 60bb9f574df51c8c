package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/redial-notifier/redial/internal/e2e/faults"
	"github.com/redial-notifier/redial/internal/e2e/rig"
	"github.com/redial-notifier/redial/notifier/wire"
)

// marks are texts that occur nowhere else, one for each part of a notification that is to be kept from readers of the stores.
type marks struct{ body, header, credential, password, path, query, reply, reference string }

func newMarks() marks {
	return marks{body: rand.Text(), header: rand.Text(), credential: rand.Text(), password: rand.Text(), path: rand.Text(), query: rand.Text(),
		reply: rand.Text(), reference: rand.Text()}
}

// content is all but the reference, which is searched by and so is erased but not sealed.
func (m marks) content() []string {
	return []string{m.body, m.header, m.credential, m.password, m.path, m.query, m.reply}
}

func (m marks) all() []string { return append(m.content(), m.reference) }

func (m marks) urlAt(merchant *rig.Merchant) string {
	return "http://shop:" + m.password + "@" + merchant.Host + "/" + m.path + "?sign=" + m.query
}

// notification is acknowledged only by the reply "success" if its profile is strict, and its error then quotes the reply.
func (m marks) notification(id string, merchant *rig.Merchant) wire.Notification {
	return wire.Notification{ID: id, NotifyURL: m.urlAt(merchant), Body: `{"iban":"` + m.body + `"}`, Merchant: "shop", Reference: m.reference,
		Headers: map[string]string{"X-Customer": m.header, "X-Api-Key": m.credential}}
}

// strict makes the profile before it in a config need the reply "success".
const strict = "ack_body = ['success']\n"

func (m marks) refusal() rig.Reply { return rig.Status(http.StatusOK, m.reply) }

// spellings returns a mark as it is, in hex, and in base64 at each of the three places that it can have in a longer text.
func spellings(mark string) []string {
	all := []string{mark, hex.EncodeToString([]byte(mark))}
	for skipped := range 3 {
		inner := mark[skipped:]
		all = append(all, base64.StdEncoding.EncodeToString([]byte(inner[:len(inner)/3*3])))
	}
	return all
}

// marksIn returns those that a text holds, in any spelling.
func marksIn(text string, wanted ...string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(mark string) bool {
		return !slices.ContainsFunc(spellings(mark), func(spelling string) bool { return strings.Contains(text, spelling) })
	})
}

// marksInFiles returns those that any file below a folder holds. The server may be changing the files meanwhile.
func marksInFiles(t *testing.T, folder string, wanted ...string) (found []string) {
	t.Helper()
	rig.Check(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var content []byte
			content, err = os.ReadFile(path)
			found = append(found, marksIn(string(content), wanted...)...)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
	return slices.DeleteFunc(slices.Clone(wanted), func(mark string) bool { return !slices.Contains(found, mark) })
}

// dumpDatabase returns every value of the archive and the audit trail.
func dumpDatabase(t *testing.T, db rig.Database) string {
	t.Helper()
	pool := db.Connect()
	defer func() { _ = pool.Close() }()
	var all strings.Builder
	for _, query := range []string{"SELECT reference, details, head, history, body FROM redial_notifications", "SELECT id, actor, action, target, detail FROM redial_audit"} {
		rows, err := pool.Query(query)
		rig.Check(t, err)
		for rows.Next() {
			var values [5]string
			rig.Check(t, rows.Scan(&values[0], &values[1], &values[2], &values[3], &values[4]))
			all.WriteString(strings.Join(values[:], "\n"))
		}
		rig.Check(t, rows.Err())
	}
	return all.String()
}

// ownRedis gives an instance a Redis whose dumps are not compressed, so that they can be searched.
func ownRedis(t *testing.T, r *rig.Redial) *redis.Client {
	return faults.GiveRedis(t, r, "--rdbcompression", "no")
}
