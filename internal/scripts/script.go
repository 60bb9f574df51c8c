package scripts

import (
	"embed"
	"io/fs"

	"github.com/redis/go-redis/v9"
)

//go:embed lua
var libraries embed.FS

// The libraries that most scripts use, in the order in which they build on each other.
var (
	ReadingRecords  = []string{"record", "tombstone", "history"}
	ChangingRecords = []string{"record", "tombstone", "history", "outbox", "save"}
)

// Script is one file of Lua, joined with the libraries that it uses.
type Script struct {
	lua    *redis.Script
	isRead bool // it goes in the lane for reads of documents
}

// New makes a script of lua/NAME.lua in files. It may run while Redis is out of memory,
// so that what has been accepted can finish and be swept.
func New(files fs.FS, name string, uses ...string) *Script {
	return &Script{lua: redis.NewScript("#!lua flags=allow-oom\n" + assemble(source(files, name), uses...))}
}

// NewGrowing is New for a script that is to be refused, before it starts, while Redis is out of memory.
func NewGrowing(files fs.FS, name string, uses ...string) *Script {
	return &Script{lua: redis.NewScript("#!lua\n" + assemble(source(files, name), uses...))}
}

// NewRead is New for a script that reads documents, whose replies may be large.
func NewRead(files fs.FS, name string, uses ...string) *Script {
	script := New(files, name, uses...)
	script.isRead = true
	return script
}

func assemble(body string, uses ...string) string {
	return source(libraries, "prelude", "staging") + source(libraries, uses...) +
		"local function run(...)\ninput = ...\n" + body + "\nend\n" + source(libraries, "runs")
}

func source(files fs.FS, names ...string) string {
	var joined []byte
	for _, name := range names {
		part, err := fs.ReadFile(files, "lua/"+name+".lua")
		if err != nil {
			panic(err)
		}
		joined = append(joined, part...)
	}
	return string(joined)
}
