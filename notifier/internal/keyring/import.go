package keyring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redial-notifier/redial/internal/input"
	"github.com/redial-notifier/redial/notifier/wire"
)

// importedFile is a key file that has been read.
type importedFile struct {
	merchant string
	keys     keySet
	err      error // why it is refused
}

// Import gives each merchant the keys of its file, in one transaction. It refuses a file whose merchant has other keys of the scheme,
// so that importing a folder again does not undo a rotation.
func (k *Keeper) Import(ctx context.Context, by string, request wire.KeyImport) (result wire.KeyImportResult, _ error) {
	scheme, err := k.schemeFor(request.Scheme)
	if err := cmp.Or(k.checkConfigured(), err, checkSerial(scheme, request.Serial)); err != nil {
		return result, err
	}
	if len(request.Files) > wire.MaxBatch {
		return result, wire.TooLarge("files", len(request.Files), wire.MaxBatch, "files")
	}
	files := readFiles(scheme, request)
	err = k.change(ctx, func() (planned map[string]keySet, _ error) {
		planned, result = k.planImport(scheme, files)
		return planned, nil
	})
	if result.Imported > 0 {
		k.audit(ctx, wire.AuditEntry{By: by, Action: "import_keys", Target: "scheme=" + scheme, Detail: "from key files", Count: &result.Imported}, err)
	}
	return result, err
}

func readFiles(scheme string, request wire.KeyImport) (files []importedFile) {
	seen := map[string]bool{}
	for _, given := range request.Files {
		secrets, err := splitKeys("content", scheme, given.Content)
		file := importedFile{merchant: given.Merchant, err: cmp.Or(input.ValidateMerchant(given.Merchant), err)}
		if seen[given.Merchant] {
			file.err = errors.New("merchant: has an earlier file in this request")
		}
		for _, secret := range secrets {
			file.keys = append(file.keys, newKey(scheme, secret, request.Serial))
		}
		files, seen[given.Merchant] = append(files, file), true
	}
	return files
}

func (k *Keeper) planImport(scheme string, files []importedFile) (planned map[string]keySet, result wire.KeyImportResult) {
	planned = map[string]keySet{}
	for _, file := range files {
		switch keys, err := k.withFile(scheme, file); {
		case err != nil:
			result.Refused = append(result.Refused, wire.RefusedKeyFile{Merchant: file.merchant, Error: err.Error()})
		case keys == nil:
			result.Unchanged++
		default:
			planned[file.merchant] = keys
			result.Imported++
		}
	}
	return planned, result
}

// withFile returns a merchant's keys after the import, or nil if they stay as they are.
func (k *Keeper) withFile(scheme string, file importedFile) (keySet, error) {
	keys, err := k.Ring.live(file.merchant)
	if err := cmp.Or(file.err, err); err != nil {
		return nil, err
	}
	had := keys.of(scheme).secrets()
	if len(had) == 0 {
		return keys.withNewer(file.keys...)
	}
	if slices.ContainsFunc(file.keys, func(imported key) bool { return !slices.Contains(had, imported.Secret) }) {
		return nil, fmt.Errorf("the merchant has other keys of the scheme %s already; add this one by itself if it is to sign too", scheme)
	}
	return nil, nil
}
